package bots

import (
	"testing"

	"github.com/areamesh/areamesh/internal/protocol/clientcore"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
)

func TestAWitnessCatchesTheMisplacedTheMissingAndTheLingering(t *testing.T) {
	const tick, self, right, misplaced, missing, far = 9, 1, 2, 3, 4, 5
	known := newTruePlaces(far)
	for entity, x := range map[uint64]float64{self: 0, right: 10, misplaced: 20, missing: 30, far: 200} {
		known.note(tick, int(entity-1), entity, motion.Vec{X: x})
	}
	var w witness
	w.judge(&view{tick: tick, seen: map[uint64]motion.Vec{right: {X: 10.02}, misplaced: {X: 20.04}, far: {X: 99}}},
		&clientcore.Replica{Scene: &schemas.SceneChanged{ViewDistance: 100}, Welcome: &schemas.Welcome{Entity: self}}, &known)
	if want := (sight{all: 4, allRight: 1, near: 3, nearRight: 1}); w.sight != want {
		t.Errorf("got %+v, want %+v", w.sight, want)
	}
}

func TestAWitnessAllowsACrowdItsTiersAndItsLimit(t *testing.T) {
	// Others stand in a row, 10 cm apart. The one at a rank is seen that far from its place, or with -1 not at all.
	for _, test := range []struct {
		others, rank int
		wrongBy      float64
		faults       int
	}{
		{100, 99, 0.04, 1}, {100, 99, -1, 1},
		{101, 19, 0.04, 1}, {101, 20, 0.27, 0}, {101, 20, 0.29, 1}, {101, 100, -1, 1},
		{249, 248, -1, 1}, {500, 70, -1, 1}, {500, 100, -1, 0}, {500, 400, 0.29, 1},
	} {
		const tick, self = 9, 1000
		known, seen := newTruePlaces(test.others), map[uint64]motion.Vec{}
		for rank := range test.others {
			at := motion.Vec{X: float64(rank+1) / 10}
			known.note(tick, rank, uint64(rank+1), at)
			if rank == test.rank {
				at.Z = test.wrongBy
			}
			if at.Z >= 0 {
				seen[uint64(rank+1)] = at
			}
		}
		var w witness
		w.judge(&view{tick: tick, seen: seen}, &clientcore.Replica{Scene: &schemas.SceneChanged{ViewDistance: 100}, Welcome: &schemas.Welcome{Entity: self}}, &known)
		if faults := w.all - w.allRight; faults != test.faults {
			t.Errorf("%+v: the witness found %d faults", test, faults)
		}
	}
}
