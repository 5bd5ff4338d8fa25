package udp

import (
	"errors"
	"net"
	"net/netip"
	"strconv"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// The queues have room for packetsPerClient of each client, and at least for leastQueueLength.
	packetsPerClient = 4
	leastQueueLength = 4096
	// closeGrace is how long closing waits for queued datagrams to leave.
	closeGrace = 250 * time.Millisecond
)

// portable needs only package net.
var portable = system{bind: bind, adopt: adoptPortable, machineAddrs: machineAddrs}

func machineAddrs() ([]netip.Addr, error) {
	interfaces, err := net.Interfaces()
	if err != nil {
		return nil, err
	}
	var ips []netip.Addr
	for _, device := range interfaces {
		addrs, err := device.Addrs()
		if err != nil {
			return nil, err
		}
		for _, addr := range addrs {
			network, isNetwork := addr.(*net.IPNet)
			if !isNetwork {
				continue
			}
			ip, _ := netip.AddrFromSlice(network.IP)
			ip = ip.Unmap()
			if ip.Is6() && ip.IsLinkLocalUnicast() {
				ip = ip.WithZone(strconv.Itoa(device.Index))
			}
			ips = append(ips, ip)
		}
	}
	return ips, nil
}

type packet struct {
	addr   netip.AddrPort
	size   int
	readAt time.Time
	// The spare byte reveals a datagram that was cut short.
	data [maxDatagram + 1]byte
}

var packets = sync.Pool{New: func() any { return new(packet) }}

// portableSocket leaves the blocking calls of package net to two goroutines. Datagrams wait in
// its queues, so the size of the system's buffers matters little.
type portableSocket struct {
	conn             *net.UDPConn
	addr             netip.AddrPort
	inbox, outbox    chan *packet
	dropped, unsent  atomic.Uint64
	reading, writing sync.WaitGroup
	closed           bool
}

func adoptPortable(conn *net.UDPConn, options Options, _ *Buffers) (socket, error) {
	length := max(leastQueueLength, packetsPerClient*options.Clients)
	s := &portableSocket{
		conn:   conn,
		addr:   unmapped(conn.LocalAddr().(*net.UDPAddr).AddrPort()),
		inbox:  make(chan *packet, length),
		outbox: make(chan *packet, length),
	}
	s.reading.Go(s.read)
	s.writing.Go(s.write)
	return s, nil
}

func (s *portableSocket) read() {
	for {
		p := packets.Get().(*packet)
		var err error
		p.size, p.addr, err = s.conn.ReadFromUDPAddrPort(p.data[:])
		if err == nil {
			p.readAt = time.Now()
			offer(s.inbox, p, &s.dropped)
			continue
		}
		packets.Put(p)
		// Other errors concern one datagram: Windows reports oversized ones so.
		if errors.Is(err, net.ErrClosed) {
			return
		}
	}
}

func (s *portableSocket) write() {
	for p := range s.outbox {
		if _, err := s.conn.WriteToUDPAddrPort(p.data[:p.size], p.addr); err != nil {
			s.unsent.Add(1)
		}
		packets.Put(p)
	}
}

func offer(queue chan<- *packet, p *packet, lost *atomic.Uint64) {
	select {
	case queue <- p:
	default:
		lost.Add(1)
		packets.Put(p)
	}
}

func (s *portableSocket) receive(now time.Time, limit int, each receiver) (count int, more bool) {
	room := min(limit, batchSize)
	for ; count < room && !s.closed && len(s.inbox) > 0; count++ {
		p := <-s.inbox
		if p.size <= maxDatagram {
			each(unmapped(p.addr), s.addr, p.data[:p.size], now.Sub(p.readAt))
		}
		packets.Put(p)
	}
	return count, count == room
}

func (s *portableSocket) queue(_ netip.Addr, to netip.AddrPort, datagram []byte) {
	p := packets.Get().(*packet)
	p.addr = to
	p.size = copy(p.data[:], datagram)
	offer(s.outbox, p, &s.unsent)
}

// flush has nothing to do, because the writer does not wait for it.
func (s *portableSocket) flush() {}

// losses lacks what the system dropped before the reader could take it.
func (s *portableSocket) losses() Losses {
	return Losses{Dropped: s.dropped.Load(), Unsent: s.unsent.Load()}
}

func (s *portableSocket) close() {
	s.closed = true
	close(s.outbox)
	_ = s.conn.SetWriteDeadline(time.Now().Add(closeGrace)) // Fails only once closed.
	s.writing.Wait()
	s.conn.Close()
	s.reading.Wait()
}
