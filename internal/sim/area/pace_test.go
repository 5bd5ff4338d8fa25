package area_test

import (
	"testing"

	"github.com/areamesh/areamesh/internal/base/pace"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/saved"
	"github.com/areamesh/areamesh/internal/sim/area"
)

func TestWorkThatGrowsWithAnAreaCanBePausedThroughout(t *testing.T) {
	const crates = 2000
	var seeded []*entity.Entity
	for id := range uint64(crates) {
		seeded = append(seeded, &entity.Entity{ID: 100 + id, Type: "crate"})
	}
	config, points := newConfig(1), 0
	config.Pace = &pace.Pace{Look: func() { points++ }}
	loaded, err := area.Load(config, [][]byte{saved.Genesis(seeded)}, 1000)
	if err != nil || points > 0 {
		t.Fatalf("loading, which is not for the host's loop, passed %d points: %v", points, err)
	}
	var a *area.Area
	for _, step := range []struct {
		name string
		// walks is how often it goes through all the entities.
		walks int
		run   func()
	}{
		{"starting", 1, func() { a = loaded.Start(nil) }},
		{"the first keyframes", 2, func() {
			a.Step(area.Tick(1002))
			a.Ready(area.WantFeed)
		}},
		{"new rules", 2, func() { a.Step(area.Change(newConfig(1).Setting)) }},
		{"a checkpoint", 1, func() {
			a.Step(area.Suspend())
			a.Ready(area.WantEntry)
		}},
	} {
		points = 0
		step.run()
		if points < step.walks*crates {
			t.Errorf("%s of %d entities can be paused at %d points", step.name, crates, points)
		}
	}
}
