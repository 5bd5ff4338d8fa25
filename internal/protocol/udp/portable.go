package udp

import (
	"errors"
	"net"
	"net/netip"
	"sync"
	"time"
)

const (
	portableQueueLength = 4096
	// closeGrace is how long closing waits for queued datagrams to leave.
	closeGrace = 250 * time.Millisecond
)

type packet struct {
	addr netip.AddrPort
	size int
	// The spare byte reveals a datagram that was cut short.
	data [maxDatagram + 1]byte
}

var packets = sync.Pool{New: func() any { return new(packet) }}

// portableSocket leaves the blocking calls of package net to two goroutines.
type portableSocket struct {
	conn             *net.UDPConn
	inbox, outbox    chan *packet
	reading, writing sync.WaitGroup
	closed           bool
}

func adoptPortable(conn *net.UDPConn) (socket, error) {
	s := &portableSocket{
		conn:   conn,
		inbox:  make(chan *packet, portableQueueLength),
		outbox: make(chan *packet, portableQueueLength),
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
			offer(s.inbox, p)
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
		_, _ = s.conn.WriteToUDPAddrPort(p.data[:p.size], p.addr) // A refusal is ordinary loss.
		packets.Put(p)
	}
}

func offer(queue chan<- *packet, p *packet) {
	select {
	case queue <- p:
	default:
		packets.Put(p)
	}
}

func (s *portableSocket) receive(limit int, each func(netip.AddrPort, []byte)) int {
	n := 0
	for ; n < limit && !s.closed && len(s.inbox) > 0; n++ {
		p := <-s.inbox
		if p.size <= maxDatagram {
			each(netip.AddrPortFrom(p.addr.Addr().Unmap(), p.addr.Port()), p.data[:p.size])
		}
		packets.Put(p)
	}
	return n
}

func (s *portableSocket) queue(to netip.AddrPort, datagram []byte) {
	p := packets.Get().(*packet)
	p.addr = to
	p.size = copy(p.data[:], datagram)
	offer(s.outbox, p)
}

// flush has nothing to do, because the writer does not wait for it.
func (s *portableSocket) flush() {}

func (s *portableSocket) close() {
	s.closed = true
	close(s.outbox)
	_ = s.conn.SetWriteDeadline(time.Now().Add(closeGrace)) // Fails only once closed.
	s.writing.Wait()
	s.conn.Close()
	s.reading.Wait()
}
