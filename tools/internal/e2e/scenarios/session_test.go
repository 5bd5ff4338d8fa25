package scenarios

import (
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/control/migration"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/testkit/gate"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
)

func wantReplaced(t *testing.T, p *worldtest.Player) {
	t.Helper()
	worldtest.Receive(t, "the older session to end", p.Done())
	wantRefusal(t, p.Err(), refusal.Replaced)
}

func TestASecondLoginAtRestReplacesTheFirstAndKeepsTheEntity(t *testing.T) {
	t.Parallel()
	w := worldtest.Start(t, valley(roomy))
	watcher, first := newWitness(w, "Watcher"), w.Join("Ada")
	at := first.WalkTo(motion.Vec{X: 6, Z: 1})
	earn(t, first, 5, 5)
	watcher.follow(first)

	second := w.Join("Ada")
	wantReplaced(t, first)
	wantSame(t, first, second)
	if second.Position() != at {
		t.Errorf("Ada was at %v and is at %v", at, second.Position())
	}
	earn(t, second, 1, 6)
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
			w := worldtest.Start(t, gatedValley())
			for _, step := range gate.Steps {
				logInAgainDuring(t, w, cause, step)
			}
			w.Audit(len(gate.Steps))
		})
	}
}

func logInAgainDuring(t *testing.T, w *worldtest.World, cause string, step gate.Step) {
	first := w.Join(string(step))
	earn(t, first, 5, 5)
	held := w.Hold(first.EntityID, cause, step)
	reached := first.Position()
	if cause == migration.CauseLogout {
		first.Close()
		w.AwaitGate(held)
	} else {
		first.HeadFor(motion.Vec{X: 6})
		w.AwaitGate(held)
		reached = first.Position()
	}

	joins, err := w.Console.Conn.SubscribeSync(bus.Subjects(w.Name).Join())
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = joins.Unsubscribe() }()
	connected := connectInBackground(w, client.Options{Name: string(step)})
	if _, err := joins.NextMsg(time.Minute); err != nil {
		t.Fatalf("the second login never asked for its entity: %v", err)
	}
	if cause != migration.CauseLogout {
		wantReplaced(t, first)
	}
	held.Open()

	result := worldtest.Receive(t, "the second login", connected)
	if result.err != nil {
		t.Fatalf("the login while the migration was %s: %v", step, result.err)
	}
	second := result.player
	wantSame(t, first, second)
	if second.Position().X < reached.X {
		t.Errorf("held when %s, the player had reached %v and is back at %v", step, reached, second.Position())
	}
	earn(t, second, 1, 6)
	second.WalkTo(motion.Vec{X: 6, Z: 1})
	second.AwaitArea("town")
}

func TestLogoutAndLoginReturnToTheSamePlace(t *testing.T) {
	t.Parallel()
	w := worldtest.Start(t, valley(roomy))
	ada := w.Join("Ada")
	wantNearest(t, w, ada, "forest", motion.Vec{X: -2})
	// The last two are in the margin, and a hand's breadth inside the border.
	for i, place := range []motion.Vec{{X: 7, Z: 3}, {X: -2, Z: 3}, {X: -0.3, Z: 3}} {
		left := ada.WalkTo(place)
		earn(t, ada, 1, i+1)
		ada.LogOut()
		again := w.Join("Ada")
		wantSame(t, ada, again)
		ada = again
		if ada.Position() != left {
			t.Errorf("Ada left at %v and returned at %v", left, ada.Position())
		}
	}
	w.Audit(1)
}

func TestALoginWhoseAreaIsFullGoesToTheNearestWithRoom(t *testing.T) {
	t.Parallel()
	w := worldtest.Start(t, valley(seats{world: 10, forest: 1, town: 1, hills: 1}))
	ada := w.Join("Ada")
	ada.WalkTo(motion.Vec{X: -5, Z: 4})
	ada.LogOut()
	w.Join("Bob").AwaitArea("forest")

	again := w.Join("Ada")
	wantSame(t, ada, again)
	wantNearest(t, w, again, "town", motion.Vec{Z: 4})
	cy := w.Join("Cy")
	wantNearest(t, w, cy, "hills", motion.Vec{X: -2, Z: 50})

	_, err := w.Connect(client.Options{Name: "Di"})
	wantRefusal(t, err, refusal.AreaFull)
	cy.LogOut()
	w.Join("Di").AwaitArea("hills")
	w.Audit(4)
}
