package simulator

import (
	"slices"
	"strings"
	"time"

	"github.com/areamesh/areamesh/internal/base/wildcard"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/process/membus"
)

// longestDelay outlasts a migration, and every timeout of one.
const longestDelay = 3840 * time.Millisecond

// Faults holds the chance of each fault, for each message. The zero value has none.
type Faults struct {
	// Loss drops a message.
	Loss float64
	// Delay holds a message up, for as much as four seconds.
	Delay float64
	// Repeat delivers a request of one service to another again, later.
	Repeat float64
	// Jitter is the most that is added to any message's latency.
	Jitter time.Duration
}

// Network carries the bus's messages. What one process publishes reaches another in order, but requests and
// their answers may overtake each other.
type Network struct {
	Faults Faults

	world     *World
	processes map[*membus.Conn]*Process
	hooks     []*messageHook
	// lastArrival is when the latest published message on each route arrives.
	lastArrival map[route]time.Duration
	downUntil   time.Duration
}

type route struct{ from, to *Process }

// Delivery is a message on its way to one receiver.
type Delivery struct {
	// Message may be changed, but its Data only replaced, since receivers share it.
	bus.Message
	From, To *Process
	// OnArrival, if set, runs in the receiver when it gets the message.
	OnArrival func()

	network *Network
	deliver func(bus.Message)
}

type messageHook struct {
	subject string
	pass    func(*Delivery) bool
}

func newNetwork(w *World) *Network {
	return &Network{world: w, processes: map[*membus.Conn]*Process{}, lastArrival: map[route]time.Duration{}}
}

// Intercept shows pass every message on a subject, which may have wildcards, until remove is called. If pass
// returns false the message goes no further, unless its Release is called later. pass must not wait.
func (n *Network) Intercept(subject string, pass func(*Delivery) bool) (remove func()) {
	hook := &messageHook{subject: subject, pass: pass}
	n.hooks = append(n.hooks, hook)
	return func() { n.hooks = without(n.hooks, hook) }
}

// without returns a copy, so that a hook may be removed while the hooks are being called.
func without[T comparable](list []T, unwanted T) []T {
	return slices.DeleteFunc(slices.Clone(list), func(item T) bool { return item == unwanted })
}

// Outage loses every message and every request to storage for a while, as when NATS is down. 0 ends that.
func (n *Network) Outage(length time.Duration) { n.downUntil = n.world.Uptime() + length }

func (n *Network) reaches(p *Process) bool {
	return n.world.Uptime() >= n.downUntil && !p.IsCutOff()
}

func (n *Network) carry(from, to *membus.Conn, m bus.Message, deliver func(bus.Message)) {
	d := &Delivery{Message: m, From: n.processes[from], To: n.processes[to], network: n, deliver: deliver}
	for _, hook := range n.hooks {
		if wildcard.Matches(hook.subject, m.Subject) && !hook.pass(d) {
			return
		}
	}
	d.From.transmit(d.Release)
}

// Release sends the message on, past any other hooks. It may be called more than once.
func (d *Delivery) Release() {
	n, w := d.network, d.network.world
	faults := n.Faults
	if d.From == w.Operator || d.To == w.Operator {
		faults = Faults{}
	}
	asksForSignOfLife := d.To.isUnheard() && (d.Subject == w.Subjects.Ping(d.To.ID) || d.Subject == w.Subjects.Probe(d.To.ID))
	if !n.reaches(d.From) || asksForSignOfLife {
		return
	}
	if !w.Chance(faults.Loss) {
		w.After(d.keepOrder(w.latency(faults)), d.arrive)
	}
	for d.Reply != "" && w.Chance(faults.Repeat) && strings.Contains(d.Subject, ".v1.svc.") {
		w.After(w.longDelay(), d.arrive)
	}
}

// keepOrder lengthens a published message's latency until it follows the one before it.
func (d *Delivery) keepOrder(latency time.Duration) time.Duration {
	if d.Reply != "" || strings.HasPrefix(d.Subject, membus.ReplyPrefix) {
		return latency
	}
	n, now, way := d.network, d.network.world.Uptime(), route{d.From, d.To}
	arrival := max(n.lastArrival[way], now+latency)
	n.lastArrival[way] = arrival
	return arrival - now
}

func (d *Delivery) arrive() {
	if !d.network.reaches(d.To) {
		return
	}
	d.deliver(d.Message)
	if d.OnArrival != nil {
		d.To.After(0, d.OnArrival)
	}
}

// latency draws the time that one message takes.
func (w *World) latency(faults Faults) time.Duration {
	switch {
	case w.Chance(faults.Delay):
		return w.Options.Latency + w.longDelay()
	case faults.Jitter > 0:
		return w.Options.Latency + w.Between(0, faults.Jitter)
	}
	return w.Options.Latency
}

// longDelay draws a delay from one of eight scales, so that short ones are as common as long ones.
func (w *World) longDelay() time.Duration { return w.Between(0, longestDelay>>w.Random.IntN(8)) }
