package bots

import (
	"net/netip"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// sockets watches a swarm's sockets. Go's own poller would cost each datagram a second read and a
// switch of goroutines. The server's side of a send is the same: it wakes a thread in epoll_wait.
type sockets struct {
	epoll  int
	events [256]unix.EpollEvent
	ready  []int
}

// socket is connected, and never blocks.
type socket int

func openSockets() (*sockets, error) {
	epoll, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	return &sockets{epoll: epoll}, err
}

func (s *sockets) close() { _ = unix.Close(s.epoll) }

// dial returns a socket that wait reports by index. A swarm's server has an IPv4 address.
func (s *sockets) dial(to netip.AddrPort, index int) (socket, error) {
	if !to.Addr().Is4() {
		return 0, unix.EAFNOSUPPORT
	}
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return 0, err
	}
	if err = unix.Connect(fd, &unix.SockaddrInet4{Addr: to.Addr().As4(), Port: int(to.Port())}); err == nil {
		err = unix.EpollCtl(s.epoll, unix.EPOLL_CTL_ADD, fd, &unix.EpollEvent{Events: unix.EPOLLIN, Fd: int32(index)})
	}
	if err != nil {
		_ = unix.Close(fd)
	}
	return socket(fd), err
}

// wait returns the indexes of sockets that have a datagram.
func (s *sockets) wait(timeout time.Duration) []int {
	n, _ := unix.EpollWait(s.epoll, s.events[:], int(max(timeout+time.Millisecond-1, 0).Milliseconds()))
	s.ready = s.ready[:0]
	for _, event := range s.events[:max(n, 0)] {
		s.ready = append(s.ready, int(event.Fd))
	}
	return s.ready
}

func (s socket) transfer(call uintptr, data []byte) int {
	n, _, errno := unix.RawSyscall6(call, uintptr(s), uintptr(unsafe.Pointer(&data[0])), uintptr(len(data)), 0, 0, 0)
	if errno != 0 {
		return 0
	}
	return int(n)
}

func (s socket) read(buffer []byte) []byte { return buffer[:s.transfer(unix.SYS_RECVFROM, buffer)] }

// write loses a datagram that the system refuses.
func (s socket) write(datagram []byte) { s.transfer(unix.SYS_SENDTO, datagram) }

func (s socket) close() { _ = unix.Close(int(s)) }
