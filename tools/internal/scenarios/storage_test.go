package scenarios

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/storage/store"
	"github.com/areamesh/areamesh/internal/testkit/simulator"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/tools/internal/e2e/driver"
	"github.com/areamesh/areamesh/tools/internal/e2e/fixture"
)

func (w *world) wait(length time.Duration) { driver.Check(w.T, task.Sleep(w.Context(), length)) }

func (w *world) reportStorage(state store.State) {
	w.sim.Storage.Report(store.Condition{State: state, Reason: "the test says so"})
}

func (p *survivor) addCoins(n, want int) error {
	return fixture.Add(p.Context(), p.Client, "coins", n, want)
}

// wantRefusedAtOnce fails unless a request gets its refusal within a few ticks.
func (p *survivor) wantRefusedAtOnce(code string) {
	p.T.Helper()
	sent := p.world.sim.Uptime()
	driver.WantRefusal(p.T, p.Call(p.Context(), "add_coins", 100, nil), code)
	if took := p.world.sim.Uptime() - sent; took > 300*time.Millisecond {
		p.T.Errorf("the refusal took %v", took)
	}
}

func TestPlayGoesOnAfterStorageWasFull(t *testing.T) {
	t.Parallel()
	for name, fill := range map[string]func(*world){
		"nearly":           func(w *world) { w.reportStorage(store.Low) },
		"very nearly":      func(w *world) { w.reportStorage(store.Scarce) },
		"to the last byte": func(w *world) { w.reportStorage(store.Full) },
		"without warning": func(w *world) {
			w.sim.Storage.Full = true
			w.wait(1100 * time.Millisecond)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := start(t, purses())
			ada := joinSurvivor(w, "Ada")
			before := placements(w)
			for round := range 2 {
				driver.Check(t, ada.addCoins(1, round+1))
				fill(w)
				for end := w.sim.Uptime() + 15*time.Second; w.sim.Uptime() < end; {
					ada.wantRefusedAtOnce(refusal.StorageFull)
					_, err := w.tryLogIn("Bob")
					driver.WantRefusal(t, err, refusal.StorageFull)
					ada.walkNorth(5)
				}
				ada.Stand()
				status, err := w.Console.Status(w.Context())
				driver.Check(t, err)
				if status.Storage == store.Sound.String() || status.StorageReason == "" {
					t.Errorf("the console says that storage is %s: %q", status.Storage, status.StorageReason)
				}

				w.sim.Storage.Full = false
				w.reportStorage(store.Sound)
				w.wait(2 * time.Second)
				// None of the refused requests has taken effect.
				driver.Check(t, ada.addCoins(0, round+1))
				w.wait(13 * time.Second)
			}
			if after := placements(w); after != before || ada.offline > 0 {
				t.Errorf("the areas were at %s and are now at %s; Ada's was offline %d times", before, after, ada.offline)
			}
			w.Join("Bob")
			w.Audit(2)
		})
	}
}

func TestARequestUnderWayIsAnsweredOnceThereIsRoom(t *testing.T) {
	t.Parallel()
	w := start(t, purses())
	ada, bob := joinSurvivor(w, "Ada"), joinSurvivor(w, "Bob")
	var purse game.ID
	bob.WalkTo(motion.Vec{X: 20})
	bob.AwaitArea("town")
	driver.Check(t, bob.Call(w.Context(), "drop", 1, &purse))

	// Ada's request must go to another area, and Bob's is done where he is.
	w.sim.Storage.Outage(time.Hour)
	picked := w.inBackground(func() error { return ada.CallEntity(w.Context(), uint64(purse), "pick_up", struct{}{}, nil) })
	added := w.inBackground(func() error { return bob.addCoins(1, 1) })
	w.wait(time.Second)
	w.reportStorage(store.Full)
	w.sim.Storage.Outage(0)
	for range 3 {
		w.wait(200 * time.Millisecond)
		ada.wantRefusedAtOnce(refusal.StorageFull)
		bob.wantRefusedAtOnce(refusal.StorageFull)
	}
	w.reportStorage(store.Sound)
	driver.Check(t, picked())
	driver.Check(t, added())
	w.Await(func() error { return ada.addCoins(0, 1) })
	driver.Check(t, bob.addCoins(0, 1))
}

