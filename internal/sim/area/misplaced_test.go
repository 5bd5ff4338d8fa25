package area_test

import (
	"testing"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/sim/area"
)

func TestTeleportedThingStaysPutWhileItsNewAreaRefuses(t *testing.T) {
	const crate, x = 100, borderX + 20
	r := newRig(t, 0)
	err := r.Step(area.Do(crate, func(turn *entity.Turn) error {
		turn.Edit(entity.ChangedMotion | entity.ChangedDurable).Motion.Position.X = x
		return nil
	}))
	if err != nil {
		t.Fatal(err)
	}
	tries := 0
	for range 120 {
		for _, move := range r.Ready(area.WantEffects).Moves {
			r.Step(area.MoveDone(move, refusal.New(refusal.AreaOffline, "east does not answer")))
			tries++
		}
		r.step()
	}
	if got := r.Resident(crate).Motion.Position.X; got != x || tries < 2 {
		t.Fatalf("the crate is at x = %g after %d tries, want %d and repeated tries", got, tries, x)
	}
}
