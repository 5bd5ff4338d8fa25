package scenarios

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/storage/shelf"
	"github.com/areamesh/areamesh/internal/storage/store"
	"github.com/areamesh/areamesh/internal/testkit/simulator"
	"github.com/areamesh/areamesh/internal/testkit/testload"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/tools/internal/e2e/driver"
	"github.com/areamesh/areamesh/tools/internal/e2e/fixture"
	"github.com/areamesh/areamesh/tools/internal/ops/audit"
)

// diaries is the valley under a game in which a player writes a text on themselves, on a pet and on their account.
// A gift costs a coin, which comes back with it. Whatever is erased tells the witness, who counts that.
func diaries() setup {
	g := game.New()
	diary, coins, mourned := game.NewTrait(g, "diary", ""), game.NewTrait(g, "coins", 0), game.NewTrait(g, "mourned", 0)
	witness := g.Player().Key(simulator.IdentityOf("Witness", "").Player)
	obituary := game.NewMessage[bool](g, "obituary").On(g.Player(), func(c *game.Context, _ game.Sender, _ bool) error {
		mourned.Set(c, mourned.Get(c)+1)
		return nil
	})
	tell := func(c *game.Context) { obituary.SendTo(c, witness, true) }
	note := game.NewMessage[string](g, "note").On(g.Account().With(diary).OnRemove(tell), func(c *game.Context, _ game.Sender, text string) error {
		diary.Set(c, text)
		return nil
	})
	pet := g.Type("pet", diary).OnRemove(tell).OnSpawn(func(c *game.Context) { c.AttachTo(c.Origin(), motion.Vec{Y: 1}) })
	g.Player().With(diary, coins, mourned).OnRemove(tell)
	game.OnRequest(g, "write", func(c *game.Context, text string) (bool, error) {
		diary.Set(c, text)
		c.Spawn(pet, c.Position(), diary.Is(text))
		return true, nil
	})
	game.OnRequest(g, "note", func(c *game.Context, text string) (bool, error) {
		note.SendTo(c, c.Account(), text)
		return true, nil
	})
	gift := game.NewMessage[int](g, "gift").On(g.Player(), func(*game.Context, game.Sender, int) error { return nil })
	gift.OnReturn(g.Player(), func(c *game.Context, _ game.Sender, amount int) { coins.Set(c, coins.Get(c)+amount) })
	game.OnRequest(g, "give", func(c *game.Context, to game.ID) (bool, error) {
		coins.Set(c, coins.Get(c)-1)
		gift.SendDurable(c, to, 1)
		return true, nil
	})
	return setup{Game: g, File: fixture.Valley(fixture.Roomy)}
}

// life is an account with two characters, of which the mage is logged out with a gift waiting.
type life struct {
	*world
	ada, mage, witness *driver.Player
}

var secrets = []string{"mage's secret", "Ada's secret", "account's secret", "Ada Lovelace", "Magician"}

func startLife(t *testing.T) life {
	l := life{world: start(t, diaries())}
	l.witness = l.Join("Witness")
	l.mage = l.JoinWith(client.Options{Name: "Ada Lovelace", Character: "Magician"})
	l.mage.MustCall("write", secrets[0])
	l.mage.TransferTo("hills")
	l.mage.LogOut()
	l.ada = l.Join("Ada Lovelace")
	l.ada.MustCall("write", secrets[1])
	l.ada.MustCall("note", secrets[2])
	l.ada.TransferTo("town")
	l.witness.MustCall("give", game.ID(l.mage.EntityID))
	l.Await(func() error {
		export, err := l.Console.Export(l.Context(), l.mage.ID)
		return driver.Unless(len(export.Mail) == 1 && len(export.Carried) == 1, "the export is %v, %v", export, err)
	})
	return l
}

