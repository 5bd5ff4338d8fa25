package scenarios

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/testkit/simulator"
	"github.com/areamesh/areamesh/tools/internal/e2e/driver"
	"github.com/areamesh/areamesh/tools/internal/e2e/fixture"
	"github.com/areamesh/areamesh/tools/internal/ops/audit"
	"github.com/areamesh/areamesh/tools/internal/ops/entities"
)

type ledgerWorld struct {
	*world
	entities.Finder
	ada *driver.Player
}

func startLedgers(t *testing.T, idle time.Duration) ledgerWorld {
	w := start(t, setup{Game: fixture.LedgerGame(), File: fixture.PurseFile, Configure: func(c *simulator.Configs) { c.SceneRoom.KeyedIdle = idle }})
	return ledgerWorld{w, entities.Finder{Console: w.Console, Store: w.Store}, w.Join("Ada")}
}

func (w ledgerWorld) post(key string, amount int) {
	w.T.Helper()
	w.ada.MustCall("post", fixture.Posting{Key: key, Amount: amount})
}

func (w ledgerWorld) awaitAllResting() {
	w.T.Helper()
	w.Await(func() error {
		found := w.AwaitRest().Keyed
		return driver.Unless(found.Awake == 0, "the audit gives %+v", found)
	})
}

// show gives a ledger's state and total, or the code of the refusal.
func (w ledgerWorld) show(key string) string {
	w.T.Helper()
	found, err := w.ByAddress(w.Context(), &pb.Address{Type: fixture.LedgerType, Key: key})
	if err != nil {
		return refusal.Code(err)
	}
	if again, err := w.ByID(w.Context(), found.Id); err != nil || again.Key != key || again.State != found.State {
		w.T.Errorf("by its id, %v is %v, %v", found, again, err)
	}
	for _, trait := range found.Traits {
		if trait.Name == "total" {
			return fmt.Sprintf("%s %s", found.State, trait.Value)
		}
	}
	return "no total"
}

// list gives the states on each page, by key.
func (w ledgerWorld) list(limit int, between func()) map[string][]entities.State {
	w.T.Helper()
	listed := map[string][]entities.State{}
	for after := ""; ; between() {
		page, err := w.List(w.Context(), fixture.LedgerType, after, limit)
		driver.Check(w.T, err)
		driver.Check(w.T, driver.Unless(len(page.Entities) <= limit, "a page has %d entities", len(page.Entities)))
		for _, e := range page.Entities {
			listed[e.Key] = append(listed[e.Key], e.State)
		}
		if page.Next == "" {
			return listed
		}
		after = page.Next
	}
}

func TestKeyedEntitiesAreShownAndListedWithoutBeingTouched(t *testing.T) {
	t.Parallel()
	w := startLedgers(t, 5*time.Second)
	const odd = "a/b. *>\n🌲"
	for _, key := range []string{"resting", "woken", "emptied", odd} {
		w.post(key, 3)
	}
	w.awaitAllResting()
	w.post("woken", 1)
	w.post("emptied", -3)
	w.post("new", 7)
	driver.WantRefusal(t, w.ada.Call(w.Context(), "post", fixture.Posting{Key: "refused"}, nil), "nothing")

	before, err := w.world.Store.Shelf.Page(w.Context(), "", 0)
	driver.Check(t, err)
	for key, want := range map[string]string{
		"resting": "resting 3", odd: "resting 3", "woken": "awake 4", "new": "awake 7",
		"emptied": refusal.NotFound, "refused": refusal.NotFound, "never": refusal.NotFound, "": refusal.Invalid,
	} {
		if got := w.show(key); got != want {
			t.Errorf("%q is shown as %s, want %s", key, got, want)
		}
	}
	want := map[string][]entities.State{"resting": {entities.Resting}, odd: {entities.Resting}, "woken": {entities.Awake}, "new": {entities.Awake}}
	for _, limit := range []int{1, 3, 100} {
		if got := w.list(limit, func() {}); !maps.EqualFunc(got, want, slices.Equal) {
			t.Errorf("pages of %d list %v", limit, got)
		}
	}
	if written, err := w.world.Store.Shelf.Page(w.Context(), "", before[len(before)-1].Sequence); err != nil || len(written) > 0 {
		t.Errorf("looking wrote %v, %v", written, err)
	}

	if _, err := w.List(w.Context(), "purse", "", 1); !errors.Is(err, entities.ErrNotKeyed) {
		t.Errorf("listing a type that is not keyed gives %v", err)
	}
	for _, cursor := range []string{"x", "s", "s0", "s-1", "k!", "k_w"} {
		if _, err := w.List(w.Context(), fixture.LedgerType, cursor, 1); !errors.Is(err, entities.ErrBadCursor) {
			t.Errorf("the cursor %q gives %v", cursor, err)
		}
	}
	w.awaitAllResting()
	w.Await(func() error {
		got := fmt.Sprint(w.Counter("calls_answered"), w.Counter("calls_refused"))
		return driver.Unless(got == "7 1" && w.Counter("wakes") >= 2 && w.Counter("rests") >= 6, "the calls are counted as %s", got)
	})
}