func TestALateCopyOfARefusedRequestIsNotDoneByTheNextHost(t *testing.T) {
	t.Parallel()
	w := start(t, purses())
	ada := joinSurvivor(w, "Ada")
	inputs := w.sim.Subjects.Input(w.sim.Area("forest").Id)
	sent := w.overhear(inputs)
	w.reportStorage(store.Full)
	ada.wantRefusedAtOnce(refusal.StorageFull)
	copies := slices.Clone(*sent)
	w.sim.HostOf("forest").Kill()
	w.reportStorage(store.Sound)
	ada.walkNorth(5)
	for _, batch := range copies {
		w.sim.Operator.Bus.Send(bus.Message{Subject: inputs, Data: batch})
	}
	w.wait(time.Second)
	driver.Check(t, ada.addCoins(0, 0))
}

func TestAWorldThatIsShortOfRoomStillOutlivesAHost(t *testing.T) {
	t.Parallel()
	for _, state := range []store.State{store.Low, store.Scarce} {
		w := start(t, purses())
		ada := joinSurvivor(w, "Ada")
		driver.Check(t, ada.addCoins(1, 1))
		w.reportStorage(state)
		w.sim.HostOf("forest").Kill()
		w.wait(time.Second)
		ada.walkNorth(5)
		ada.wantRefusedAtOnce(refusal.StorageFull)

		var appended int
		stopCounting := w.sim.Storage.OnChange(func(r *simulator.Request) {
			if r.Stream == simulator.Journal {
				appended++
			}
		})
		ada.walkNorth(20)
		stopCounting()
		if saves := appended > 0; saves != (state == store.Low) {
			t.Errorf("while room is %v, a walk made %d appends", state, appended)
		}
		w.reportStorage(store.Sound)
		w.Await(func() error { return ada.addCoins(0, 1) })
	}
}

func TestPlayersAreToldWhatIsWrongWithStorage(t *testing.T) {
	t.Parallel()
	w := start(t, purses())
	ada, bob := joinSurvivor(w, "Ada"), w.logIn("Bob")
	for _, c := range []struct {
		state store.State
		words string
	}{{store.Silent, "does not answer"}, {store.Alarm, "alarm"}, {store.GivenUp, "has given up"}} {
		w.reportStorage(c.state)
		_, login := w.tryLogIn("Cy")
		_, resume := w.sim.Resume(w.Context(), bob.ResumeToken)
		for _, err := range []error{login, resume} {
			if refusal.Code(err) != refusal.Unavailable || !strings.Contains(err.Error(), c.words) {
				t.Errorf("%v: got %v, want unavailable with %q", c.state, err, c.words)
			}
		}
	}
	ada.wantRefusedAtOnce(refusal.Unavailable)

	// A client gives a resume up for most codes, and must not for this.
	w.reportStorage(store.Full)
	if _, err := w.sim.Resume(w.Context(), bob.ResumeToken); refusal.Code(err) != refusal.Unavailable || !strings.Contains(err.Error(), "storage is full") {
		t.Errorf("a resume on a full disk gave %v", err)
	}
	w.reportStorage(store.Low)
	_, err := w.sim.Resume(w.Context(), bob.ResumeToken)
	driver.Check(t, err)
}

func TestAServiceThatCannotStartSaysWhatItWaitsFor(t *testing.T) {
	t.Parallel()
	w := start(t, purses())
	w.sim.Storage.Outage(time.Hour)
	for _, service := range []simulator.Service{simulator.Host, simulator.Router, simulator.Balancer, simulator.Session, simulator.SceneRoom, simulator.Gateway} {
		p := w.sim.Start(service)
		w.wait(time.Second)
		if len(p.Waits()) == 0 {
			t.Errorf("%s waits for nothing that it can name", service)
		}
	}
}
