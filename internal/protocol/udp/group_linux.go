package udp

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Linux caps a socket's buffers at net.core.rmem_max and wmem_max. Many systems leave those at 208 KiB,
// which holds 512 datagrams, and a container cannot raise them. So an address gets a group of sockets.
// The kernel picks one by a hash of the sender's address, which keeps each client's datagrams in order.

// maxGroup bounds the sockets of one address. At 208 KiB each, it is enough for 53,000 clients.
const maxGroup = 512

// member is one socket of a group. Go's poller does not watch it, so an arriving datagram wakes no thread.
type member struct {
	fd int
	// drops is the kernel's count when it was last read. It wraps around.
	drops uint32
	// fragments is set once the socket may cut a datagram up for a narrow path.
	fragments bool
}

// forbidFragments spares the kernel the choice of an IPv4 id for each datagram, which costs it a hash and a cache miss.
func forbidFragments(fd int) error {
	return unix.SetsockoptInt(fd, unix.IPPROTO_IP, unix.IP_MTU_DISCOVER, unix.IP_PMTUDISC_DO)
}

// allowFragments is for when some client's path has turned out too narrow for a datagram.
func (m *member) allowFragments() {
	m.fragments = true
	// If this fails, the datagram is refused again, and counted as unsent.
	_ = unix.SetsockoptInt(m.fd, unix.IPPROTO_IP, unix.IP_MTU_DISCOVER, unix.IP_PMTUDISC_WANT)
}

// groupSize returns how many sockets the clients need, if each has the granted buffers.
func groupSize(clients int, granted Buffers) int {
	// Linux reports double the size that it has agreed to.
	each := max(min(granted.Receive, granted.Send)/2, 1)
	wanted := clients * BytesPerClient
	// One socket costs least, and has room for a burst from anywhere, so half is enough for it.
	if each >= wanted/2 {
		return 1
	}
	return (wanted + each - 1) / each
}

// adoptSocket makes conn the first of a group.
func adoptSocket(conn *net.UDPConn, options Options, granted *Buffers) (socket, error) {
	s := newBatchSocket(conn.LocalAddr().(*net.UDPAddr).AddrPort())
	if err := s.add(conn); err != nil {
		return nil, err
	}
	granted.Shortage = s.grow(groupSize(options.Clients, *granted), options.bufferToAsk())
	granted.Sockets = len(s.members)
	return s, nil
}

// grow opens further sockets, until the group has that many. Those that it has opened stay if it fails.
func (s *batchSocket) grow(size, bufferBytes int) error {
	if size == 1 {
		return nil
	}
	// The first socket agrees to share its port only now that it is bound. Had it done so before, a second
	// gateway that was started by mistake would join this group and take half the clients' datagrams.
	if err := sharePort(s.members[0].fd); err != nil {
		return err
	}
	for len(s.members) < min(size, maxGroup) {
		conn, err := bindShared(s.addr)
		if err != nil {
			return err
		}
		if _, err := growBuffers(conn, bufferBytes); err != nil {
			return errors.Join(err, conn.Close())
		}
		if err := s.add(conn); err != nil {
			return err
		}
	}
	if size > maxGroup {
		return fmt.Errorf("the clients need %d sockets, and an address has at most %d", size, maxGroup)
	}
	return nil
}

func sharePort(fd int) error { return unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_REUSEPORT, 1) }

func bindShared(addr netip.AddrPort) (*net.UDPConn, error) {
	config := net.ListenConfig{Control: func(_, _ string, raw syscall.RawConn) error {
		var shareErr error
		err := raw.Control(func(fd uintptr) { shareErr = sharePort(int(fd)) })
		return errors.Join(err, shareErr)
	}}
	conn, err := config.ListenPacket(context.Background(), "udp", addr.String())
	if err != nil {
		return nil, err
	}
	return conn.(*net.UDPConn), nil
}

// add takes a bound socket into the group. It closes conn, also when it fails.
func (s *batchSocket) add(conn *net.UDPConn) error {
	// Closing the original takes the socket out of the poller; the duplicate keeps it bound.
	defer conn.Close()
	raw, err := conn.SyscallConn()
	if err != nil {
		return err
	}
	var fd int
	var dupErr error
	err = raw.Control(func(original uintptr) { fd, dupErr = unix.FcntlInt(original, unix.F_DUPFD_CLOEXEC, 0) })
	if err := errors.Join(err, dupErr); err != nil {
		return err
	}
	err = errors.Join(askForArrivalTime(fd), forbidFragments(fd))
	if err == nil && s.wildcard {
		err = askForPacketInfo(fd, s.ipv6)
	}
	if err != nil {
		return errors.Join(err, unix.Close(fd))
	}
	s.members = append(s.members, member{fd: fd})
	return nil
}

// newDrops returns how many datagrams the kernel has dropped since the last call. A kernel older than 4.12 does not tell.
func (m *member) newDrops() uint32 {
	var info [unix.SK_MEMINFO_VARS]uint32
	size := uint32(unsafe.Sizeof(info))
	_, _, errno := unix.Syscall6(unix.SYS_GETSOCKOPT, uintptr(m.fd), unix.SOL_SOCKET, unix.SO_MEMINFO,
		uintptr(unsafe.Pointer(&info)), uintptr(unsafe.Pointer(&size)), 0)
	if errno != 0 {
		return 0
	}
	added := info[unix.SK_MEMINFO_DROPS] - m.drops
	m.drops = info[unix.SK_MEMINFO_DROPS]
	return added
}
