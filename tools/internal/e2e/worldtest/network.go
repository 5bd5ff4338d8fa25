package worldtest

import (
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
	"testing"
)

// Cable is a client's way to the network, which a test can cut. Use its Dial in client.Options.
type Cable struct{ cut, deaf atomic.Bool }

// Cut drops every datagram from now on, both ways, a goodbye included.
func (c *Cable) Cut() { c.cut.Store(true) }

// Deafen drops only what comes to the client.
func (c *Cable) Deafen() { c.deaf.Store(true) }

// Mend lets datagrams pass again.
func (c *Cable) Mend() {
	c.cut.Store(false)
	c.deaf.Store(false)
}

// Dial opens a socket on the cable.
func (c *Cable) Dial(to netip.AddrPort) (net.Conn, error) {
	conn, err := net.Dial("udp", to.String())
	if err != nil {
		return nil, err
	}
	return cableConn{conn, c}, nil
}

type cableConn struct {
	net.Conn
	cable *Cable
}

func (c cableConn) Write(datagram []byte) (int, error) {
	if c.cable.cut.Load() {
		return len(datagram), nil
	}
	return c.Conn.Write(datagram)
}

func (c cableConn) Read(buffer []byte) (int, error) {
	for {
		if n, err := c.Conn.Read(buffer); err != nil || !c.cable.cut.Load() && !c.cable.deaf.Load() {
			return n, err
		}
	}
}

// Relay is a loopback port that stands for another, as a container's port mapping does.
type Relay struct {
	// Address is known before the relay has anywhere to forward to.
	Address netip.AddrPort

	front *net.UDPConn
	work  sync.WaitGroup
}

// NewRelay opens a relay, which is closed when the test ends.
func NewRelay(t testing.TB) *Relay {
	t.Helper()
	front, err := net.ListenUDP("udp4", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	r := &Relay{Address: netip.MustParseAddrPort(front.LocalAddr().String()), front: front}
	t.Cleanup(func() {
		_ = front.Close()
		r.work.Wait()
	})
	return r
}

// Forward starts passing datagrams to a world's gateway, from one socket for each client.
func (r *Relay) Forward(w *World) {
	r.work.Go(func() {
		backs := map[netip.AddrPort]net.Conn{}
		for buffer := make([]byte, 2048); ; {
			n, from, err := r.front.ReadFromUDPAddrPort(buffer)
			if err != nil {
				break
			}
			if backs[from] == nil {
				back, err := net.Dial("udp", w.Gateway)
				if err != nil {
					w.T.Errorf("the relay cannot reach the gateway: %v", err)
					break
				}
				backs[from] = back
				r.work.Go(func() { r.answer(back, from) })
			}
			_, _ = backs[from].Write(buffer[:n])
		}
		for _, back := range backs {
			_ = back.Close()
		}
	})
}

func (r *Relay) answer(back net.Conn, to netip.AddrPort) {
	for buffer := make([]byte, 2048); ; {
		n, err := back.Read(buffer)
		if err != nil {
			return
		}
		_, _ = r.front.WriteToUDPAddrPort(buffer[:n], to)
	}
}
