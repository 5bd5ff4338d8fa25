package udp

import (
	"net/netip"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// native keeps a wildcard as it is, since its sockets learn which address each datagram was sent to.
var native = system{bind: bind, adopt: adoptSocket}

// message is the kernel's struct mmsghdr. Go pads it as C does.
type message struct {
	header unix.Msghdr
	size   uint32
}

// batch is the memory of one recvmmsg or sendmmsg call, wired up once.
type batch struct {
	messages [batchSize]message
	vectors  [batchSize]unix.Iovec
	names    [batchSize]sockaddr
	controls [batchSize]control
	data     [batchSize][maxDatagram]byte
}

// control is a datagram's control messages, in the order in which the kernel writes them.
// Only one that is received has the first, and only one of a wildcard the second.
type control struct {
	arrival arrivalTime
	local   packetInfo
}

func newBatch(receiving, wildcard, ipv6 bool) *batch {
	b := new(batch)
	for i := range b.messages {
		b.vectors[i].Base = &b.data[i][0]
		b.vectors[i].SetLen(maxDatagram)
		h := &b.messages[i].header
		h.Name = &b.names[i][0]
		h.Namelen = unix.SizeofSockaddrInet6
		h.Iov = &b.vectors[i]
		h.SetIovlen(1)
		c := &b.controls[i]
		length := 0
		if wildcard {
			c.local = newPacketInfo(ipv6)
			h.Control = (*byte)(unsafe.Pointer(&c.local))
			length += int(c.local.header.Len)
		}
		if receiving {
			h.Control = (*byte)(unsafe.Pointer(&c.arrival))
			length += int(unsafe.Sizeof(c.arrival))
		}
		// Receiving writes back the length that was used, which is this again.
		h.SetControllen(length)
	}
	return b
}

// batchSocket is the group of sockets that is bound to one address.
type batchSocket struct {
	addr           netip.AddrPort
	wildcard, ipv6 bool
	members        []member
	// reader is the member that was read last, and writer the one that sends.
	reader, writer int
	in, out        *batch
	queued         int
	lost           Losses
	// transfer is the function of that name, except in tests.
	transfer func(call uintptr, fd int, messages []message) (int, unix.Errno)
}

func newBatchSocket(addr netip.AddrPort) *batchSocket {
	addr = unmapped(addr)
	s := &batchSocket{addr: addr, wildcard: addr.Addr().IsUnspecified(), ipv6: addr.Addr().Is6(), transfer: transfer}
	s.in = newBatch(true, s.wildcard, s.ipv6)
	s.out = newBatch(false, s.wildcard, s.ipv6)
	return s
}

// transfer returns how many messages the call moved, or else why the first failed.
func transfer(call uintptr, fd int, messages []message) (int, unix.Errno) {
	for {
		// It cannot block, and telling the scheduler would have a long batch lose its processor.
		n, _, errno := unix.RawSyscall6(call, uintptr(fd), uintptr(unsafe.Pointer(&messages[0])), uintptr(len(messages)), unix.MSG_DONTWAIT, 0, 0)
		if errno == 0 {
			return int(n), 0
		}
		if errno != unix.EINTR {
			return 0, errno
		}
	}
}

// receive reads one batch from each member.
func (s *batchSocket) receive(now time.Time, limit int, each receiver) (count int, more bool) {
	// The callback may close the socket, which leaves it without members.
	for visited := 0; visited < len(s.members) && count < limit; visited++ {
		s.reader = (s.reader + 1) % len(s.members)
		room := min(limit-count, batchSize)
		n, _ := s.transfer(unix.SYS_RECVMMSG, s.members[s.reader].fd, s.in.messages[:room])
		for i := 0; i < n && s.members != nil; i++ {
			s.deliver(now, i, each)
		}
		count += n
		more = more || n == room
	}
	return count, more
}

// deliver passes on one datagram of the batch that was just read.
func (s *batchSocket) deliver(now time.Time, i int, each receiver) {
	m := &s.in.messages[i]
	to := s.addr
	if s.wildcard {
		to = netip.AddrPortFrom(s.in.controls[i].local.get(s.ipv6), to.Port())
	}
	if m.header.Flags&unix.MSG_TRUNC == 0 {
		each(s.in.names[i].get(s.ipv6), to, s.in.data[i][:m.size], s.in.controls[i].arrival.before(now))
	}
}

func (s *batchSocket) queue(from netip.Addr, to netip.AddrPort, datagram []byte) {
	i := s.queued
	s.out.names[i].set(to, s.ipv6)
	if s.wildcard {
		s.out.controls[i].local.set(from, s.ipv6)
	}
	s.out.vectors[i].SetLen(copy(s.out.data[i][:], datagram))
	s.queued++
	if s.queued == batchSize {
		s.flush()
	}
}

// flush sends through one member until its buffer is full, and then through the next. A datagram takes room
// there until the network card has sent it, and a round of snapshots can come faster than that.
func (s *batchSocket) flush() {
	unsent := s.out.messages[:s.queued]
	for full := 0; len(unsent) > 0 && full < len(s.members); {
		sent, errno := s.transfer(unix.SYS_SENDMMSG, s.members[s.writer].fd, unsent)
		switch {
		case sent > 0:
			unsent = unsent[sent:]
		case errno == unix.EAGAIN:
			s.writer = (s.writer + 1) % len(s.members)
			full++
		case errno == unix.EMSGSIZE && !s.members[s.writer].fragments:
			s.members[s.writer].allowFragments()
		default:
			// The kernel stops at a message that it refuses. Step over that one.
			unsent = unsent[1:]
			s.lost.Unsent++
		}
	}
	s.lost.Unsent += uint64(len(unsent))
	s.queued = 0
}

func (s *batchSocket) losses() Losses {
	for i := range s.members {
		s.lost.Dropped += uint64(s.members[i].newDrops())
	}
	return s.lost
}

func (s *batchSocket) close() {
	for _, m := range s.members {
		_ = unix.Close(m.fd) // The descriptor is gone whatever the result.
	}
	s.members = nil
}
