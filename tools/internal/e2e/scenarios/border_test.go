package scenarios

import (
	"fmt"
	"math"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/sim/area"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
)

// witness is a player who checks every snapshot of runners who only ever advance along z.
type witness struct {
	*worldtest.Player
	lock           sync.Mutex
	enters, leaves map[uint64]int
	tracks         map[uint64]sighting
	faults         []string
}

type sighting struct {
	motion.State
	at time.Time
}

func newWitness(w *worldtest.World, name string) *witness {
	v := &witness{enters: map[uint64]int{}, leaves: map[uint64]int{}, tracks: map[uint64]sighting{}}
	count := func(counts map[uint64]int, id uint64) {
		v.lock.Lock()
		defer v.lock.Unlock()
		counts[id]++
	}
	v.Player = w.JoinWith(client.Options{Name: name, On: client.Handlers{
		Enter:    func(id uint64, _ string) { count(v.enters, id) },
		Leave:    func(id uint64) { count(v.leaves, id) },
		Snapshot: func(client.Snapshot) { v.look() },
	}})
	return v
}

func (v *witness) follow(runner *worldtest.Player) {
	v.AwaitSight(runner)
	v.lock.Lock()
	defer v.lock.Unlock()
	seen, _ := v.Entity(runner.EntityID)
	v.tracks[runner.EntityID] = sighting{seen.Latest, time.Now()}
}

func (v *witness) look() {
	v.lock.Lock()
	defer v.lock.Unlock()
	for id, last := range v.tracks {
		seen, visible := v.Entity(id)
		now := seen.Latest
		// An area that catches up applies three inputs a tick, and snapshots can arrive in a bunch.
		farthest := 3*motion.SprintSpeed*time.Since(last.at).Seconds() + area.Margin
		if !visible || now.Teleports != last.Teleports || now.Position.Z < last.Position.Z-0.25 || now.Position.Distance(last.Position) > farthest {
			v.faults = append(v.faults, fmt.Sprintf("entity %d (visible: %t) went from %+v to %+v", id, visible, last.State, now))
		}
		if now != last.State {
			v.tracks[id] = sighting{now, time.Now()}
		}
	}
}

// wantUnbroken requires that the entity came into view once, and never left it or jumped.
func (v *witness) wantUnbroken(t *testing.T, id uint64) {
	t.Helper()
	v.lock.Lock()
	defer v.lock.Unlock()
	if v.enters[id] != 1 || v.leaves[id] != 0 {
		t.Errorf("entity %d entered the view %d times and left it %d times", id, v.enters[id], v.leaves[id])
	}
	if len(v.faults) > 0 {
		t.Fatalf("%d breaks in motion, first: %s", len(v.faults), v.faults[0])
	}
}

// slant sprints along x, east for a positive sign, and a little along z.
func slant(sign float64) motion.Input {
	return motion.Input{Forward: 1, Sprint: true, Yaw: math.Copysign(1.4, sign)}
}

// zigzag turns 2 m either side of the line, and stops after that many turns.
func zigzag(turns int, done chan<- struct{}) worldtest.Steering {
	sign := 1.0
	return func(self motion.State) motion.Input {
		if turns == 0 {
			return motion.Input{}
		}
		if self.Position.X*sign > 2 {
			sign, turns = -sign, turns-1
			if turns == 0 {
				done <- struct{}{}
			}
		}
		return slant(sign)
	}
}

func TestWatchersOnBothSidesHoldEachRunnerOnceThroughAHundredCrossings(t *testing.T) {
	t.Parallel()
	// A crossing takes over a second, so several runners share the hundred.
	const runnerCount, crossingsEach = 10, 10
	w := worldtest.Start(t, valley(roomy))
	west, east := newWitness(w, "West"), newWitness(w, "East")
	east.WalkTo(motion.Vec{X: 6})
	east.AwaitArea("town")
	var runners []*worldtest.Player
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
			return worldtest.Unless(running == 0, "%d runners have not reached %s in crossing %d", running, goal, crossing+1)
		})
	}
	done := make(chan struct{}, runnerCount)
	for _, runner := range runners {
		runner.Steer(zigzag(6, done))
	}
	for range runners {
		worldtest.Receive(t, "the zigzag to end", done)
	}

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
	w := worldtest.Start(t, valley(seats{world: 10, forest: 5, town: 1, hills: 5}))
	resident := w.Join("Resident")
	transfer(t, w, resident, "town")
	held := make(chan *client.Error, 16)
	ada := w.JoinWith(client.Options{Name: "Ada", On: client.Handlers{Held: func(why *client.Error) { held <- why }}})

	ada.HeadFor(motion.Vec{X: 12})
	why := worldtest.Receive(t, "the reason", held)
	if why.Code != refusal.AreaFull || !strings.Contains(why.Message, "town") {
		t.Fatalf("held with %q: %s", why.Code, why.Message)
	}
	w.Await(func() error {
		failed, x := w.Counter("migrations_failed"), ada.Position().X
		return worldtest.Unless(failed >= 2 && math.Abs(x-area.Margin) < 0.01, "%d failures are counted, and Ada is at x = %v", failed, x)
	})
	ada.AwaitArea("forest")
	earn(t, ada, 3, 3)
	_, err := w.Console.Transfer(t.Context(), "Ada", "town")
	wantRefusal(t, err, refusal.AreaFull)
	w.Await(func() error {
		return worldtest.Unless(w.Counter("transfers_failed") == 1, "the failed transfer is not counted once")
	})

	resident.LogOut()
	ada.WalkTo(motion.Vec{X: 12})
	ada.AwaitArea("town")
	earn(t, ada, 1, 4)
	w.Audit(2)
}
