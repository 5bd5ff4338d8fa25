package view_test

import (
	"fmt"
	"testing"

	"github.com/areamesh/areamesh/internal/edge/view"
	"github.com/areamesh/areamesh/internal/testkit/testload"
)

// The client would hear that such a one enters again at the switch, and leaves once more just after it.
func TestASecondViewDropsWhomAFullFirstViewHasDropped(t *testing.T) {
	t.Parallel()
	for seed := range testload.Seeds(3) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			r := newRig(t, seed, view.Settings{ViewDistance: viewDistance, ViewLimit: limit})
			for range 400 {
				r.addPlayer(r.within(15), r.roam(15))
			}
			first := r.connect(r.bodies[0])
			r.run(2)
			dropped := map[uint64]bool{}
			first.onLeave = func(e *seenEntity) { dropped[e.id] = true }
			second := r.connect(r.bodies[0])
			for range 5 {
				second.viewer.Keep(first.viewer.InView())
				r.run(0.2)
			}
			// From the handover on, the first view stays as it is.
			r.clients = []*client{second}
			second.viewer.Keep(first.viewer.InView())
			r.step()

			if len(dropped) < 5 {
				t.Fatalf("only %d have left the first view", len(dropped))
			}
			for rank, b := range second.othersByDistance() {
				switch {
				case first.sees(b) && !second.sees(b):
					t.Errorf("the one at rank %d would leave", rank)
				case dropped[b.ID] && !first.sees(b) && second.sees(b) && rank >= limit:
					t.Errorf("the one at rank %d would come back", rank)
				}
			}
		})
	}
}
