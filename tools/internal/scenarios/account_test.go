package scenarios

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/control/login"
	"github.com/areamesh/areamesh/internal/control/vault"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/testkit/simulator"
	"github.com/areamesh/areamesh/internal/testkit/testload"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/schemas"
	"github.com/areamesh/areamesh/tools/internal/e2e/driver"
	"github.com/areamesh/areamesh/tools/internal/e2e/fixture"
)

// countingLogins is the valley under a game whose accounts count their logins.
func countingLogins() setup {
	s := valley(fixture.Roomy)
	logins := game.NewTrait(s.Game, "logins", 0)
	s.Game.Account().With(logins)
	s.Game.OnLogin(func(c *game.Context, _ game.Login) error {
		logins.Set(c, logins.Get(c)+1)
		return nil
	})
	return s
}

func accountOf(name string) string { return simulator.IdentityOf(name, "").Account }

func (w *world) account(query string) *schemas.AccountInfo {
	w.T.Helper()
	info, err := w.Console.Account(w.Context(), query)
	driver.Check(w.T, err)
	return info
}

func (w *world) ban(query string, length time.Duration) {
	w.T.Helper()
	_, err := w.Console.Ban(w.Context(), query, length, "rude")
	driver.Check(w.T, err)
}

func (w *world) shardOfAccount(name string) string {
	return entity.ShardOf(w.sim.Map(entity.ShardRoom).Shards, entity.AccountAddress(accountOf(name))).Area
}

func namesIn(info *schemas.AccountInfo) string {
	var names []string
	for _, c := range info.Characters {
		names = append(names, c.Character+"="+c.Name)
	}
	return strings.Join(names, " ")
}

func TestABanDisconnectsAndHoldsForEveryCharacterUntilItEnds(t *testing.T) {
	t.Parallel()
	w := start(t, valley(fixture.Roomy))
	w.JoinWith(client.Options{Name: "Ada", Character: "Mage"}).LogOut()
	ada, bo := w.Join("Ada"), w.Join("Bo")
	began := w.sim.Uptime()
	w.ban("Mage", time.Minute)
	err := ada.AwaitEnd()
	driver.WantRefusal(t, err, refusal.Banned)
	if took := w.sim.Uptime() - began; took > time.Second/2 || !strings.Contains(err.Error(), "rude") {
		t.Errorf("after %s the client was told %q", took, err)
	}
	if players := w.Players(); len(players) != 1 || players[bo.ID] == nil {
		t.Errorf("the world holds %v", players)
	}
	wantBanned := func() {
		t.Helper()
		for _, character := range []string{"", "Mage", "New"} {
			_, err := w.Connect(client.Options{Name: "Ada", Character: character})
			driver.WantRefusal(t, err, refusal.Banned)
		}
	}
	wantBanned()
	w.sim.HostOf(w.shardOfAccount("Ada")).Kill()
	wantBanned()
	if info := w.account(ada.ID); namesIn(info) != "Mage=Mage =Ada" || info.Ban.GetReason() != "rude" || info.Id != accountOf("Ada") {
		t.Errorf("the account is %v", info)
	}
	driver.Check(t, task.Sleep(w.Context(), time.Minute))
	w.Join("Ada").WantSameAs(ada)

	waiting := w.logIn("Cy")
	w.ban(accountOf("Cy"), 0)
	_, err = w.sim.Resume(w.Context(), waiting.ResumeToken)
	driver.WantRefusal(t, err, refusal.SessionExpired)
	_, err = w.Console.Unban(w.Context(), accountOf("Cy"))
	driver.Check(t, err)
	w.Join("Cy")
}

func TestALoginThatTheAccountLetInJustBeforeABanGetsNoSession(t *testing.T) {
	t.Parallel()
	for name, loggedIn := range map[string]bool{"without a session": false, "with one": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := start(t, valley(fixture.Roomy))
			if first := w.Join("Ada"); !loggedIn {
				first.LogOut()
				// The tombstone of its session goes, so the key is as it was before any login.
				driver.Check(t, task.Sleep(w.Context(), 2*time.Minute))
			}
			var held *simulator.Delivery
			w.sim.Network.Intercept(">", func(d *simulator.Delivery) bool {
				var answer pb.HolderAnswer
				if held == nil && d.To != nil && d.To.Service == string(simulator.Session) && proto.Unmarshal(d.Data, &answer) == nil && answer.Account != nil {
					held = d
					return false
				}
				return true
			})
			loginEnded := w.inBackground(func() error {
				_, err := w.tryLogIn("Ada")
				return err
			})
			w.until("the account has agreed", func() bool { return held != nil })
			w.ban("Ada", 0)
			held.Release()
			driver.WantRefusal(t, loginEnded(), refusal.Banned)
		})
	}
}

func TestALoginWaitsThroughAFailoverAndRunsItsHookOnce(t *testing.T) {
	t.Parallel()
	w := start(t, countingLogins())
	shard := w.shardOfAccount("Ada")
	host := w.sim.HostOf(shard)
	// The host dies when it has saved the hook's work, before it can answer.
	w.sim.Storage.OnChange(func(r *simulator.Request) {
		if r.By == host && r.Key == shard && r.AppendsText(simulator.IdentityOf("Ada", "").Player) {
			host.Kill()
		}
	})
	w.logIn("Ada")
	if traits := w.account("Ada").Entity.GetTraits(); host.Running() || len(traits) != 1 || string(traits[0].Value) != "1" {
		t.Errorf("the account has %v; the host runs: %t", traits, host.Running())
	}
}

