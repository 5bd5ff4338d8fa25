package scenarios

import (
	"testing"

	"github.com/areamesh/areamesh/internal/control/migration"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/testkit/gate"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/tools/internal/e2e/driver"
	"github.com/areamesh/areamesh/tools/internal/e2e/fixture"
)

func TestASecondLoginAtRestReplacesTheFirstAndKeepsTheEntity(t *testing.T) {
	t.Parallel()
	w := start(t, valley(fixture.Roomy))
	watcher, first := newWitness(w, "Watcher"), w.Join("Ada")
	at := first.WalkTo(motion.Vec{X: 6, Z: 1})
	fixture.Earn(first, 5, 5)
	watcher.follow(first)

	second := w.Join("Ada")
	first.WantReplaced()
	second.WantSameAs(first)
	if second.Position() != at {
		t.Errorf("Ada was at %v and is at %v", at, second.Position())
	}
	fixture.Earn(second, 1, 6)
	second.WalkTo(motion.Vec{X: 6, Z: 3})
	watcher.AwaitSight(second)
	watcher.wantUnbroken(t, first.EntityID)
	w.Audit(2)
}

func TestASecondLoginAtAnyStepOfAMigrationRollsNothingBack(t *testing.T) {
	t.Parallel()
	for _, cause := range []string{migration.CauseBorder, migration.CauseLogout} {
		t.Run(cause, func(t *testing.T) {
			t.Parallel()
			w := start(t, valley(fixture.Roomy))
			for _, step := range gate.Steps {
				logInAgainDuring(t, w, cause, step)
			}
			w.Audit(len(gate.Steps))
		})
	}
}

func logInAgainDuring(t *testing.T, w *world, cause string, step gate.Step) {
	first := w.Join(string(step))
	fixture.Earn(first, 5, 5)
	held := w.gates.Hold(first.EntityID, cause, step)
	reached := first.Position()
	if cause == migration.CauseLogout {
		first.Close()
		w.AwaitGate(held)
	} else {
		first.HeadFor(motion.Vec{X: 6})
		w.AwaitGate(held)
		reached = first.Position()
	}

	joins := w.overhear(w.sim.Subjects.Join())
	var second *driver.Player
	connected := w.inBackground(func() (err error) {
		second, err = w.Connect(client.Options{Name: string(step)})
		return err
	})
	w.until("the second login has asked for its entity", func() bool { return len(*joins) > 0 })
	if cause != migration.CauseLogout {
		first.WantReplaced()
	}
	held.Open()

	if err := connected(); err != nil {
		t.Fatalf("the login while the migration was %s: %v", step, err)
	}
	second.WantSameAs(first)
	if second.Position().X < reached.X {
		t.Errorf("held when %s, the player had reached %v and is back at %v", step, reached, second.Position())
	}
	fixture.Earn(second, 1, 6)
	second.WalkTo(motion.Vec{X: 6, Z: 1})
	second.AwaitArea("town")
}

func TestLogoutAndLoginReturnToTheSamePlace(t *testing.T) {
	t.Parallel()
	w := start(t, valley(fixture.Roomy))
	ada := w.Join("Ada")
	wantNearest(t, w, ada, "forest", motion.Vec{X: -2})
	// The last two are in the margin, and a hand's breadth inside the border.
	for i, place := range []motion.Vec{{X: 7, Z: 3}, {X: -2, Z: 3}, {X: -0.3, Z: 3}} {
		left := ada.WalkTo(place)
		fixture.Earn(ada, 1, i+1)
		ada.LogOut()
		again := w.Join("Ada")
		again.WantSameAs(ada)
		ada = again
		if ada.Position() != left {
			t.Errorf("Ada left at %v and returned at %v", left, ada.Position())
		}
	}
	w.Audit(1)
}

func TestALoginWhoseAreaIsFullGoesToTheNearestWithRoom(t *testing.T) {
	t.Parallel()
	w := start(t, valley(fixture.Seats{World: 10, Forest: 1, Town: 1, Hills: 1}))
	ada := w.Join("Ada")
	ada.WalkTo(motion.Vec{X: -5, Z: 4})
	ada.LogOut()
	w.Join("Bob").AwaitArea("forest")

	again := w.Join("Ada")
	again.WantSameAs(ada)
	wantNearest(t, w, again, "town", motion.Vec{Z: 4})
	cy := w.Join("Cy")
	wantNearest(t, w, cy, "hills", motion.Vec{X: -2, Z: 50})

	_, err := w.Connect(client.Options{Name: "Di"})
	driver.WantRefusal(t, err, refusal.AreaFull)
	cy.LogOut()
	w.Join("Di").AwaitArea("hills")
	w.Audit(4)
}
