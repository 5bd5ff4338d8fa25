package scenarios

import (
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/control/login"
	"github.com/areamesh/areamesh/internal/control/migration"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/testkit/gate"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/tools/internal/e2e/driver"
	"github.com/areamesh/areamesh/tools/internal/e2e/fixture"
)

func TestAClientThatVanishesAtAnyStepOfAMigrationEndsInTheVault(t *testing.T) {
	t.Parallel()
	// Each function starts a migration of its cause for a player with those options.
	for cause, begin := range map[string]func(*world, *driver.Player, client.Options){
		migration.CauseBorder: func(_ *world, p *driver.Player, _ client.Options) { p.HeadFor(motion.Vec{X: 6}) },
		migration.CauseLogout: func(_ *world, p *driver.Player, _ client.Options) { p.Close() },
		migration.CauseLogin: func(w *world, p *driver.Player, options client.Options) {
			p.LogOut()
			w.inBackground(func() error {
				_, err := w.Connect(options)
				return err
			})
		},
	} {
		t.Run(cause, func(t *testing.T) {
			t.Parallel()
			options := valley(fixture.Roomy)
			options.Grace = 3 * time.Second
			w := start(t, options)
			var vanished []*driver.Player
			for _, step := range gate.Steps {
				machine := w.sim.NewMachine()
				name := string(step)
				p := w.JoinWith(withoutResume(name, machine))
				fixture.Earn(p, 5, 5)
				held := w.gates.Hold(p.EntityID, cause, step)
				begin(w, p, withoutResume(name, machine))
				w.AwaitGate(held)
				machine.Cut()
				p.Close()
				held.Open()
				vanished = append(vanished, p)
			}
			fixture.AwaitEmptyValley(&w.Operator)
			w.Audit(len(vanished))
			for i, p := range vanished {
				again := w.Join(string(gate.Steps[i]))
				again.WantSameAs(p)
				fixture.Earn(again, 1, 6)
			}
			w.Audit(len(vanished))
		})
	}
}

func TestWithinTheGraceAClientResumesAndWatchersSeeNoLeave(t *testing.T) {
	t.Parallel()
	w := start(t, valley(fixture.Roomy))
	watcher := newWitness(w, "Watcher")
	machine := w.sim.NewMachine()
	breaks := 0
	ada := w.JoinWith(client.Options{Name: "Ada", Dial: machine.Dial, On: client.Handlers{State: func(state client.State, _ error) {
		if state == client.Reconnecting {
			breaks++
			machine.Mend()
		}
	}}})
	left := ada.WalkTo(motion.Vec{X: 6})
	watcher.follow(ada)
	fixture.Earn(ada, 1, 1)

	machine.Cut()
	fixture.Earn(ada, 1, 2)
	w.Await(func() error { return driver.Unless(ada.Self().State == client.Connected, "Ada has not resumed") })
	if self := ada.Self(); breaks != 1 || self.Entity != ada.EntityID || self.Confirmed.Position != left {
		t.Fatalf("after %d breaks Ada is %+v, want entity %d at %v", breaks, self, ada.EntityID, left)
	}
	watcher.wantUnbroken(t, ada.EntityID)
}

func TestAfterTheGraceThePlayerLeavesAndThePlaceIsFree(t *testing.T) {
	t.Parallel()
	options := valley(fixture.Seats{World: 2, Forest: 5, Town: 5, Hills: 5})
	// Longer than the gateway takes to notice the silence, so that the wait below is the grace's.
	options.Grace = 6 * time.Second
	w := start(t, options)
	watcher := w.Join("Watcher")
	machine := w.sim.NewMachine()
	ada := w.JoinWith(withoutResume("Ada", machine))
	watcher.AwaitSight(ada)

	machine.Cut()
	cutAt := w.sim.Now()
	w.Await(func() error {
		_, visible := watcher.Entity(ada.EntityID)
		return driver.Unless(!visible, "Ada is still in view")
	})
	if waited := w.sim.Now().Sub(cutAt); waited < options.Grace || waited > 2*options.Grace {
		t.Fatalf("Ada left after %v, with a grace of %v", waited, options.Grace)
	}
	var idle *login.Admission
	w.Await(func() (err error) {
		idle, err = w.tryLogIn("Idle")
		return err
	})

	// A login that never connects keeps its place for no longer.
	w.Await(func() error {
		_, err := w.Connect(client.Options{Name: "Ada"})
		return err
	})
	_, err := w.sim.Resume(w.Context(), idle.ResumeToken)
	driver.WantRefusal(t, err, refusal.SessionExpired)
	fixture.Earn(watcher, 1, 1)
	w.Audit(2)
}