func TestAWaveOfLoginsSharesItsAppends(t *testing.T) {
	t.Parallel()
	logins := testload.Crowd(2000)
	options := valley(fixture.Seats{World: logins, Forest: 1, Town: 1, Hills: 1})
	// One gateway would let them in a few hundred at a time.
	options.Copies = map[simulator.Service]int{simulator.Gateway: 8}
	w := start(t, options)
	writes := map[simulator.Stream]int{}
	w.sim.Storage.OnChange(func(r *simulator.Request) { writes[r.Stream]++ })
	driver.Check(t, driver.Together(w.Context(), logins, func(i int) error {
		_, err := w.tryLogIn(fmt.Sprint("P", i))
		return err
	}))
	t.Log(writes)
	if writes[simulator.Shelf] != logins || writes[simulator.Journal] > logins/4 {
		t.Errorf("the logins wrote %v", writes)
	}
}

func TestAnAccountHasABoundedNumberOfCharacters(t *testing.T) {
	t.Parallel()
	w := start(t, valley(fixture.Roomy))
	logIn := func(character int) error {
		_, err := w.sim.Login(w.Context(), simulator.IdentityOf("Ada", fmt.Sprint("C", character)))
		return err
	}
	for i := range game.MaxCharacters {
		driver.Check(t, logIn(i))
	}
	driver.WantRefusal(t, logIn(game.MaxCharacters), refusal.TooManyCharacters)
	driver.Check(t, logIn(0))
	driver.Check(t, w.deleteCharacter("Ada", "C7"))
	driver.Check(t, logIn(game.MaxCharacters))
	driver.WantRefusal(t, logIn(7), refusal.TooManyCharacters)
}

func (w *world) deleteCharacter(name, character string) error {
	who := simulator.IdentityOf(name, character)
	return w.sim.DeleteCharacter(w.Context(), who.Account, who.Player)
}

func TestANameOfTwoAccountsIsRefused(t *testing.T) {
	t.Parallel()
	w := start(t, valley(fixture.Roomy))
	w.JoinWith(client.Options{Name: "Ada", Character: "Mage"}).LogOut()
	w.JoinWith(client.Options{Name: "Bo", Character: "Mage"})
	_, err := w.Console.Erase(w.Context(), "Mage")
	driver.WantRefusal(t, err, refusal.Invalid)
	for _, unknown := range []string{"Cy", accountOf("Cy"), "", "no.body >"} {
		_, err = w.Console.Ban(w.Context(), unknown, 0, "")
		driver.WantRefusal(t, err, refusal.NotFound)
	}
}

// storeAsRelease01 puts a character in the vault that no account lists. If it has joined, its entity names its account.
func (w *world) storeAsRelease01(ctx context.Context, id uint64, who login.Identity, joined bool) {
	e := entity.NewPlayer(1<<40+id, who.Player, who.Name)
	if joined {
		e.Player.Connection = &pb.Connection{Account: who.Account}
	}
	_, err := vault.Vault{Players: w.sim.Storage.Direct.Players}.Create(ctx, e, nil)
	driver.Check(w.T, err)
}

func TestTheListingOfOldCharactersOutlivesACrash(t *testing.T) {
	t.Parallel()
	const accounts, hoard = 150, 520
	w := start(t, valley(fixture.Roomy))
	ctx, players := w.Context(), w.sim.Storage.Direct.Players
	w.stop(w.sim.Processes(simulator.Session)[0])
	progress, err := players.Get(ctx, "accounts")
	driver.Check(t, errors.Join(err, players.Remove(ctx, progress.Key, progress.Revision)))
	for i := range uint64(accounts) {
		w.storeAsRelease01(ctx, 2*i, simulator.IdentityOf(fmt.Sprint("P", i), ""), true)
		w.storeAsRelease01(ctx, 2*i+1, simulator.IdentityOf(fmt.Sprint("P", i), "Mage"), i%10 != 0)
	}
	for i := range uint64(hoard) {
		w.storeAsRelease01(ctx, 2*accounts+i, simulator.IdentityOf("Hoarder", fmt.Sprint("C", i)), true)
	}
	first, notes, adopted := w.sim.Start(simulator.Session), 0, map[string]bool{}
	w.sim.Storage.OnChange(func(r *simulator.Request) {
		if r.Key != progress.Key {
			return
		}
		notes++
		if notes == 4 {
			first.Kill()
		}
	})
	w.until("the first copy has died", func() bool { return !first.Running() })
	w.sim.Network.Intercept(w.sim.Subjects.Area("*"), func(d *simulator.Delivery) bool {
		var call pb.HolderCall
		if proto.Unmarshal(d.Data, &call) == nil && call.GetInvoke().GetAccount().GetKind() == pb.AccountCall_ADOPT {
			adopted[call.GetInvoke().Account.Character.Player] = true
		}
		return true
	})
	w.launch(simulator.Session)
	w.Await(func() error {
		_, err := w.Console.Account(ctx, accountOf("P0"))
		return err
	})
	if len(adopted) != hoard+1 {
		t.Errorf("the second copy listed %d characters, want the hoard and one that never joined", len(adopted))
	}
	for i := range accounts {
		if info := w.account(accountOf(fmt.Sprint("P", i))); len(info.Characters) != 2 || !strings.Contains(namesIn(info), "Mage=Mage") {
			t.Fatalf("account %d is %v", i, info)
		}
	}
	// One with more than its list holds can still play each, and is erased whole.
	w.JoinWith(client.Options{Name: "Hoarder", Character: fmt.Sprint("C", hoard-1)})
	_, err = w.Console.Erase(ctx, accountOf("Hoarder"))
	driver.Check(t, err)
	w.Audit(2 * accounts)
}