// wantErased requires that nothing is left, that the gift has come back, and that each hook has run once.
func (l life) wantErased() {
	l.T.Helper()
	l.Await(func() error { return driver.NoTrace(l.Context(), l.sim.Storage.Direct, secrets...) })
	l.Await(func() error {
		entries, err := l.sim.Storage.Direct.Players.List(l.Context(), "")
		for _, entry := range entries {
			for _, id := range []string{l.ada.ID, l.mage.ID, accountOf("Ada Lovelace")} {
				if strings.Contains(entry.Key+string(entry.Value), id) {
					return fmt.Errorf("the key %s is left", entry.Key)
				}
			}
		}
		return err
	})
	l.witness.AwaitTrait(l.witness.EntityID, "coins", "0")
	l.witness.AwaitTrait(l.witness.EntityID, "mourned", "5")
	l.AwaitRest()
	if seen, _ := l.witness.Entity(l.witness.EntityID); string(seen.Traits["mourned"]) != "5" || string(seen.Traits["coins"]) != "0" {
		l.T.Errorf("in the end the witness has %s", seen.Traits)
	}
}

func TestErasingLeavesOnlyTheBan(t *testing.T) {
	t.Parallel()
	l := startLife(t)
	// The account rests, so that the shelf has it too.
	driver.Check(t, task.Sleep(l.Context(), 35*time.Second))
	for _, secret := range secrets {
		if driver.NoTrace(l.Context(), l.Store, secret) == nil {
			t.Fatalf("%q is not to be found even before the erasure", secret)
		}
	}
	export, err := l.Console.Export(l.Context(), l.ada.ID)
	if text := fmt.Sprint(export); err != nil || strings.Count(text, "s secret") != 2 {
		t.Errorf("the export of a character in an area is %s, %v", text, err)
	}
	l.ban(l.ada.ID, 0)
	erased, err := l.Console.Erase(l.Context(), "Magician")
	driver.Check(t, err)
	driver.Check(t, driver.NoTrace(l.Context(), l.sim.Storage.Direct, secrets...))
	// A repeat changes nothing, and runs no hook.
	_, err = l.Console.Erase(l.Context(), erased.Id)
	driver.Check(t, err)
	l.wantErased()
	if left := l.account(erased.Id); len(erased.Characters) != 2 || len(left.Characters) != 0 || left.Entity != nil || left.Ban == nil {
		t.Errorf("%v was erased, and %v is left", erased, left)
	}

	// Only a search can prove now that the character is gone.
	for _, host := range l.sim.Processes(simulator.Host) {
		l.launch(simulator.Host)
		l.stop(host)
	}
	l.witness.MustCall("give", game.ID(l.ada.EntityID))
	l.witness.AwaitTrait(l.witness.EntityID, "coins", "-1")
	l.witness.AwaitTrait(l.witness.EntityID, "coins", "0")

	_, err = l.tryLogIn("Ada Lovelace")
	driver.WantRefusal(t, err, refusal.Banned)
	_, err = l.Console.Unban(l.Context(), erased.Id)
	driver.Check(t, err)
	again := l.Join("Ada Lovelace")
	again.AwaitTrait(again.EntityID, "diary", `""`)
	if again.ID != l.ada.ID || again.EntityID == l.ada.EntityID || l.account("Ada Lovelace").Id != erased.Id {
		t.Errorf("the same login now has player %s and entity %d", again.ID, again.EntityID)
	}
	l.AwaitRest()
}

