package gametest_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/gametest"
)

func TestTheLoginHookSeesClaimsAndCanRefuseBeforeAnyCharacter(t *testing.T) {
	g := game.New()
	// The plain name is the game's own.
	g.Type("account", game.NewTrait(g, "account", 0))
	gems := game.NewTrait(g, "gems", 0)
	spawns := 0
	g.Player().OnSpawn(func(*game.Context) { spawns++ })
	g.Account().With(gems).OnSpawn(func(c *game.Context) { gems.Set(c, 3) })
	g.OnLogin(func(c *game.Context, login game.Login) error {
		if login.Claims["age"] != 20.0 {
			return game.Refuse("too_young", "come back later")
		}
		if login.New && len(c.Characters()) == 2 {
			return game.Refuse("no_slot", "%s would be a third", login.Name)
		}
		return nil
	})
	spend := game.NewCall[int, int](g, "spend").On(g.Account(), func(c *game.Context, _ game.Sender, amount int) (int, error) {
		gems.Set(c, gems.Get(c)-amount)
		return gems.Get(c), nil
	})
	game.OnRequest(g, "spend", func(c *game.Context, amount int) (int, error) { return spend.Pass(c, c.Account(), amount) })
	w := gametest.New(t, g, gametest.Options{})
	adult := map[string]any{"age": 20}

	if p, err := w.JoinAccount("ada", "Mage", nil); gametest.Code(err) != "too_young" || p.ID() != 0 || spawns != 0 {
		t.Fatalf("the login gave %v, and character %d", err, p.ID())
	}
	var left []int
	for _, name := range []string{"Mage", "Rogue", "Mage", "Mage"} {
		p, err := w.JoinAccount("ada", name, adult)
		var gems int
		if err != nil || p.Call("spend", 1, &gems) != nil {
			t.Fatalf("%s could not join and spend: %v", name, err)
		}
		left = append(left, gems)
		w.Rest()
	}
	if _, err := w.JoinAccount("ada", "Third", adult); gametest.Code(err) != "no_slot" || fmt.Sprint(left) != "[2 1 0 -1]" || spawns != 2 {
		t.Errorf("a third character gave %v, after %d spawns; the gems were %v", err, spawns, left)
	}
}

func TestABanOutlastsTheGamesRemoveAndAnErasure(t *testing.T) {
	w := gametest.New(t, game.New(), gametest.Options{})
	ada := w.Join("Ada")
	ada.Ban(2*time.Second, "rude")
	if err := ada.Disconnected(); gametest.Code(err) != "banned" || ada.Room() != "" || ada.Resume() == nil {
		t.Fatalf("the player is in room %q, with %v", ada.Room(), err)
	}
	w.DoKeyed(ada.Account(), func(c *game.Context) { c.Remove() })
	first := ada.ID()
	ada.EraseAccount()
	w.Crash()
	if _, err := w.JoinWith("Ada", nil); gametest.Code(err) != "banned" {
		t.Fatalf("a login gave %v", err)
	}
	w.Run(2 * time.Second)
	if err := w.Lockstep().Audit(); err != nil || w.Join("Ada").ID() == first {
		t.Errorf("the erased character is back, or the audit says %v", err)
	}
}

func TestWhatACharacterSendsAsItIsErasedDoesNotMakeItsAccountAnew(t *testing.T) {
	g := game.New()
	deaths, stranded := game.NewTrait(g, "deaths", 0), 0
	died := game.NewMessage[bool](g, "died").OnStranded(func(*game.Context, bool) { stranded++ })
	died.On(g.Account().With(deaths), func(c *game.Context, _ game.Sender, _ bool) error {
		deaths.Set(c, deaths.Get(c)+1)
		return nil
	})
	g.Player().OnRemove(func(c *game.Context) { died.SendTo(c, c.Account(), true) })
	g.OnDeleteCharacter(func(_ *game.Context, character game.Character) error {
		if character.Name == "Leader" {
			return game.Refuse("leads_guild", "hand the guild over first")
		}
		return nil
	})
	w := gametest.New(t, g, gametest.Options{})
	leader, _ := w.JoinAccount("ada", "Leader", nil)
	alt, _ := w.JoinAccount("ada", "Alt", nil)
	if err := leader.Delete(); gametest.Code(err) != "leads_guild" || alt.Delete() != nil {
		t.Fatalf("deleting the leader gave %v", err)
	}
	w.Run(time.Second)
	if account, exists := w.Keyed(leader.Account()); !exists || deaths.Get(account) != 1 {
		t.Fatal("the account has not heard of the deletion")
	}
	leader.EraseAccount()
	w.Until(func() bool { return stranded == 1 })
	if _, exists := w.Keyed(leader.Account()); exists {
		t.Error("the account exists again")
	}
	if err := w.Lockstep().Audit(); err != nil {
		t.Error(err)
	}
}

func TestErasingAPlayerDestroysOnlyTheirOwnKeptRooms(t *testing.T) {
	w := openKept(t)
	ada, bob := w.Join("ada"), w.Join("bob")
	must(t, ada.EnterRoom(ownHouse))
	must(t, bob.EnterRoom(ownHouse))
	ada.EraseAccount()
	w.Until(func() bool { return len(w.KeptRooms("")) == 1 })
	want(t, "the owner", w.KeptRooms("")[0].Owner, "bob")
}
