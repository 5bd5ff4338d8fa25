package bots

import (
	"encoding/binary"
	"fmt"
	"net/netip"
	"time"
	"unsafe"

	"github.com/areamesh/areamesh/internal/protocol/netcode"
	"golang.org/x/sys/unix"
)

const sendBatch = 64

// sockets serves a swarm whose server is on IPv4 loopback. Each bot receives on a socket of its own, at
// an address of its own, so the server's side of a send is that of any client: it wakes a thread in
// epoll_wait. But all send through one socket, in batches that name each datagram's source, since
// a call on a cold socket for each would cost the bots more than the server has to spend.
type sockets struct {
	epoll, sender int
	port          int
	events        [256]unix.EpollEvent
	ready         []int

	queued   int
	messages [sendBatch]struct {
		header unix.Msghdr
		size   uint32
	}
	outgoing [sendBatch]outgoing
}

// outgoing is the memory that one of sendmmsg's messages points to.
type outgoing struct {
	control unix.Cmsghdr
	from    unix.Inet4Pktinfo
	vector  unix.Iovec
	to      unix.RawSockaddrInet4
	data    [netcode.MaxDatagram]byte
}

// socket never blocks.
type socket struct {
	all  *sockets
	fd   int
	from [4]byte
	to   unix.RawSockaddrInet4
}

func openSocket(at *unix.SockaddrInet4) (int, error) {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
	if err == nil {
		err = unix.Bind(fd, at)
		if err != nil {
			_ = unix.Close(fd)
		}
	}
	return fd, err
}

func openSockets() (s *sockets, err error) {
	s = &sockets{}
	s.sender, err = openSocket(&unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}})
	if err != nil {
		return nil, err
	}
	// Datagrams that may not be fragmented need no id, which would cost the kernel a hash each.
	_ = unix.SetsockoptInt(s.sender, unix.IPPROTO_IP, unix.IP_MTU_DISCOVER, unix.IP_PMTUDISC_PROBE)
	bound, err := unix.Getsockname(s.sender)
	if err == nil {
		s.port = bound.(*unix.SockaddrInet4).Port
		s.epoll, err = unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	}
	if err != nil {
		_ = unix.Close(s.sender)
		return nil, err
	}
	for i := range s.outgoing {
		l, h := &s.outgoing[i], &s.messages[i].header
		l.control.Level = unix.IPPROTO_IP
		l.control.Type = unix.IP_PKTINFO
		l.vector.Base = &l.data[0]
		l.control.SetLen(unix.CmsgLen(unix.SizeofInet4Pktinfo))
		h.Name = (*byte)(unsafe.Pointer(&l.to))
		h.Namelen = unix.SizeofSockaddrInet4
		h.Iov = &l.vector
		h.Control = (*byte)(unsafe.Pointer(&l.control))
		h.SetIovlen(1)
		h.SetControllen(unix.CmsgLen(unix.SizeofInet4Pktinfo))
	}
	return s, nil
}

func (s *sockets) close() {
	_ = unix.Close(s.epoll)
	_ = unix.Close(s.sender)
}

// dial returns a socket that wait reports by index. Each index has a spare address, for a second socket.
func (s *sockets) dial(to netip.AddrPort, index int, spare bool) (socket, error) {
	if !to.Addr().Is4() || !to.Addr().IsLoopback() {
		return socket{}, fmt.Errorf("a swarm's server must be on IPv4 loopback, not at %s", to)
	}
	c := socket{all: s, from: [4]byte{127, 1, byte(index >> 8), byte(index)}, to: unix.RawSockaddrInet4{Family: unix.AF_INET, Addr: to.Addr().As4()}}
	if spare {
		c.from[1]++
	}
	binary.BigEndian.PutUint16((*[2]byte)(unsafe.Pointer(&c.to.Port))[:], to.Port())
	var err error
	c.fd, err = openSocket(&unix.SockaddrInet4{Addr: c.from, Port: s.port})
	if err != nil {
		return c, err
	}
	err = unix.Connect(c.fd, &unix.SockaddrInet4{Addr: c.to.Addr, Port: int(to.Port())})
	if err == nil {
		err = unix.EpollCtl(s.epoll, unix.EPOLL_CTL_ADD, c.fd, &unix.EpollEvent{Events: unix.EPOLLIN, Fd: int32(index)})
	}
	if err != nil {
		c.close()
	}
	return c, err
}

// wait returns the indexes of sockets that have a datagram, and whether there may be more of them.
func (s *sockets) wait(timeout time.Duration) (ready []int, more bool) {
	n, _ := unix.EpollWait(s.epoll, s.events[:], int(max(timeout+time.Millisecond-1, 0).Milliseconds()))
	s.ready = s.ready[:0]
	for _, event := range s.events[:max(n, 0)] {
		s.ready = append(s.ready, int(event.Fd))
	}
	return s.ready, n == len(s.events)
}

// flush sends what is queued, and loses a datagram that the system refuses.
func (s *sockets) flush() {
	for next := 0; next < s.queued; {
		n, _, errno := unix.RawSyscall6(unix.SYS_SENDMMSG, uintptr(s.sender), uintptr(unsafe.Pointer(&s.messages[next])), uintptr(s.queued-next), 0, 0, 0)
		if errno != 0 {
			n = 1
		}
		next += int(n)
	}
	s.queued = 0
}

func (s *socket) read(buffer []byte) []byte {
	n, _, errno := unix.RawSyscall6(unix.SYS_RECVFROM, uintptr(s.fd), uintptr(unsafe.Pointer(&buffer[0])), uintptr(len(buffer)), 0, 0, 0)
	if errno != 0 {
		return nil
	}
	return buffer[:n]
}

// write queues a datagram for flush.
func (s *socket) write(datagram []byte) {
	l := &s.all.outgoing[s.all.queued]
	l.from.Spec_dst = s.from
	l.to = s.to
	l.vector.SetLen(copy(l.data[:], datagram))
	s.all.queued++
	if s.all.queued == sendBatch {
		s.all.flush()
	}
}

func (s *socket) close() { _ = unix.Close(s.fd) }
