package area_test

import (
	"slices"
	"testing"

	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/sim/area"
	"github.com/areamesh/areamesh/schemas"
)

func TestEachPartOfAReadyComesOnceInAnyOrder(t *testing.T) {
	for _, order := range [][]area.Parts{
		{area.All, area.All},
		{area.WantFeed, area.WantFeed, area.All},
		{area.WantEffects, area.WantEntry, area.WantUpdates, area.WantFeed},
		{area.WantEntry | area.WantEffects, area.WantFeed, area.WantUpdates, area.WantUpdates},
	} {
		r := newRig(t, 0)
		r.Step(area.Probe())
		// This is a send tick.
		r.Step(area.Tick(1002))
		var published []string
		entries := 0
		for _, parts := range order {
			ready := r.Ready(parts)
			for range ready.Frames {
				published = append(published, "frame")
			}
			if ready.Beacon != nil {
				published = append(published, "beacon")
			}
			for range ready.Updates {
				published = append(published, "update")
			}
			if ready.Entry != nil {
				entries++
			}
		}
		if !slices.Equal(published, []string{"frame", "beacon", "update"}) || entries != 1 {
			t.Errorf("asking for %v gave %q and %d entries", order, published, entries)
		}
	}
}

func TestATickOfAPlayerAtRestAllocatesNothing(t *testing.T) {
	r := newRig(t, 0)
	r.repeat(120)
	batch := &schemas.InputBatch{}
	// The runs that count fall between two beacons, which are 30 ticks apart.
	allocations := testing.AllocsPerRun(8, func() {
		for range 3 {
			r.Step(area.Inputs(batch))
			r.Step(area.Tick(r.Now() + 1))
			r.Ready(area.All)
		}
	})
	if allocations != 0 {
		t.Errorf("%v allocations for each send tick", allocations)
	}
}

func TestAnEventOfNoKnownKindIsAnError(t *testing.T) {
	r := newRig(t, 0)
	for _, kind := range []pb.TapeStep_Kind{-1, pb.TapeStep_START, 999} {
		if r.Step(area.Event{Kind: kind}) == nil {
			t.Errorf("kind %v was taken", kind)
		}
	}
}
