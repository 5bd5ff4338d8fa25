package scenarios

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/control/migration"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/testkit/gate"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
)

func onCable(name string, cable *worldtest.Cable) client.Options {
	return client.Options{Name: name, Dial: cable.Dial, Reconnect: client.Reconnect{Off: true}}
}

// awaitEmpty waits until only the room's scene entity is left.
func awaitEmpty(w *worldtest.World) {
	w.Await(func() error {
		held := w.Area("forest").Entities + w.Area("town").Entities + w.Area("hills").Entities
		players := w.Players()
		return worldtest.Unless(held == 1 && len(players) == 0, "the areas hold %d entities, and the console lists %v", held, players)
	})
}

func TestAClientThatVanishesAtAnyStepOfAMigrationEndsInTheVault(t *testing.T) {
	t.Parallel()
	// Each function starts a migration of its cause for a player on the cable.
	for cause, begin := range map[string]func(*worldtest.World, *worldtest.Player, client.Options){
		migration.CauseBorder: func(_ *worldtest.World, p *worldtest.Player, _ client.Options) { p.HeadFor(motion.Vec{X: 6}) },
		migration.CauseLogout: func(_ *worldtest.World, p *worldtest.Player, _ client.Options) { p.Close() },
		migration.CauseLogin: func(w *worldtest.World, p *worldtest.Player, options client.Options) {
			p.LogOut()
			connectInBackground(w, options)
		},
	} {
		t.Run(cause, func(t *testing.T) {
			t.Parallel()
			options := gatedValley()
			options.Grace = 3 * time.Second
			w := worldtest.Start(t, options)
			vanished := map[string]*worldtest.Player{}
			for _, step := range gate.Steps {
				var cable worldtest.Cable
				name := string(step)
				p := w.JoinWith(onCable(name, &cable))
				earn(t, p, 5, 5)
				held := w.Hold(p.EntityID, cause, step)
				begin(w, p, onCable(name, &cable))
				w.AwaitGate(held)
				cable.Cut()
				p.Close()
				held.Open()
				vanished[name] = p
			}
			awaitEmpty(w)
			w.Audit(len(vanished))
			for name, p := range vanished {
				again := w.Join(name)
				wantSame(t, p, again)
				earn(t, again, 1, 6)
			}
			w.Audit(len(vanished))
		})
	}
}

func TestWithinTheGraceAClientResumesAndWatchersSeeNoLeave(t *testing.T) {
	t.Parallel()
	w := worldtest.Start(t, valley(roomy))
	watcher := newWitness(w, "Watcher")
	var cable worldtest.Cable
	var breaks atomic.Int32
	ada := w.JoinWith(client.Options{Name: "Ada", Dial: cable.Dial, On: client.Handlers{State: func(state client.State, _ error) {
		if state == client.Reconnecting {
			breaks.Add(1)
			cable.Mend()
		}
	}}})
	left := ada.WalkTo(motion.Vec{X: 6})
	watcher.follow(ada)
	earn(t, ada, 1, 1)

	cable.Cut()
	earn(t, ada, 1, 2)
	w.Await(func() error { return worldtest.Unless(ada.Self().State == client.Connected, "Ada has not resumed") })
	if self := ada.Self(); breaks.Load() == 0 || self.Entity != ada.EntityID || self.Confirmed.Position != left {
		t.Fatalf("after %d breaks Ada is %+v, want entity %d at %v", breaks.Load(), self, ada.EntityID, left)
	}
	watcher.wantUnbroken(t, ada.EntityID)
}

func TestAfterTheGraceThePlayerLeavesAndThePlaceIsFree(t *testing.T) {
	t.Parallel()
	options := valley(seats{world: 2, forest: 5, town: 5, hills: 5})
	// Longer than the gateway takes to notice the silence, so that the wait below is the grace's.
	options.Grace = 6 * time.Second
	w := worldtest.Start(t, options)
	watcher := w.Join("Watcher")
	var cable worldtest.Cable
	ada := w.JoinWith(onCable("Ada", &cable))
	watcher.AwaitSight(ada)

	cable.Cut()
	cutAt := time.Now()
	w.Await(func() error {
		_, visible := watcher.Entity(ada.EntityID)
		return worldtest.Unless(!visible, "Ada is still in view")
	})
	if waited := time.Since(cutAt); waited < options.Grace {
		t.Fatalf("Ada left after %v, within the grace of %v", waited, options.Grace)
	}
	var idle answer
	w.Await(func() error {
		idle = post(t, w, "login", `{"name": "Idle"}`)
		return worldtest.Unless(idle.Error == "", "Ada's place is not free: %s", idle.Message)
	})

	// A login that never connects keeps its place for no longer.
	w.Await(func() error {
		_, err := w.Connect(client.Options{Name: "Ada"})
		return err
	})
	if got := resume(t, w, idle); got.Error != refusal.SessionExpired {
		t.Fatalf("resuming after the grace gave %+v", got)
	}
	earn(t, watcher, 1, 1)
	w.Audit(2)
}
