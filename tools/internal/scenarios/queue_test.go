package scenarios

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/control/admission"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/protocol/loginqueue"
	"github.com/areamesh/areamesh/internal/storage/store"
	"github.com/areamesh/areamesh/internal/testkit/simulator"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/tools/internal/e2e/driver"
	"github.com/areamesh/areamesh/tools/internal/e2e/fixture"
)

// startFull returns a world with two copies of session and one seat, and the player who has it.
func startFull(t *testing.T, configure func(*simulator.Configs)) (*world, *driver.Player) {
	t.Helper()
	options := valley(fixture.Seats{World: 1, Forest: 50, Town: 50, Hills: 50})
	options.Copies = map[simulator.Service]int{simulator.Session: 2}
	options.Configure = configure
	w := start(t, options)
	return w, w.Join("Seated")
}

// waiter is a Go client that waits in the queue.
type waiter struct {
	name   string
	place  client.QueuePlace
	player *client.Client
	err    error
	giveUp context.CancelFunc
}

// queueUp returns once the client has been told its place.
func (w *world) queueUp(name string) *waiter {
	w.T.Helper()
	ctx, cancel := task.WithCancel(w.Context())
	one := &waiter{name: name, giveUp: cancel}
	options := w.Equip(client.Options{Name: name, On: client.Handlers{Queue: func(place client.QueuePlace) { one.place = place }}})
	task.Go(ctx, func() { one.player, one.err = client.Connect(ctx, options) })
	w.until(name+" has a place", func() bool { return one.place.Place > 0 })
	return one
}

// standingOf logs in once, which must be queued.
func (w *world) standingOf(name string) loginqueue.Standing {
	w.T.Helper()
	_, err := w.tryLogIn(name)
	queued, ok := errors.AsType[*loginqueue.Error](err)
	if !ok {
		w.T.Fatalf("the login of %s got %v, want a place in the queue", name, err)
	}
	return queued.Standing
}

func (w *world) storedPlaces() []store.Entry {
	w.T.Helper()
	places, err := w.Store.Players.List(w.Context(), admission.KeyPrefix+"*")
	driver.Check(w.T, err)
	return places
}

func (w *world) pass(d time.Duration) { _ = task.Sleep(w.Context(), d) }

func TestTheQueueKeepsItsOrderThroughTheDeathOfEverySession(t *testing.T) {
	t.Parallel()
	w, seated := startFull(t, nil)
	var line []*waiter
	for i := range 6 {
		line = append(line, w.queueUp(fmt.Sprint("W", i)))
		if got := line[i].place; got.Place != i+1 || !got.Full || got.Estimate != 0 {
			t.Fatalf("number %d was told %+v", i+1, got)
		}
	}
	before := w.storedPlaces()
	w.pass(5 * time.Second)
	if after := w.storedPlaces(); !slices.EqualFunc(before, after, func(a, b store.Entry) bool { return a.Revision == b.Revision }) {
		t.Error("asking again wrote to the places")
	}
	status, err := w.Console.Status(w.Context())
	if err != nil || status.Queued != 6 || status.Headroom != 0 || status.LimitedBy != admission.ByMaxPlayers {
		t.Errorf("the status is {%v}, %v", status, err)
	}

	logOut := seated.LogOut
	for turn, next := range line {
		switch sessions := w.sim.Processes(simulator.Session); turn {
		case 1:
			sessions[0].Kill()
			w.launch(simulator.Session)
		case 3:
			sessions[0].Kill()
			sessions[1].Kill()
			w.pass(10 * time.Second)
			w.launch(simulator.Session)
			w.launch(simulator.Session)
		}
		// A client whose request died with its copy is late until that has timed out.
		w.pass(10 * time.Second)
		logOut()
		// A newcomer asks far more often than those in the queue.
		for began := w.sim.Now(); next.player == nil; w.pass(20 * time.Millisecond) {
			if _, err := w.tryLogIn("Pushy"); err == nil || next.err != nil || w.sim.Now().Sub(began) > driver.Patience {
				t.Fatalf("in the turn of %s, who has %v, a newcomer got %v", next.name, next.err, err)
			}
		}
		if slices.ContainsFunc(line[turn+1:], func(later *waiter) bool { return later.player != nil }) {
			t.Fatalf("somebody got in before %s", next.name)
		}
		logOut = next.player.Close
	}
	logOut()
}

