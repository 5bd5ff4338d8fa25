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
	meter := loopMeter{clock: clock}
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

func TestTokensCountUntilTheyAreUsedOrOld(t *testing.T) {
	in := intake{limit: 4096, unused: map[uint64]time.Duration{}}
	connected := func(session uint64) bool { return session <= 40 }
	if room, urgent := in.renew(0, 0.375, 1200, connected); room.Players != 64 || !urgent {
		t.Fatalf("the first headroom is %+v", room)
	}
	issued := uint64(0)
	for in.take(issued+1, false, 0) == nil {
		issued++
	}
	if err := in.take(500, false, 0); refusal.Code(err) != refusal.WorldFull || issued != 64 {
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
	if room, _ := in.renew(time.Minute, 0.5, 300, connected); room.Players != 25 {
		t.Errorf("a gateway whose clients are costly has %+v", room)
	}
	if room, _ := in.renew(time.Minute, 0.1, 4090, connected); room.Players != 6 || !room.Capped {
		t.Errorf("near its limit, a gateway has %+v", room)
	}
}
