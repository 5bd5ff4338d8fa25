package simulator

import (
	"math/rand/v2"
	"net/netip"
	"slices"
	"time"
)

// Conditions describes one direction of a client's link. The zero value delivers everything at once.
type Conditions struct {
	// Jitter is added to Delay or taken from it. More than the gap between datagrams reorders them.
	Delay, Jitter time.Duration
	// Loss and Duplication are chances, for each datagram.
	Loss, Duplication float64
	// Bottleneck is in bytes a second, behind a queue of one second. 0 is none.
	Bottleneck int
}

// Path is one direction of a client's link. Its conditions may be changed at any time.
type Path struct {
	Conditions
	// Bytes counts the payload offered to the path, whatever became of it.
	Bytes int

	// freeAt is when the bottleneck will have passed all that waits for it.
	freeAt time.Duration
	// held has the arrivals that Hold keeps back.
	holding bool
	held    []func()
}

// Hold keeps datagrams back, as a stalled reader does, until Release.
func (p *Path) Hold() { p.holding = true }

// Release delivers what was held, all at once.
func (p *Path) Release() {
	held := p.held
	p.holding = false
	p.held = nil
	for _, arrive := range held {
		arrive()
	}
}

// Link is a client's way to the gateways, and back.
type Link struct{ Up, Down Path }

// Set gives both directions the same conditions.
func (l *Link) Set(conditions Conditions) {
	l.Up.Conditions = conditions
	l.Down.Conditions = conditions
}

// Datagrams stands for UDP between clients and gateways. The faults of Network do not touch it.
type Datagrams struct {
	// Default is what a new link starts with.
	Default Conditions

	world *World
	// luck decides the fate of datagrams, so that the rest of a run does not depend on how many there are.
	luck      *rand.Rand
	listeners map[netip.AddrPort]listener
	links     map[netip.AddrPort]*Link
	addresses uint32
}

type listener struct {
	process *Process
	receive func(from netip.AddrPort, data []byte)
}

type datagram struct {
	from, to netip.AddrPort
	data     []byte
}

func newDatagrams(w *World) *Datagrams {
	return &Datagrams{
		Default: Conditions{Delay: w.Options.Latency}, world: w, luck: rand.New(rand.NewPCG(w.Options.Seed, 2)),
		listeners: map[netip.AddrPort]listener{}, links: map[netip.AddrPort]*Link{},
	}
}

// NewAddress returns an address that nobody has had.
func (d *Datagrams) NewAddress() netip.AddrPort {
	d.addresses++
	n := d.addresses
	return netip.AddrPortFrom(netip.AddrFrom4([4]byte{10, byte(n >> 16), byte(n >> 8), byte(n)}), 27020)
}

// Listen has receive called in a process for each datagram to an address, until stop. It must not wait, and may keep the data.
func (d *Datagrams) Listen(p *Process, address netip.AddrPort, receive func(from netip.AddrPort, data []byte)) (stop func()) {
	d.listeners[address] = listener{p, receive}
	return func() { delete(d.listeners, address) }
}

// Listening reports whether a running process listens at an address.
func (d *Datagrams) Listening(address netip.AddrPort) bool {
	l, found := d.listeners[address]
	return found && l.process.Running()
}

// Link returns the link of a client's address, and makes one if it has none.
func (d *Datagrams) Link(client netip.AddrPort) *Link {
	if d.links[client] == nil {
		d.links[client] = &Link{}
		d.links[client].Set(d.Default)
	}
	return d.links[client]
}

// UseLink puts an address behind a given link, so that a client keeps its link when it reconnects.
func (d *Datagrams) UseLink(client netip.AddrPort, link *Link) { d.links[client] = link }

// Send copies a datagram and sends it. A sender is taken for a client unless it sends to one.
func (d *Datagrams) Send(from, to netip.AddrPort, data []byte) {
	var path *Path
	if link := d.links[to]; link != nil {
		path = &link.Down
	} else {
		path = &d.Link(from).Up
	}
	path.Bytes += len(data)
	now := d.world.Uptime()
	var queued time.Duration
	if path.Bottleneck > 0 {
		if path.freeAt > now+time.Second {
			return
		}
		path.freeAt = max(path.freeAt, now) + time.Duration(len(data))*time.Second/time.Duration(path.Bottleneck)
		queued = path.freeAt - now
	}
	for sent := d.luck.Float64() >= path.Loss; sent; sent = d.luck.Float64() < path.Duplication {
		jitter := time.Duration((2*d.luck.Float64() - 1) * float64(path.Jitter))
		copied := datagram{from, to, slices.Clone(data)}
		d.after(queued+path.Delay+jitter, path, copied)
	}
}

// after has a datagram arrive once a delay has passed, unless its path holds it back then.
func (d *Datagrams) after(delay time.Duration, path *Path, sent datagram) {
	l, found := d.listeners[sent.to]
	if !found {
		return
	}
	l.process.After(delay, func() {
		if path.holding {
			path.held = append(path.held, func() { d.after(0, path, sent) })
		} else if d.Listening(sent.to) {
			l.receive(sent.from, sent.data)
		}
	})
}
