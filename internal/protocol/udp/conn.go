// Package udp gives a tick loop sockets that it can poll without blocking.
// On Linux it moves datagrams in batches, without allocating.
package udp

import (
	"net/netip"
	"slices"
	"time"
)

const (
	// maxDatagram is Ethernet's MTU. Larger datagrams are dropped in both directions.
	maxDatagram = 1500
	// batchSize is the most datagrams that one socket moves in one turn.
	batchSize = 64
)

// receiver takes a datagram that was sent from a remote address to a local one, and waited that long to be drained.
type receiver = func(from, to netip.AddrPort, datagram []byte, waited time.Duration)

// socket is one bound address. No method blocks, except briefly close.
type socket interface {
	// receive takes a turn at reading, of at most limit datagrams. It returns how many it read,
	// oversized ones included, and whether more may be waiting. Waits are counted up to now.
	receive(now time.Time, limit int, each receiver) (count int, more bool)
	// queue needs from only if the socket is bound to a wildcard.
	queue(from netip.Addr, to netip.AddrPort, datagram []byte)
	flush()
	losses() Losses
	close()
}

type endpoint struct {
	socket
	addr       netip.AddrPort
	ipv4, ipv6 bool
	buffers    Buffers
}

// serves reports whether datagrams for a local address come to this endpoint.
func (e *endpoint) serves(addr netip.AddrPort) bool {
	if e.addr == addr {
		return true
	}
	family := addr.Addr().Is4() && e.ipv4 || addr.Addr().Is6() && e.ipv6
	return family && e.addr.Port() == addr.Port() && e.addr.Addr().IsUnspecified()
}

// Losses counts the datagrams that were lost on this machine.
type Losses struct {
	// Dropped arrived while there was no room for them.
	Dropped uint64
	// Unsent were queued, and then refused for their destination or for want of room.
	Unsent uint64
}

// Conn is a set of sockets. It is not safe for concurrent use.
type Conn struct {
	endpoints []endpoint
	addrs     []netip.AddrPort
	turn      int
	// unsendable counts the datagrams that Queue has given to no socket.
	unsendable uint64
}

// Addrs returns the bound addresses, in the order given to Listen.
func (c *Conn) Addrs() []netip.AddrPort { return slices.Clone(c.addrs) }

// Buffers returns what the system has granted for the first address. The others get the same.
func (c *Conn) Buffers() Buffers { return c.endpoints[0].buffers }

// Losses returns the totals since Listen. It costs a system call for each socket.
func (c *Conn) Losses() Losses {
	total := Losses{Unsent: c.unsendable}
	for i := range c.endpoints {
		lost := c.endpoints[i].losses()
		total.Dropped += lost.Dropped
		total.Unsent += lost.Unsent
	}
	return total
}

// Drain reads up to limit waiting datagrams and returns how many it read.
// It passes each one, unless oversized, to a callback that must copy it to keep it and may call any
// method but Drain. The callback's to is the address that was dialled. IPv4 addresses are never IPv6-mapped.
// waited is how long before the call the datagram arrived, and so is negative for one that came during it.
func (c *Conn) Drain(limit int, each func(from, to netip.AddrPort, datagram []byte, waited time.Duration)) int {
	now := time.Now()
	total := 0
	// Sockets take turns, so that a flood on one cannot starve the others.
	for emptied := 0; emptied < len(c.endpoints) && total < limit; {
		c.turn = (c.turn + 1) % len(c.endpoints)
		count, more := c.endpoints[c.turn].receive(now, limit-total, each)
		total += count
		if more {
			emptied = 0
		} else {
			emptied++
		}
	}
	return total
}

// Queue copies a datagram, to be sent by the next Flush at the latest. A client takes answers only
// from the address that it dialled, so from should be one that Drain has given.
// The datagram is lost if it is oversized, or no socket has that address.
func (c *Conn) Queue(from, to netip.AddrPort, datagram []byte) {
	to = unmapped(to)
	sameFamily := from.Addr().BitLen() == to.Addr().BitLen()
	if sameFamily && len(datagram) <= maxDatagram {
		for i := range c.endpoints {
			if e := &c.endpoints[i]; e.serves(from) {
				e.queue(from.Addr(), to, datagram)
				return
			}
		}
	}
	c.unsendable++
}

func unmapped(addr netip.AddrPort) netip.AddrPort {
	return netip.AddrPortFrom(addr.Addr().Unmap(), addr.Port())
}

// Flush sends what is queued. A datagram that the system refuses for its destination is lost alone.
func (c *Conn) Flush() {
	for i := range c.endpoints {
		c.endpoints[i].flush()
	}
}

// Close flushes and frees the ports. After it nothing is sent or received.
func (c *Conn) Close() {
	c.Flush()
	for i := range c.endpoints {
		c.endpoints[i].close()
	}
	c.endpoints = nil
}
