// Package udp gives a tick loop sockets that it can poll without blocking.
// On Linux it moves datagrams in batches, without allocating.
package udp

import (
	"net/netip"
	"slices"
)

// maxDatagram is Ethernet's MTU. Larger datagrams are dropped in both directions.
const maxDatagram = 1500

// socket is one bound address. No method blocks, except briefly close.
type socket interface {
	// receive reads up to limit datagrams and returns how many it read,
	// oversized ones included. Zero means that none are waiting.
	receive(limit int, each func(netip.AddrPort, []byte)) int
	queue(to netip.AddrPort, datagram []byte)
	flush()
	close()
}

type endpoint struct {
	socket
	addr       netip.AddrPort
	ipv4, ipv6 bool
}

// Conn is a set of sockets. It is not safe for concurrent use.
type Conn struct {
	endpoints []endpoint
	addrs     []netip.AddrPort
	turn      int
}

// Addrs returns the bound addresses, in the order given to Listen.
func (c *Conn) Addrs() []netip.AddrPort { return slices.Clone(c.addrs) }

// Drain reads up to limit waiting datagrams and returns how many it read.
// It passes each one, unless oversized, to a callback that must copy it to keep
// it and may call any method but Drain. IPv4 sources are never IPv6-mapped.
func (c *Conn) Drain(limit int, each func(from netip.AddrPort, datagram []byte)) int {
	total := 0
	// Sockets take turns, so that a flood on one cannot starve the others.
	for idle := 0; idle < len(c.endpoints) && total < limit; {
		c.turn = (c.turn + 1) % len(c.endpoints)
		n := c.endpoints[c.turn].receive(min(limit-total, batchSize), each)
		total += n
		if n == 0 {
			idle++
		} else {
			idle = 0
		}
	}
	return total
}

// batchSize is the most datagrams that one socket moves in one turn.
const batchSize = 64

// Queue copies a datagram, to be sent by the next Flush at the latest.
// It is dropped if it is oversized or no socket has the destination's family.
func (c *Conn) Queue(to netip.AddrPort, datagram []byte) {
	ip := to.Addr().Unmap()
	if s := c.route(ip); s != nil && len(datagram) <= maxDatagram {
		s.queue(netip.AddrPortFrom(ip, to.Port()), datagram)
	}
}

// route picks the first socket of the family, preferring loopback for
// loopback only: such a socket reaches no other machine.
func (c *Conn) route(to netip.Addr) socket {
	var fallback socket
	for i := range c.endpoints {
		e := &c.endpoints[i]
		if reaches := to.Is4() && e.ipv4 || to.Is6() && e.ipv6; !reaches {
			continue
		}
		if e.addr.Addr().IsLoopback() == to.IsLoopback() {
			return e.socket
		}
		if fallback == nil {
			fallback = e.socket
		}
	}
	return fallback
}

// Flush sends what is queued. A datagram that the system refuses, for its
// destination or for want of buffer space, is dropped alone.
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
