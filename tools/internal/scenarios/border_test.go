package scenarios

import (
	"cmp"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/sim/area"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/tools/internal/e2e/driver"
	"github.com/areamesh/areamesh/tools/internal/e2e/fixture"
)

// slant sprints along x, east for a positive sign, and a little along z.
func slant(sign float64) motion.Input {
	return motion.Input{Forward: 1, Sprint: true, Yaw: math.Copysign(1.4, sign)}
}

// zigzag turns 2 m either side of the line, and stops after that many turns.
func zigzag(turns int, done func()) driver.Steering {
	sign := 1.0
	return func(self motion.State) motion.Input {
		if turns == 0 {
			return motion.Input{}
		}
		if self.Position.X*sign > 2 {
			sign = -sign
			turns--
			if turns == 0 {
				done()
			}
		}
		return slant(sign)
	}
}

func TestWatchersOnBothSidesHoldEachRunnerOnceThroughAHundredCrossings(t *testing.T) {
	t.Parallel()
	// A crossing takes over a second, so several runners share the hundred.
	const runnerCount, crossingsEach = 10, 10
	w := start(t, valley(fixture.Roomy))
	west, east := newWitness(w, "West"), newWitness(w, "East")
	east.WalkTo(motion.Vec{X: 6})
	east.AwaitArea("town")
	var runners []*driver.Player
	for i := range runnerCount {
		runners = append(runners, w.Join(fmt.Sprint("Runner ", i)))
	}
	for _, runner := range runners {
		west.follow(runner)
		east.follow(runner)
	}

	for crossing := range crossingsEach {
		goal, sign := "town", 1.0
		if crossing%2 == 1 {
			goal, sign = "forest", -1
		}
		w.Await(func() error {
			running := 0
			for _, runner := range runners {
				if runner.Self().AreaName == goal {
					runner.Stand()
					continue
				}
				running++
				runner.Steer(func(motion.State) motion.Input { return slant(sign) })
			}
			return driver.Unless(running == 0, "%d runners have not reached %s in crossing %d", running, goal, crossing+1)
		})
	}
	finished := 0
	for _, runner := range runners {
		runner.Steer(zigzag(6, func() { finished++ }))
	}
	w.until("the zigzag has ended", func() bool { return finished == runnerCount })

	for _, runner := range runners {
		for _, v := range []*witness{west, east} {
			v.AwaitSight(runner)
			v.wantUnbroken(t, runner.EntityID)
		}
		if got := runner.Stats().Handoffs; got != crossingsEach {
			t.Errorf("a runner had %d handoffs, want one for each of %d crossings and none for the zigzag", got, crossingsEach)
		}
	}
	for _, v := range []*witness{west, east} {
		if got := len(v.Entities()); got != runnerCount+2 {
			t.Errorf("a watcher holds %d entities, want %d", got, runnerCount+2)
		}
	}
	w.Audit(runnerCount + 2)
}

func TestAFullAreaHoldsAPlayerAtTheMarginUntilItHasRoom(t *testing.T) {
	t.Parallel()
	w := start(t, valley(fixture.Seats{World: 10, Forest: 5, Town: 1, Hills: 5}))
	resident := w.Join("Resident")
	resident.TransferTo("town")
	var why *client.Error
	ada := w.JoinWith(client.Options{Name: "Ada", On: client.Handlers{Held: func(reason *client.Error) { why = cmp.Or(why, reason) }}})

	ada.HeadFor(motion.Vec{X: 12})
	w.until("Ada is held", func() bool { return why != nil })
	if why.Code != refusal.AreaFull || !strings.Contains(why.Message, "town") {
		t.Fatalf("held with %q: %s", why.Code, why.Message)
	}
	w.Await(func() error {
		failed, x := w.Counter("migrations_failed"), ada.Position().X
		return driver.Unless(failed >= 2 && math.Abs(x-area.Margin) < 0.01, "%d failures are counted, and Ada is at x = %v", failed, x)
	})
	ada.AwaitArea("forest")
	fixture.Earn(ada, 3, 3)
	_, err := w.Console.Transfer(w.Context(), "Ada", "town")
	driver.WantRefusal(t, err, refusal.AreaFull)
	w.Await(func() error {
		return driver.Unless(w.Counter("transfers_failed") == 1, "the failed transfer is not counted once")
	})

	resident.LogOut()
	ada.WalkTo(motion.Vec{X: 12})
	ada.AwaitArea("town")
	fixture.Earn(ada, 1, 4)
	w.Audit(2)
}
