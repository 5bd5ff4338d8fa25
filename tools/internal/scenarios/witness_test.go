package scenarios

import (
	"fmt"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/sim/area"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/tools/internal/e2e/driver"
)

// witness is a player who checks every snapshot of runners who only ever advance along z.
type witness struct {
	*driver.Player
	world          *world
	enters, leaves map[uint64]int
	tracks         map[uint64]sighting
	faults         []string
}

type sighting struct {
	motion.State
	at time.Time
}

func newWitness(w *world, name string) *witness {
	v := &witness{world: w, enters: map[uint64]int{}, leaves: map[uint64]int{}, tracks: map[uint64]sighting{}}
	v.Player = w.JoinWith(client.Options{Name: name, On: client.Handlers{
		Enter:    func(id uint64, _ string) { v.enters[id]++ },
		Leave:    func(id uint64) { v.leaves[id]++ },
		Snapshot: func(client.Snapshot) { v.look() },
	}})
	return v
}

func (v *witness) follow(runner *driver.Player) {
	v.AwaitSight(runner)
	seen, _ := v.Entity(runner.EntityID)
	v.tracks[runner.EntityID] = sighting{seen.Latest, v.world.sim.Now()}
}

func (v *witness) look() {
	for id, last := range v.tracks {
		seen, visible := v.Entity(id)
		now := seen.Latest
		// An area that catches up applies three inputs a tick.
		farthest := 3*motion.SprintSpeed*v.world.sim.Now().Sub(last.at).Seconds() + area.Margin
		if !visible || now.Teleports != last.Teleports || now.Position.Z < last.Position.Z-0.25 || now.Position.Distance(last.Position) > farthest {
			v.faults = append(v.faults, fmt.Sprintf("entity %d (visible: %t) went from %+v to %+v", id, visible, last.State, now))
		}
		if now != last.State {
			v.tracks[id] = sighting{now, v.world.sim.Now()}
		}
	}
}

// wantUnbroken requires that the entity came into view once, and never left it or jumped.
func (v *witness) wantUnbroken(t *testing.T, id uint64) {
	t.Helper()
	if v.enters[id] != 1 || v.leaves[id] != 0 {
		t.Errorf("entity %d entered the view %d times and left it %d times", id, v.enters[id], v.leaves[id])
	}
	if len(v.faults) > 0 {
		t.Fatalf("%d breaks in motion, first: %s", len(v.faults), v.faults[0])
	}
}