func TestAPlaceIsItsAccountsAndLapses(t *testing.T) {
	t.Parallel()
	w, seated := startFull(t, nil)
	w.standingOf("Ada")
	bo := w.queueUp("Bo")
	_, err := w.sim.Login(w.Context(), simulator.IdentityOf("Ada", "Mage"))
	if queued, _ := errors.AsType[*loginqueue.Error](err); queued == nil || queued.Place != 1 || len(w.storedPlaces()) != 2 {
		t.Fatalf("another character of the first account got %v", err)
	}

	w.until("nobody waits for Ada", func() bool { return bo.place.Place == 1 })
	w.pass(loginqueue.Patience / 2)
	if got := w.standingOf("Ada").Place; got != 1 {
		t.Errorf("Ada was late, and is number %d", got)
	}
	w.pass(loginqueue.Patience + 5*time.Second)
	if got := w.standingOf("Ada").Place; got != 2 {
		t.Errorf("Ada had stopped asking, and is number %d", got)
	}

	cy := w.queueUp("Cy")
	bo.giveUp()
	w.until("Bo has given up", func() bool { return bo.err != nil })
	if !errors.Is(bo.err, context.Canceled) || refusal.Code(bo.err) != refusal.WorldFull {
		t.Errorf("giving up gave %v", bo.err)
	}
	seated.LogOut()
	w.until("Cy is in", func() bool { return cy.player != nil })
	cy.player.Close()
}

func TestWhoNeverQueues(t *testing.T) {
	t.Parallel()
	w, seated := startFull(t, func(c *simulator.Configs) { c.Session.MaxQueue = 2 })
	ada := w.queueUp("Ada")
	seated.LogOut()
	w.until("Ada is in", func() bool { return ada.player != nil })
	troll := w.queueUp("Seated")
	bo := w.queueUp("Bo")
	defer bo.giveUp()

	again := w.logIn("Ada")
	_, err := w.sim.Resume(w.Context(), again.ResumeToken)
	driver.Check(t, err)

	_, err = w.tryLogIn("Cy")
	if _, queued := errors.AsType[*loginqueue.Error](err); queued || refusal.Code(err) != refusal.WorldFull || !strings.Contains(err.Error(), "all 2 places") {
		t.Errorf("a login to a full queue got %v", err)
	}

	_, err = w.Console.Ban(w.Context(), "Seated", 0, "")
	driver.Check(t, err)
	w.until("the banned player is told", func() bool { return troll.err != nil })
	driver.WantRefusal(t, troll.err, refusal.Banned)

	guest := simulator.IdentityOf("Guest", "")
	guest.Unproven = true
	_, err = w.sim.Login(w.Context(), guest)
	if queued, _ := errors.AsType[*loginqueue.Error](err); queued == nil || queued.Place != 2 || queued.RetrySeconds != 0 {
		t.Errorf("a new guest got %v", err)
	}
	if places := w.storedPlaces(); len(places) != 1 {
		t.Errorf("%d places are stored, want only Bo's", len(places))
	}
}

func TestALoginThatIsEnteringTakesOnlyOneSeat(t *testing.T) {
	t.Parallel()
	// At some of these gaps, Ada has a session and still has her place.
	for gap := time.Duration(0); gap < 12*time.Millisecond; gap += time.Millisecond {
		t.Run(gap.String(), func(t *testing.T) {
			w := start(t, valley(fixture.Seats{World: 2, Forest: 50, Town: 50, Hills: 50}))
			seated := []*driver.Player{w.Join("One"), w.Join("Two")}
			names := []string{"Ada", "Bo"}
			for _, name := range names {
				w.standingOf(name)
			}
			for _, player := range seated {
				player.LogOut()
			}
			w.until("both seats are free", func() bool {
				status, err := w.Console.Status(w.Context())
				return err == nil && status.Headroom == 2
			})
			driver.Check(t, driver.Together(w.Context(), len(names), func(i int) error {
				w.pass(time.Duration(i) * gap)
				_, err := w.tryLogIn(names[i])
				return err
			}))
		})
	}
}

func TestABurstOfLoginsIsPacedAndNotRefused(t *testing.T) {
	t.Parallel()
	const logins = 400
	options := valley(fixture.Seats{World: 1000, Forest: 1000, Town: 1000, Hills: 1000})
	options.Copies = map[simulator.Service]int{simulator.Session: 2}
	w := start(t, options)
	began := w.sim.Now()
	var atOnce int
	// None of them connects, so the gateway has no measure of them, and must count their tokens.
	driver.Check(t, driver.Together(w.Context(), logins, func(i int) error {
		ask := func(string) error {
			_, err := w.tryLogIn(fmt.Sprint("P", i))
			return err
		}
		err := loginqueue.Wait(w.Context(), ask, func(queued *loginqueue.Error) bool { return queued.Reason == loginqueue.Busy })
		if w.sim.Now().Sub(began) < time.Second {
			atOnce++
		}
		return err
	}))
	if took := w.sim.Now().Sub(began); atOnce != 256 || took > 5*time.Second {
		t.Errorf("%d got in at once, and all within %s", atOnce, took)
	}
	if places := w.storedPlaces(); len(places) != 0 {
		t.Errorf("%d places are left", len(places))
	}
}
