package scenarios

import (
	"testing"

	"github.com/areamesh/areamesh/internal/control/migration"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/testkit/gate"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/tools/internal/e2e/driver"
	"github.com/areamesh/areamesh/tools/internal/e2e/fixture"
)

// wantNearest requires that the player is inside an area, within a step of the point.
func wantNearest(t *testing.T, w *world, p *driver.Player, area string, point motion.Vec) {
	t.Helper()
	p.AwaitArea(area)
	if at := p.Position(); !geo.Box(w.Area(area).Box).Contains(at) || at.Distance(point) > 1.5 {
		t.Fatalf("the player is at %v, want inside %s by %v", at, area, point)
	}
}

func TestATransferLandsAtTheNearestPointInside(t *testing.T) {
	t.Parallel()
	w := start(t, valley(fixture.Roomy))
	ada := w.Join("Ada")
	ada.WalkTo(motion.Vec{X: -7, Z: 5})
	fixture.Earn(ada, 2, 2)
	ada.TransferTo("hills")
	wantNearest(t, w, ada, "hills", motion.Vec{X: -7, Z: 50})
	ada.TransferTo("town")
	wantNearest(t, w, ada, "town", motion.Vec{Z: 50})
	fixture.Earn(ada, 1, 3)

	_, err := w.Console.Transfer(w.Context(), "Nobody", "town")
	driver.WantRefusal(t, err, refusal.NotFound)
	_, err = w.Console.Transfer(w.Context(), "Ada", "nowhere")
	driver.WantRefusal(t, err, refusal.NotFound)
	w.Audit(1)
}

func TestASecondTransferWaitsOrIsRefusedWhileOneIsUnderWay(t *testing.T) {
	t.Parallel()
	// The forest is where the player starts: asking for that must not pass for nothing to do.
	for _, target := range []string{"hills", "forest"} {
		t.Run(target, func(t *testing.T) {
			t.Parallel()
			w := start(t, valley(fixture.Roomy))
			watcher := w.Join("Watcher")
			for _, step := range gate.Steps {
				p := w.Join(string(step))
				p.AwaitArea("forest")
				p.AwaitArea(transferDuringAnother(t, w, p, step, target))
				watcher.AwaitSight(p)
				p.TransferTo(target)
				watcher.AwaitSight(p)
			}
			w.Audit(1 + len(gate.Steps))
		})
	}
}

// transferDuringAnother returns where the two answers say that the player is.
func transferDuringAnother(t *testing.T, w *world, p *driver.Player, step gate.Step, target string) string {
	held := w.gates.Hold(p.EntityID, migration.CauseTransfer, step)
	answer := w.inBackground(func() error {
		_, err := w.Console.Transfer(w.Context(), p.ID, "town")
		return err
	})
	w.AwaitGate(held)
	if listed := w.Players()[p.ID]; step == gate.Opened && listed.GetPendingArea() != w.Area("town").Id {
		t.Errorf("the console does not show the transfer under way: %v", listed)
	}
	_, second := w.Console.Transfer(w.Context(), p.ID, target)
	held.Open()

	if err := answer(); err != nil {
		t.Fatalf("the transfer that was held when %s was overtaken: %v", step, err)
	}
	if second == nil {
		return target
	}
	driver.WantRefusal(t, second, refusal.Busy)
	return "town"
}
