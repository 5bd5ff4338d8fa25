package gatewaycore

import (
	"math"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/model/refusal"
)

type setClock struct{ uptime time.Duration }

func (c *setClock) Now() time.Time        { return time.Unix(0, int64(c.uptime)) }
func (c *setClock) Uptime() time.Duration { return c.uptime }

func TestALoopIsBusyWhileItWorksOrIsLate(t *testing.T) {
	clock := &setClock{}
	meter := loopMeter{clock: clock, average: 0.4}
	work := func([]byte) { clock.uptime += 10 * time.Millisecond }
	meter.count(work, nil)
	// The turn is due at 30 ms, gets a core at 50 ms, and handles a message.
	clock.uptime = 50 * time.Millisecond
	meter.begin(30 * time.Millisecond)
	meter.count(work, nil)
	meter.end()
	clock.uptime = 100 * time.Millisecond
	if busy := meter.read(); math.Abs(busy-0.4) > 1e-9 {
		t.Errorf("the loop is %v busy, want 0.4", busy)
	}
	clock.uptime += time.Second
	if busy := meter.read(); busy == 0 {
		t.Error("one idle span has wiped out the average")
	}
}

func TestATurnCountsInTheSpansInWhichItRuns(t *testing.T) {
	clock := &setClock{}
	meter := loopMeter{clock: clock, average: 1}
	meter.begin(0)
	clock.uptime = time.Second
	if busy := meter.read(); busy != 1 {
		t.Errorf("a span that one turn filled is %v busy", busy)
	}
	meter.end()
	clock.uptime = 2 * time.Second
	if busy := meter.read(); busy != 1-smoothing {
		t.Errorf("the idle span after it gives %v", busy)
	}
}

func TestHeadroomThatWasAnnouncedHoldsForOneMoreMeasure(t *testing.T) {
	for name, c := range map[string]struct{ limit, measures, want int }{
		"one measure later":  {4096, 1, 48},
		"two measures later": {4096, 2, 0},
		"near the limit":     {1260, 1, 10},
	} {
		in := intake{limit: c.limit, unused: map[uint64]time.Duration{}}
		nobody := func(uint64) bool { return false }
		in.renew(0, 0.45, 1200, nobody)
		for range c.measures {
			in.renew(0, 1, 1250, nobody)
		}
		issued := 0
		for in.take(uint64(issued), false, 0) == nil {
			issued++
		}
		if issued != c.want {
			t.Errorf("%s: a saturated gateway issued %d tokens, want %d", name, issued, c.want)
		}
	}
}

func TestAGatewayTakesClientsWhileItsRoundsFit(t *testing.T) {
	if got := step(2000, 0.8); got == 0 || got > 10 {
		t.Errorf("with a fifth of its time to spare, a gateway takes %d", got)
	}
}

func TestTokensCountUntilTheyAreUsedOrOld(t *testing.T) {
	in := intake{limit: 4096, unused: map[uint64]time.Duration{}}
	connected := func(session uint64) bool { return session <= 40 }
	if room, urgent := in.renew(0, 0.45, 1200, connected); room.Players != 48 || !urgent {
		t.Fatalf("the first headroom is %+v", room)
	}
	issued := uint64(0)
	for in.take(issued+1, false, 0) == nil {
		issued++
	}
	if err := in.take(500, false, 0); refusal.Code(err) != refusal.WorldFull || issued != 48 {
		t.Errorf("after %d tokens, the next got %v", issued, err)
	}
	if err := in.take(1, true, 0); err != nil {
		t.Errorf("a resume got %v", err)
	}
	if room, _ := in.renew(time.Second, 0, 1240, connected); room.Players != maxStep-int(issued-40) {
		t.Errorf("with %d tokens unused, the headroom is %+v", issued-40, room)
	}
	if room, _ := in.renew(time.Second+tokenPatience, 0, 1240, connected); room.Players != maxStep {
		t.Errorf("with only old tokens unused, the headroom is %+v", room)
	}
	if room, urgent := in.renew(time.Minute, 0.9, 1240, connected); room.Players != 0 || room.Capped || !urgent {
		t.Errorf("a saturated gateway has %+v, and urgent is %v", room, urgent)
	}
	if room, _ := in.renew(time.Minute, 0.5, 305, connected); room.Players != 40 {
		t.Errorf("a gateway whose clients are costly has %+v", room)
	}
	if room, _ := in.renew(time.Minute, 0.1, 4090, connected); room.Players != 6 || !room.Capped {
		t.Errorf("near its limit, a gateway has %+v", room)
	}
}
