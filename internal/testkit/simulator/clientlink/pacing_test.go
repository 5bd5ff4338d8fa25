package clientlink

import (
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/protocol/clientcore"
	"github.com/areamesh/areamesh/pkg/motion"
)

// experience is what became of a client's inputs.
type experience struct {
	// waits has, for each input, the time to its acknowledgement beyond the round trip.
	waits []float64
	// stutters counts the snapshots that show a tick for which the area had no input.
	stutters int
	lag      uint64
}

func (c *client) noteExperience(link network) *experience {
	e := &experience{}
	c.OnSnapshot = func(snapshot clientcore.Snapshot) {
		if snapshot.Corrected {
			c.sim.Errorf("corrected at tick %d", snapshot.Tick)
		}
		lag := snapshot.Tick - snapshot.LastInput
		if len(e.waits) > 0 && lag > e.lag {
			e.stutters++
		}
		e.lag = lag
		for _, d := range snapshot.InputDelays {
			e.waits = append(e.waits, float64(d-2*link.Delay))
		}
	}
	return e
}

func TestInputsWaitLittleAtTheServerAndSeldomRunOut(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		link network
		// The most that the median and the 99th percentile may take beyond the round trip.
		usual, worst time.Duration
		stutters     int
	}{
		"clean":           {clean, 36 * ms, 58 * ms, 0},
		"far":             {network{Delay: 45 * ms, Jitter: ms}, 40 * ms, 62 * ms, 0},
		"a little jitter": {network{Delay: 4 * ms, Jitter: 4 * ms}, 55 * ms, 85 * ms, 0},
		"poor":            {poor, 100 * ms, 190 * ms, 12},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSim(t, setup{})
			c := s.addClient(motion.Vec{}, test.link)
			c.walk = s.steer(10)
			s.join()
			s.run(8 * time.Second)
			e := c.noteExperience(test.link)
			s.run(30 * time.Second)
			usual, worst := time.Duration(quantile(e.waits, 0.5)), time.Duration(quantile(e.waits, 0.99))
			t.Logf("beyond the round trip, p50 %s and p99 %s; %d stutters; %d crossings", usual, worst, e.stutters, s.crossings)
			if usual > test.usual || worst > test.worst || len(e.waits) < 29*tickRate || e.stutters > test.stutters {
				t.Errorf("%d inputs were acknowledged; want p50 within %s, p99 within %s and %d stutters", len(e.waits), test.usual, test.worst, test.stutters)
			}
		})
	}
}

func TestALinkWithRareHiccupsSoonKeepsAWiderMargin(t *testing.T) {
	t.Parallel()
	for _, delay := range []time.Duration{6 * ms, 12 * ms} {
		s := newSim(t, setup{})
		c := s.addClient(motion.Vec{X: 100, Z: 100}, clean)
		s.join()
		hiccups := func(count int) {
			for range count {
				s.run(5 * time.Second)
				c.up.Delay = delay
				s.run(2 * tickLength)
				c.up.Delay = 0
			}
		}
		hiccups(4)
		e := c.noteExperience(clean)
		hiccups(10)
		if e.stutters > 0 {
			t.Errorf("10 more hiccups of %s made %d stutters", delay, e.stutters)
		}
	}
}