func TestAnErasureIsFinishedAfterACrashAtAnyStep(t *testing.T) {
	t.Parallel()
	// crashAt reports whether the erasure made that many writes, of those that count.
	crashAt := func(t *testing.T, victim simulator.Service, step int) (reached bool) {
		l := startLife(t)
		writes := 0
		stopCounting := l.sim.Storage.OnChange(func(r *simulator.Request) {
			if r.By.Service != string(victim) || r.Stream == simulator.Heartbeats {
				return
			}
			writes++
			if writes == step {
				r.By.Kill()
				l.sim.After(time.Second, func() { l.sim.Start(victim) })
			}
		})
		_, err := l.Console.Erase(l.Context(), "Magician")
		stopCounting()
		if err != nil && step == 1 && victim == simulator.Session {
			// The account has heard nothing yet, so it is for the operator to try again.
			_, err = l.Console.Erase(l.Context(), "Magician")
			driver.Check(t, err)
		}
		l.Await(func() error {
			found, err := audit.Run(l.Context(), l.Store)
			driver.Check(t, found.Err())
			return err
		})
		l.wantErased()
		return writes >= step
	}
	for victim, stride := range map[simulator.Service]int{simulator.Session: 1, simulator.Router: 2, simulator.Host: 3} {
		t.Run(string(victim), func(t *testing.T) {
			t.Parallel()
			step := 1
			for more := true; more; step += stride * 40 / testload.Crowd(40) {
				more = false
				t.Run(fmt.Sprint(step), func(t *testing.T) { more = crashAt(t, victim, step) })
			}
			if step < 8 {
				t.Errorf("only %d steps were tried", step)
			}
		})
	}
}

func TestDeletingACharacterSparesTheRest(t *testing.T) {
	t.Parallel()
	l := startLife(t)
	l.sim.Storage.StaleReads = 0.3
	driver.Check(t, l.deleteCharacter("Ada Lovelace", "Magician"))
	driver.Check(t, driver.NoTrace(l.Context(), l.sim.Storage.Direct, secrets[0], "Magician"))
	l.sim.Storage.StaleReads = 0
	l.witness.AwaitTrait(l.witness.EntityID, "coins", "0")
	l.witness.AwaitTrait(l.witness.EntityID, "mourned", "2")
	l.ada.WantPlaying(motion.Vec{X: 20})
	if info := l.account(l.ada.ID); namesIn(info) != "=Ada Lovelace" || !strings.Contains(fmt.Sprint(info.Entity), "s secret") {
		t.Errorf("the account is %v", info)
	}
	driver.WantRefusal(t, l.deleteCharacter("Ada Lovelace", "Magician"), refusal.NotFound)
	driver.Check(t, l.deleteCharacter("Ada Lovelace", ""))
	driver.WantRefusal(t, l.ada.AwaitEnd(), refusal.Erased)
	l.AwaitRest()
}

func TestDeletingACharacterIsNoWayOutOfAFight(t *testing.T) {
	t.Parallel()
	options := valley(fixture.Roomy)
	options.Game.OnLogout(func(*game.Context) time.Duration { return game.MaxLogoutDelay })
	w := start(t, options)
	ada := w.Join("Ada")
	driver.WantRefusal(t, w.deleteCharacter("Ada", ""), refusal.Unavailable)
	driver.Check(t, task.Sleep(w.Context(), game.MaxLogoutDelay/2))
	if held := w.Area("forest").Players; held != 1 || !w.account(accountOf("Ada")).Characters[0].Erasing {
		t.Fatalf("the forest has %d players", held)
	}
	driver.Check(t, task.Sleep(w.Context(), game.MaxLogoutDelay/2))
	w.Await(func() error { return driver.NoTrace(w.Context(), w.Store, ada.ID) })
}

func TestAFirstJoinThatRacesAnErasureLeavesNoCharacter(t *testing.T) {
	t.Parallel()
	for delay := range 14 {
		w := start(t, valley(fixture.Roomy))
		w.sim.Storage.Faults.Jitter = 10 * time.Millisecond
		presence := w.logIn("Ada").Presence
		erased := w.inBackground(func() error {
			_, err := w.Console.Erase(w.Context(), accountOf("Ada"))
			return err
		})
		driver.Check(t, task.Sleep(w.Context(), time.Duration(delay)*8*time.Millisecond))
		_ = w.sim.Call(w.sim.Subjects.Join(), presence, nil)
		driver.Check(t, erased())
		w.Await(func() error { return driver.NoTrace(w.Context(), w.Store, presence.Player) })
	}
}

