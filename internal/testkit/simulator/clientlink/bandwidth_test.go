package clientlink

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/protocol/clientcore"
	"github.com/areamesh/areamesh/pkg/motion"
)

const accuracy = 0.02

// downRate runs the world and returns the mean UDP payload that a client was sent each second.
func (s *sim) downRate(d time.Duration, clients ...*client) float64 {
	sent := 0
	for _, c := range clients {
		sent -= c.down.Bytes
	}
	s.run(d)
	for _, c := range clients {
		sent += c.down.Bytes
	}
	return float64(sent) / d.Seconds() / float64(len(clients))
}

// errorOf is how far the client's latest word on an entity is from the truth at that snapshot.
func (c *client) errorOf(id uint64) float64 {
	return c.latest(id).Distance(c.sim.positionAt(id, float64(c.Tick)))
}

func TestFiftyInViewFitInAFewKilobytes(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		walk  func(*sim, float64) walk
		link  network
		limit float64
	}{
		"roam": {(*sim).roam, clean, 2500}, "steer": {(*sim).steer, clean, 5000},
		// A longer round trip means older bases, and each track repeated until it is acknowledged.
		"roam, far away": {(*sim).roam, network{Delay: 75 * ms}, 3000}, "steer, far away": {(*sim).steer, network{Delay: 75 * ms}, 6000},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const players, measured = 200, 4
			half := math.Sqrt(players*math.Pi*viewDistance*viewDistance/50) / 2
			s := newSim(t, setup{halfSide: half})
			// The measured clients keep their whole view inside the room.
			for range measured {
				s.addClient(s.anywhere(half-viewDistance), test.link).walk = test.walk(s, half-viewDistance)
			}
			for range players - measured {
				s.addPuppet(s.anywhere(half-1), test.walk(s, half-1))
			}
			s.run(2 * time.Second)
			var snapshots, inView, worst float64
			for _, c := range s.clients {
				c.OnSnapshot = func(snapshot clientcore.Snapshot) {
					if snapshot.Corrected {
						t.Errorf("%s was corrected at tick %d", c.name, snapshot.Tick)
					}
					// A handoff's extra snapshot falls between the ticks whose truth is published.
					if snapshot.Tick%(tickRate/sendRate) != 0 {
						return
					}
					snapshots++
					for id := range c.Entities {
						if id != c.id {
							inView, worst = inView+1, max(worst, c.errorOf(id))
						}
					}
				}
			}
			const seconds = 10
			rate := s.downRate(seconds*time.Second, s.clients...)
			inView, snapshots = inView/snapshots, snapshots/measured/seconds
			t.Logf("%.0f B/s with %.1f in view, %.1f snapshots a second, worst error %.1f mm", rate, inView, snapshots, worst*1000)
			if rate > test.limit || inView < 48 || snapshots < sendRate-0.1 || worst > accuracy {
				t.Errorf("want at most %.0f B/s for about 50 in view, each within 2 cm at 20 Hz", test.limit)
			}
		})
	}
}

func TestInACrowdTheNearestStayRight(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		walk   func(*sim, float64) walk
		budget int
	}{"roam": {(*sim).roam, defaultBudget}, "steer": {(*sim).steer, defaultBudget}, "steer, short budget": {(*sim).steer, 10 << 10}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const players, reach, seconds = 500, 35, 4
			s := newSim(t, setup{budget: test.budget})
			for _, link := range []network{clean, {Delay: 75 * ms}} {
				s.addClient(s.anywhere(reach), link).walk = test.walk(s, reach)
			}
			for range players - len(s.clients) {
				s.addPuppet(s.anywhere(reach), test.walk(s, reach))
			}
			s.await(30*time.Second, "the crowd to enter", func() bool {
				return s.clients[0].described() >= worldfile.DefaultViewLimit && s.clients[1].described() >= worldfile.DefaultViewLimit
			})
			t.Logf("the first view was complete after %s", s.now()-s.startedAt)
			s.run(time.Second)
			var snapshots int
			var worstNear, worst float64
			for _, c := range s.clients {
				c.OnSnapshot = func(snapshot clientcore.Snapshot) {
					if snapshot.Tick%(tickRate/sendRate) != 0 {
						return
					}
					snapshots++
					for i, id := range c.byDistance(snapshot.Motion.Position) {
						worst = max(worst, c.errorOf(id))
						if i < 20 {
							worstNear = max(worstNear, c.errorOf(id))
						}
					}
				}
			}
			rate := s.downRate(seconds*time.Second, s.clients...)
			t.Logf("%.0f B/s; worst error %.1f mm among the nearest 20, %.2f m among all", rate, worstNear*1000, worst)
			if rate > float64(test.budget)*1.01 || worstNear > accuracy || snapshots < 2*(seconds*sendRate-1) {
				t.Errorf("want at most %d B/s, and the nearest within 2 cm at 20 Hz; got %d snapshots", test.budget, snapshots)
			}
			if worst > 4*motion.WalkSpeed {
				t.Error("the far side of the crowd is starved of news")
			}
		})
	}
}

// described counts the entities whose traits and records have come.
func (c *client) described() (n int) {
	for _, e := range c.Entities {
		if len(e.Traits) > 0 && len(e.Records) > 0 {
			n++
		}
	}
	return n
}

func (c *client) byDistance(from motion.Vec) []uint64 {
	distances := map[uint64]float64{}
	for id := range c.Entities {
		if id != c.id {
			distances[id] = c.sim.positionAt(id, float64(c.Tick)).Distance(from)
		}
	}
	return slices.SortedFunc(maps.Keys(distances), func(a, b uint64) int { return cmp.Compare(distances[a], distances[b]) })
}
