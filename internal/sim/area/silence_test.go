package area_test

import (
	"testing"

	"github.com/areamesh/areamesh/internal/sim/area"
)

const graceTicks = 30 * 60

func (r *rig) silentFor(ticks int) (reports int) {
	for range ticks {
		r.Step(area.Tick(r.Now() + 1))
		if !r.stalled {
			r.write()
		}
		reports += len(r.Ready(area.WantEffects).Silent)
	}
	return reports
}

func TestSilentPlayerIsReportedAfterTheGrace(t *testing.T) {
	r := newRig(t, 0)
	if early, late := r.silentFor(graceTicks-1), r.silentFor(30); early != 0 || late != 1 {
		t.Fatalf("%d reports within the grace and %d just after, want 0 and 1", early, late)
	}
}

func TestHostThatCouldNotHearReportsNobody(t *testing.T) {
	t.Run("suspended", func(t *testing.T) {
		r := newRig(t, 0)
		r.Step(area.Tick(r.Now() + 2*graceTicks))
		if reports := r.silentFor(60); reports != 0 {
			t.Fatalf("%d reports", reports)
		}
	})
	t.Run("cut off or replaced", func(t *testing.T) {
		r := newRig(t, 0)
		r.stalled = true
		reports := r.silentFor(graceTicks + 30)
		if r.Ready(area.WantEntry).Entry == nil {
			t.Fatal("the area did not try its journal")
		}
		reports += r.silentFor(300)
		r.Step(area.Appended())
		r.stalled = false
		reports += r.silentFor(300)
		if reports != 0 {
			t.Fatalf("%d reports", reports)
		}
	})
}