func TestErasingTakesAPlayersKeptRoomsAndTheirVisitsToOthers(t *testing.T) {
	t.Parallel()
	w := start(t, village())
	ada, bob := w.Join("Ada Lovelace"), w.Join("Bob")
	house, _ := w.furnish(ada, ownHouse, 1)
	w.awaitStowed(house)
	hall := enter(t, bob, hallOf("bob's"))
	enter(t, ada, hallOf("bob's"))
	leave(t, bob)
	leave(t, ada)
	w.awaitStowed(hall)
	_, err := w.Console.Erase(w.Context(), ada.ID)
	driver.Check(t, err)
	driver.Check(t, driver.NoTrace(w.Context(), w.sim.Storage.Direct, "Ada Lovelace"))
	if w.sim.Map(house) != nil || w.sim.Map(hall) == nil {
		t.Errorf("the house is %v, and the hall %v", w.sim.Map(house), w.sim.Map(hall))
	}
	w.AwaitRest()
}

func TestARoomWhoseLastPurgeFailsIsStowedWithoutItsVisitors(t *testing.T) {
	t.Parallel()
	w := start(t, village())
	ada, bob := w.Join("Ada Lovelace"), w.Join("Bob")
	hall := enter(t, bob, hallOf("bob's"))
	enter(t, ada, hallOf("bob's"))
	leave(t, bob)
	leave(t, ada)
	journal, failures := w.sim.Map(hall).Areas[0].Id, 0
	w.sim.Storage.Intercept(func(r *simulator.Request, serve func()) {
		if r.Stream == simulator.Journal && r.Operation == simulator.Remove && r.Key == journal && failures == 0 {
			failures++
			r.Err = store.ErrBusy
			return
		}
		serve()
	})
	w.awaitStowed(hall)
	_, err := w.Console.Erase(w.Context(), ada.ID)
	driver.Check(t, err)
	driver.Check(t, driver.NoTrace(w.Context(), w.sim.Storage.Direct, "Ada Lovelace"))
	if failures != 1 {
		t.Error("no purge has failed")
	}
}

func TestErasingSparesAHallWhoseSceneHasLostItsOwners(t *testing.T) {
	t.Parallel()
	w := start(t, village())
	ada := w.Join("Ada")
	hall, _ := w.furnish(ada, hallOf("oaks"), 1)
	shared := strings.Replace(fixture.HouseFile, "multi_clone, kept: true", "multi_clone, kept: true, owned: false", 1)
	_, err := w.Console.Apply(w.Context(), simulator.ParseFile(shared))
	driver.Check(t, err)
	_, err = w.Console.Erase(w.Context(), ada.ID)
	driver.Check(t, err)
	kept, err := w.Console.KeptRooms(w.Context())
	if err != nil || len(kept) != 1 || kept[0].Id != hall || kept[0].Closing || kept[0].Owner != "" {
		t.Errorf("the kept rooms are %v (error: %v)", kept, err)
	}
}

func TestTheBanOfAnErasedAccountLeavesStorageWhenItEnds(t *testing.T) {
	t.Parallel()
	w := start(t, valley(fixture.Roomy))
	ada := w.Join("Ada")
	w.ban(ada.ID, 70*time.Second)
	_, err := w.Console.Erase(w.Context(), ada.ID)
	driver.Check(t, err)
	isStored := func() bool {
		m, _ := w.sim.Storage.Direct.Shelf.Get(w.Context(), shelf.Name(entity.AccountAddress(accountOf("Ada"))))
		return strings.Contains(string(m.Data), "rude")
	}
	driver.Check(t, task.Sleep(w.Context(), 65*time.Second))
	if !isStored() {
		t.Fatal("the ban is not on the shelf while it lasts")
	}
	driver.Check(t, task.Sleep(w.Context(), 40*time.Second))
	if isStored() {
		t.Error("the ban is on the shelf after its end")
	}
	w.Audit(0)
}
