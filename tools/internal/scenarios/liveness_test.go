package scenarios

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/testkit/simulator"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/schemas"
	"github.com/areamesh/areamesh/tools/internal/e2e/driver"
)

// timeToMove strikes the host of a walking player at some phase of its ticks and heartbeats.
// It returns how long it took until the server had moved the player on.
func timeToMove(p *survivor, strike func(host *simulator.Process)) time.Duration {
	p.T.Helper()
	sim := p.world.sim
	p.walkNorth(1)
	sim.Advance(sim.Between(2*time.Second, 3*time.Second))
	area, began := p.Self().Area, sim.Uptime()
	old := sim.HostOf(area)
	strike(old)
	// What was on its way arrives first.
	sim.Advance(100 * time.Millisecond)
	stood := p.Position().Z
	p.until("the player's position changes", func() bool { return p.Position().Z != stood })
	stood = p.Position().Z
	p.until("the player walks on", func() bool { return p.Position().Z > stood })
	if sim.HostOf(area) == old {
		p.T.Fatalf("the area is still on %s", old.ID)
	}
	return sim.Uptime() - began
}

func TestPlayersMoveWithinASecondOfTheirHostsEnd(t *testing.T) {
	t.Parallel()
	for name, prepare := range map[string]func(*world){
		"alone":              func(*world) {},
		"under a wildcard":   func(w *world) { w.overhear(string(w.sim.Subjects) + ".>") },
		"with two balancers": func(w *world) { w.launch(simulator.Balancer) },
	} {
		t.Run(name, func(t *testing.T) {
			w := start(t, purses())
			prepare(w)
			ada := joinSurvivor(w, "Ada")
			for range 5 {
				if took := timeToMove(ada, (*simulator.Process).Kill); took > time.Second {
					t.Errorf("Ada stood still for %v", took)
				}
				w.launch(simulator.Host)
			}
			if hosts, err := w.Console.Hosts(w.Context()); len(hosts) != 2 {
				t.Errorf("the console lists the hosts %v (error: %v)", hosts, err)
			}
		})
	}
}

func TestPlayersMoveWithinFiveSecondsOfTheirHostsFreezing(t *testing.T) {
	t.Parallel()
	w := start(t, purses())
	ada := joinSurvivor(w, "Ada")
	for range 3 {
		if took := timeToMove(ada, func(host *simulator.Process) { host.Pause(time.Hour) }); took > 4500*time.Millisecond {
			t.Errorf("Ada stood still for %v", took)
		}
		w.launch(simulator.Host)
	}
}

func TestAnEndedHostIsReplacedWhileAToolHearsEverySubject(t *testing.T) {
	t.Parallel()
	w := start(t, purses())
	w.overhear(">")
	if took := timeToMove(joinSurvivor(w, "Ada"), (*simulator.Process).Kill); took > 4500*time.Millisecond {
		t.Errorf("Ada stood still for %v", took)
	}
}

// failingNATS is what the balancer sees of a cluster that a test breaks. It implements balancing.NATS.
type failingNATS struct {
	bus.Bus
	world      *world
	reconnects uint64
	// lostAt is when a node was lost, or 0.
	lostAt time.Duration
	// unknown is a host of whose subscriptions the balancer's node knows nothing until the uptime unknownUntil.
	unknown      string
	unknownUntil time.Duration
}

func startOnFailingNATS(t *testing.T) (*world, *failingNATS) {
	t.Helper()
	nats, s := &failingNATS{}, purses()
	s.Configure = func(c *simulator.Configs) { c.Balancer.NATS = nats }
	nats.world = start(t, s)
	balancer := nats.world.sim.Processes(simulator.Balancer)[0]
	nats.Bus = balancer.Bus
	balancer.Bus = nats
	return nats.world, nats
}

func (n *failingNATS) Reconnects() uint64 { return n.reconnects }

func (n *failingNATS) Silences(context.Context) ([]time.Duration, error) {
	if n.lostAt == 0 {
		return []time.Duration{time.Millisecond, time.Millisecond}, nil
	}
	return []time.Duration{time.Millisecond, n.world.sim.Uptime() - n.lostAt}, nil
}

func (n *failingNATS) Request(ctx context.Context, m bus.Message) (bus.Message, error) {
	if n.world.sim.Uptime() < n.unknownUntil && strings.HasSuffix(m.Subject, n.unknown) {
		return bus.Message{}, bus.ErrNoResponders
	}
	return n.Bus.Request(ctx, m)
}

func (n *failingNATS) loseNode() { n.lostAt = n.world.sim.Uptime() }

func (n *failingNATS) forget(host *simulator.Process, length time.Duration) {
	n.unknown = host.ID
	n.unknownUntil = n.world.sim.Uptime() + length
}

func (n *failingNATS) disconnect(host *simulator.Process, length time.Duration) {
	n.forget(host, length)
	host.CutOff(length)
}

