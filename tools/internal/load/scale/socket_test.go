package scale

import (
	"encoding/binary"
	"net/netip"
	"time"
)

// The simulator's own datagrams are an event each, which would cost more than the gateways do.
// These wait in two buffers for each gateway, and none is lost.

// batch holds datagrams back to back.
type batch struct {
	bytes   []byte
	entries []batchEntry
	// read counts the entries that have been taken.
	read int
}

type batchEntry struct {
	path       uint32
	start, end int
	sentAt     time.Duration
}

func (b *batch) add(path uint32, datagram []byte, now time.Duration) {
	start := len(b.bytes)
	b.bytes = append(b.bytes, datagram...)
	b.entries = append(b.entries, batchEntry{path, start, len(b.bytes), now})
}

func (b *batch) take(limit int, each func(e batchEntry, datagram []byte)) int {
	count := min(limit, len(b.entries)-b.read)
	for _, e := range b.entries[b.read : b.read+count] {
		each(e, b.bytes[e.start:e.end])
	}
	b.read += count
	if b.read == len(b.entries) {
		*b = batch{bytes: b.bytes[:0], entries: b.entries[:0]}
	}
	return count
}

// socket implements gatewaycore.Socket. A client's address is the number of its path.
type socket struct {
	address netip.AddrPort
	uptime  func() time.Duration
	in, out batch
}

func (s *socket) Drain(limit int, each func(from, to netip.AddrPort, datagram []byte, waited time.Duration)) int {
	now := s.uptime()
	return s.in.take(limit, func(e batchEntry, datagram []byte) {
		var address [4]byte
		binary.BigEndian.PutUint32(address[:], e.path)
		address[0] = 11
		each(netip.AddrPortFrom(netip.AddrFrom4(address), 1), s.address, datagram, now-e.sentAt)
	})
}

func (s *socket) Queue(_, to netip.AddrPort, datagram []byte) {
	address := to.Addr().As4()
	address[0] = 0
	s.out.add(binary.BigEndian.Uint32(address[:]), datagram, 0)
}

func (*socket) Flush() {}
