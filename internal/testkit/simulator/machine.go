package simulator

import (
	"context"
	"net"
	"net/http"
	"net/netip"
	"os"
	"slices"
	"time"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/pkg/client"
)

// Machine is a player's computer, on which the real client runs. All its sockets share its link.
type Machine struct {
	Link
	// Dialled lists the gateways to which a socket was opened, in order.
	Dialled []netip.AddrPort
	// Unreachable is the address of a gateway to which no datagram gets through.
	Unreachable string

	world   *World
	sockets []*socket
	// mute drops what the machine sends, and deaf what comes to it.
	mute, deaf bool
}

// NewMachine returns a machine whose link has the default conditions.
func (w *World) NewMachine() *Machine {
	m := &Machine{world: w}
	m.Set(w.Datagrams.Default)
	return m
}

// Equip returns options with which client.Connect, called under a context of this world, plays on the machine.
// It keeps a Dial or an HTTPClient that they have.
func (m *Machine) Equip(options client.Options) client.Options {
	options.URL = "http://login"
	if options.Dial == nil {
		options.Dial = m.Dial
	}
	if options.HTTPClient == nil {
		options.HTTPClient = &http.Client{Transport: m.world.LoginTransport()}
	}
	return options
}

// Cut drops every datagram from now on, both ways, a goodbye included. Logins still get through.
func (m *Machine) Cut() {
	m.mute = true
	m.deaf = true
}

// Deafen drops only the datagrams that come to the machine.
func (m *Machine) Deafen() { m.deaf = true }

// Mend lets datagrams pass again.
func (m *Machine) Mend() {
	m.mute = false
	m.deaf = false
}

// Rebind gives every open socket a new source address, as a home router may.
func (m *Machine) Rebind() {
	for _, s := range m.sockets {
		s.unbind()
		s.bind()
	}
}

// Dial opens a socket to a gateway.
func (m *Machine) Dial(gateway netip.AddrPort) (net.Conn, error) {
	s := &socket{machine: m, remote: gateway}
	s.bind()
	m.sockets = append(m.sockets, s)
	m.Dialled = append(m.Dialled, gateway)
	return s, nil
}

// socket implements net.Conn as a connected UDP socket does, for one reader at a time.
type socket struct {
	machine       *Machine
	local, remote netip.AddrPort
	unbind        func()
	waiting       [][]byte
	deadline      time.Time
	closed        bool
	// wake ends the wait of a Read, if there is one.
	wake func()
}

func (s *socket) bind() {
	w := s.machine.world
	s.local = w.Datagrams.NewAddress()
	w.Datagrams.UseLink(s.local, &s.machine.Link)
	s.unbind = w.Datagrams.Listen(w.Operator, s.local, s.receive)
}

func (s *socket) receive(from netip.AddrPort, data []byte) {
	if from != s.remote || s.machine.deaf || len(s.waiting) == socketBuffer {
		return
	}
	s.waiting = append(s.waiting, data)
	s.wakeReader()
}

func (s *socket) wakeReader() {
	if s.wake != nil {
		s.wake()
	}
}

func (s *socket) Read(buffer []byte) (int, error) {
	w := s.machine.world
	for len(s.waiting) == 0 {
		switch {
		case s.closed:
			return 0, net.ErrClosed
		case !s.deadline.IsZero() && !w.Now().Before(s.deadline):
			return 0, os.ErrDeadlineExceeded
		}
		s.awaitNews(w.Context())
	}
	n := copy(buffer, s.waiting[0])
	s.waiting = slices.Delete(s.waiting, 0, 1)
	return n, nil
}

// awaitNews waits for a datagram, the deadline or Close.
func (s *socket) awaitNews(ctx context.Context) {
	w := s.machine.world
	// The operator's context never ends.
	_ = task.Await(ctx, func(wake func()) {
		s.wake = wake
		if !s.deadline.IsZero() {
			w.After(s.deadline.Sub(w.Now()), wake)
		}
	})
}

func (s *socket) Write(datagram []byte) (int, error) {
	if s.closed {
		return 0, net.ErrClosed
	}
	if m := s.machine; !m.mute && (m.Unreachable == "" || m.Unreachable != s.remote.String()) {
		s.machine.world.Datagrams.Send(s.local, s.remote, datagram)
	}
	return len(datagram), nil
}

func (s *socket) Close() error {
	s.closed = true
	s.unbind()
	s.machine.sockets = without(s.machine.sockets, s)
	s.wakeReader()
	return nil
}

func (s *socket) SetReadDeadline(deadline time.Time) error {
	s.deadline = deadline
	s.wakeReader()
	return nil
}

func (s *socket) SetDeadline(deadline time.Time) error { return s.SetReadDeadline(deadline) }

// SetWriteDeadline has nothing to bound, because Write never waits.
func (s *socket) SetWriteDeadline(time.Time) error { return nil }

func (s *socket) LocalAddr() net.Addr  { return net.UDPAddrFromAddrPort(s.local) }
func (s *socket) RemoteAddr() net.Addr { return net.UDPAddrFromAddrPort(s.remote) }