func TestTroubleWithNATSCausesNoFailover(t *testing.T) {
	t.Parallel()
	for name, strike := range map[string]func(*failingNATS, *simulator.Process){
		"the host reconnects at once": func(n *failingNATS, host *simulator.Process) { n.disconnect(host, 450*time.Millisecond) },
		"its connection falls silent": func(_ *failingNATS, host *simulator.Process) { host.CutOff(2800 * time.Millisecond) },
		"its node is killed, and the next is slow": func(n *failingNATS, host *simulator.Process) {
			n.loseNode()
			n.disconnect(host, 2500*time.Millisecond)
		},
		"its node falls silent, and it dials that one again": func(n *failingNATS, host *simulator.Process) {
			n.loseNode()
			host.CutOff(5 * time.Second)
		},
		"the balancer is back first": func(n *failingNATS, host *simulator.Process) {
			n.reconnects++
			n.disconnect(host, 2*time.Second)
		},
		"the balancer's node is alone for a moment": func(n *failingNATS, host *simulator.Process) {
			n.forget(host, 2*time.Second)
			n.world.sim.Storage.Outage(1400 * time.Millisecond)
		},
		"the route to its node goes silent, and is then closed": func(n *failingNATS, host *simulator.Process) {
			sim := n.world.sim
			mend := sim.Network.Intercept(sim.Subjects.Probe(host.ID), func(*simulator.Delivery) bool { return false })
			sim.Advance(5 * time.Second)
			mend()
			n.forget(host, 5*time.Second)
		},
		"the balancer is frozen": func(n *failingNATS, _ *simulator.Process) {
			n.world.sim.Processes(simulator.Balancer)[0].Pause(5 * time.Second)
		},
	} {
		t.Run(name, func(t *testing.T) {
			w, nats := startOnFailingNATS(t)
			before := placements(w)
			for range 3 {
				w.sim.Advance(w.sim.Between(time.Second, 2*time.Second))
				strike(nats, w.sim.HostOf("forest"))
				w.sim.Advance(9 * time.Second)
			}
			if after := placements(w); after != before {
				t.Errorf("the areas were %s and are now %s", before, after)
			}
		})
	}
}

func TestALostNATSNodeDelaysOnlyAFailoverThatComesWithIt(t *testing.T) {
	t.Parallel()
	w, nats := startOnFailingNATS(t)
	ada := joinSurvivor(w, "Ada")
	took := timeToMove(ada, func(host *simulator.Process) {
		nats.loseNode()
		host.Kill()
	})
	if took > 7*time.Second {
		t.Errorf("with the node, Ada stood still for %v", took)
	}
	w.launch(simulator.Host)
	if took := timeToMove(ada, (*simulator.Process).Kill); took > time.Second {
		t.Errorf("after the node, Ada stood still for %v", took)
	}
}

func TestAHostThatMayNotListenForProbesKeepsItsAreas(t *testing.T) {
	t.Parallel()
	w, nats := startOnFailingNATS(t)
	deaf := w.sim.Start(simulator.Host)
	nats.unknown = w.sim.Subjects.Probe(deaf.ID)
	nats.unknownUntil = time.Hour
	w.sim.Advance(time.Second)
	_, err := w.Console.Move(w.Context(), "forest", deaf.ID)
	driver.Check(t, err)
	before := placements(w)
	w.sim.Advance(10 * time.Second)
	if after := placements(w); after != before {
		t.Errorf("the areas were %s and are now %s", before, after)
	}
}

func TestManyRoomsFailOverSideBySideAndThoseWithPlayersFirst(t *testing.T) {
	t.Parallel()
	const rooms = 200
	s := purses()
	s.Copies = map[simulator.Service]int{simulator.Host: 1}
	w := start(t, s)
	for range rooms {
		_, err := w.Console.CreateRoom(w.Context(), &schemas.CreateRoom{Scene: "hall"})
		driver.Check(t, err)
	}
	// Maps are in the order of their rooms' names.
	halls := slices.DeleteFunc(w.sim.Maps(), func(m *pb.RoomMap) bool { return m.Scene != "hall" })
	last := halls[rooms-1].Room
	ada := joinSurvivor(w, "Ada")
	_, err := ada.EnterRoom(w.Context(), client.Destination{Room: last})
	driver.Check(t, err)
	old := w.sim.HostOf("forest")
	w.launch(simulator.Host)
	w.sim.Advance(2 * time.Second)

	var edited []string
	w.sim.Storage.OnChange(func(r *simulator.Request) {
		if r.Stream == simulator.Areas {
			edited = append(edited, r.Key)
		}
	})
	// One edit after another would take 8 s.
	w.sim.Options.Latency = 10 * time.Millisecond
	old.Kill()
	if !w.sim.Until(1500*time.Millisecond, func() bool { return len(edited) > rooms }) {
		t.Fatalf("%d maps were changed", len(edited))
	}
	if place := slices.Index(edited, last); place > 64 {
		t.Errorf("%d maps came before that of Ada's room", place)
	}
	w.Await(w.sim.AreasAtRest)
	ada.walkNorth(1)
}
