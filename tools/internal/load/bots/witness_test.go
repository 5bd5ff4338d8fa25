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
