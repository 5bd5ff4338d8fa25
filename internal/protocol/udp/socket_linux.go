package udp

import (
	"encoding/binary"
	"errors"
	"net"
	"net/netip"
	"strconv"
	"unsafe"

	"golang.org/x/sys/unix"
)

// message is the kernel's struct mmsghdr. Go pads it as C does.
type message struct {
	header unix.Msghdr
	size   uint32
}

// sockaddr has room for a sockaddr_in or a sockaddr_in6.
type sockaddr [unix.SizeofSockaddrInet6]byte

// batch is the memory of one recvmmsg or sendmmsg call, wired up once.
type batch struct {
	messages [batchSize]message
	vectors  [batchSize]unix.Iovec
	names    [batchSize]sockaddr
	data     [batchSize][maxDatagram]byte
}

func newBatch() *batch {
	b := new(batch)
	for i := range b.messages {
		b.vectors[i].Base = &b.data[i][0]
		b.vectors[i].SetLen(maxDatagram)
		h := &b.messages[i].header
		h.Name = &b.names[i][0]
		h.Namelen = unix.SizeofSockaddrInet6
		h.Iov = &b.vectors[i]
		h.SetIovlen(1)
	}
	return b
}

// batchSocket owns a descriptor that Go's poller does not watch, so an
// arriving datagram wakes no thread.
type batchSocket struct {
	fd      int
	ipv6    bool
	in, out *batch
	queued  int
}

func adoptSocket(conn *net.UDPConn) (socket, error) {
	// Closing the original takes the socket out of the poller; the duplicate keeps it bound.
	defer conn.Close()
	raw, err := conn.SyscallConn()
	if err != nil {
		return nil, err
	}
	s := &batchSocket{ipv6: conn.LocalAddr().(*net.UDPAddr).IP.To4() == nil, in: newBatch(), out: newBatch()}
	var dupErr error
	err = raw.Control(func(fd uintptr) { s.fd, dupErr = unix.FcntlInt(fd, unix.F_DUPFD_CLOEXEC, 0) })
	if err := errors.Join(err, dupErr); err != nil {
		return nil, err
	}
	return s, nil
}

// transfer returns how many messages the call moved, which is zero if the first failed.
func (s *batchSocket) transfer(call uintptr, messages []message) int {
	for {
		// It cannot block, and telling the scheduler would have a long batch lose its processor.
		n, _, errno := unix.RawSyscall6(call, uintptr(s.fd), uintptr(unsafe.Pointer(&messages[0])), uintptr(len(messages)), unix.MSG_DONTWAIT, 0, 0)
		if errno == 0 {
			return int(n)
		}
		if errno != unix.EINTR {
			return 0
		}
	}
}

func (s *batchSocket) receive(limit int, each func(netip.AddrPort, []byte)) int {
	n := s.transfer(unix.SYS_RECVMMSG, s.in.messages[:limit])
	for i := 0; i < n && s.fd >= 0; i++ {
		if m := &s.in.messages[i]; m.header.Flags&unix.MSG_TRUNC == 0 {
			each(s.in.names[i].get(s.ipv6), s.in.data[i][:m.size])
		}
	}
	return n
}

func (s *batchSocket) queue(to netip.AddrPort, datagram []byte) {
	i := s.queued
	s.out.names[i].set(to, s.ipv6)
	s.out.vectors[i].SetLen(copy(s.out.data[i][:], datagram))
	s.queued++
	if s.queued == batchSize {
		s.flush()
	}
}

func (s *batchSocket) flush() {
	for next := 0; next < s.queued; {
		// The kernel stops at a message that it refuses. Step over that one.
		next += max(1, s.transfer(unix.SYS_SENDMMSG, s.out.messages[next:s.queued]))
	}
	s.queued = 0
}

func (s *batchSocket) close() {
	_ = unix.Close(s.fd) // The descriptor is gone whatever the result.
	s.fd = -1
}

func (a *sockaddr) get(ipv6 bool) netip.AddrPort {
	port := binary.BigEndian.Uint16(a[2:])
	if !ipv6 {
		return netip.AddrPortFrom(netip.AddrFrom4([4]byte(a[4:8])), port)
	}
	ip := netip.AddrFrom16([16]byte(a[8:24])).Unmap()
	if scope := binary.NativeEndian.Uint32(a[24:]); scope != 0 {
		ip = ip.WithZone(strconv.FormatUint(uint64(scope), 10))
	}
	return netip.AddrPortFrom(ip, port)
}

// set understands the numeric zones that get returns.
func (a *sockaddr) set(addr netip.AddrPort, ipv6 bool) {
	*a = sockaddr{}
	binary.BigEndian.PutUint16(a[2:], addr.Port())
	if !ipv6 {
		binary.NativeEndian.PutUint16(a[:], unix.AF_INET)
		*(*[4]byte)(a[4:8]) = addr.Addr().As4()
		return
	}
	binary.NativeEndian.PutUint16(a[:], unix.AF_INET6)
	*(*[16]byte)(a[8:24]) = addr.Addr().As16()
	if zone := addr.Addr().Zone(); zone != "" {
		if scope, err := strconv.ParseUint(zone, 10, 32); err == nil {
			binary.NativeEndian.PutUint32(a[24:], uint32(scope))
		}
	}
}