func TestAListMissesNoEntityThatWakesOrRestsBetweenItsPages(t *testing.T) {
	t.Parallel()
	const ledgers = 30
	w := startLedgers(t, time.Second)
	for i := range ledgers {
		w.post(fmt.Sprint(i), 1)
		if i == ledgers/2 {
			w.awaitAllResting()
		}
	}
	used := 0
	listed := w.list(4, func() {
		used += 7
		w.post(fmt.Sprint(used%ledgers), 1)
		driver.Check(t, task.Sleep(w.Context(), 400*time.Millisecond))
	})
	if len(listed) != ledgers {
		t.Errorf("the list has %v", listed)
	}
}

func TestAnEntityIsShownByItsIDInAnAreaAndInTheVault(t *testing.T) {
	t.Parallel()
	w := startLedgers(t, 0)
	want := func(state entities.State, holder string) {
		t.Helper()
		w.Await(func() error {
			found, err := w.ByID(w.Context(), w.ada.EntityID)
			named, namedErr := w.ByAddress(w.Context(), &pb.Address{Type: "player", Key: w.ada.ID})
			same := named.State == state && named.Holder == holder && named.GetId() == found.GetId()
			return errors.Join(err, namedErr, driver.Unless(found.State == state && found.Holder == holder && same, "Ada is %v and %v", found, named))
		})
	}
	want(entities.InArea, w.Area("forest").Id)
	w.ada.LogOut()
	want(entities.InVault, w.ada.ID)
	for _, id := range []uint64{1 << 40, 1<<52 | 1<<40} {
		_, err := w.ByID(w.Context(), id)
		driver.WantRefusal(t, err, refusal.NotFound)
	}
}

func TestAnEntityOfAStowedRoomIsShownAndAuditedWithoutOpeningIt(t *testing.T) {
	t.Parallel()
	w := start(t, village())
	room, chest := w.furnish(w.Join("Ada"), ownHouse, 5)
	before := w.sim.Map(room).Areas[0]
	found, err := entities.Finder{Console: w.Console, Store: w.Store}.ByID(w.Context(), uint64(chest))
	driver.Check(t, err)
	counted := w.AwaitRest().Entities
	if after := w.sim.Map(room).Areas[0]; found.State != entities.Stowed || len(found.Traits) == 0 || after.Epoch != before.Epoch {
		t.Errorf("the chest is %v, and its area went from %v to %v", found, before, after)
	}
	driver.Check(t, w.Store.Journal.Purge(w.Context(), before.Id, 0))
	if damaged, err := audit.Run(w.Context(), w.Store); err != nil || len(damaged.MissingJournals) != 1 || damaged.Entities >= counted {
		t.Errorf("without the room's journal the audit gives %+v, %v", damaged, err)
	}
}

func TestAuditsPassWhileLedgersWakeAndRestAndAHostDies(t *testing.T) {
	t.Parallel()
	w := startLedgers(t, 100*time.Millisecond)
	ledgers, err := fixture.ReachLedgers(w.Context(), w.sim.Operator.Bus, w.world.Console.World, w.world.Store)
	driver.Check(t, err)
	stopped := false
	shifting := w.inBackground(func() error {
		for i := 0; !stopped; i++ {
			// Each ledger is emptied again by the next shift. Some fail while the host is dead.
			_ = ledgers.Shift(w.Context(), fmt.Sprint(i%40), fmt.Sprint((i+1)%40), 1+i/7%2)
			if err := task.Sleep(w.Context(), 10*time.Millisecond); err != nil {
				return err
			}
		}
		return nil
	})
	mixed := 0
	for round := range 30 {
		if round == 15 {
			w.sim.Processes(simulator.Host)[0].Kill()
		}
		found, err := audit.Run(w.Context(), w.world.Store)
		driver.Check(t, errors.Join(err, found.Err(), task.Sleep(w.Context(), 70*time.Millisecond)))
		if found.Keyed.Awake > 0 && found.Keyed.Resting > 1 {
			mixed++
		}
	}
	stopped = true
	driver.Check(t, shifting())
	if mixed < 10 {
		t.Errorf("only %d audits met entities both awake and resting", mixed)
	}
}
