package gametest_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/gametest"
	"github.com/areamesh/areamesh/pkg/motion"
)

// clubs is a game whose keyed clubs take dues from those who watch them.
type clubs struct {
	*game.Game
	club        *game.Type
	dues, books *game.Trait[int]
}

func newClubs() *clubs {
	g := &clubs{Game: game.New()}
	g.dues = game.NewTrait(g.Game, "dues", 0)
	g.books = game.NewTrait(g.Game, "books", 0, game.OwnerOnly)
	minutes := game.NewRecord[string](g.Game, "minutes")
	g.club = g.Type("club", g.dues, g.books, minutes).Keyed()
	paid := game.NewEvent[int]("paid")
	pay := func(c *game.Context, _ game.Sender, amount int) (int, error) {
		g.dues.Set(c, g.dues.Get(c)+amount)
		g.books.Set(c, g.dues.Get(c))
		paid.ToNearby(c, amount)
		return g.dues.Get(c), nil
	}
	game.OnEntityRequest(g.club, "pay", pay)
	game.OnEntityRequest(g.club, "shout", func(c *game.Context, _ game.Sender, _ struct{}) (bool, error) {
		paid.ToRoom(c, 0)
		return true, nil
	})
	game.OnEntityRequest(g.club, "meet", func(c *game.Context, _ game.Sender, _ struct{}) (bool, error) {
		for _, key := range "abcdefghijklmnopqrstuvwxyz" {
			minutes.Set(c, string(key), strings.Repeat("x", 8000))
		}
		return true, nil
	})
	enrol := game.NewCall[int, int](g.Game, "enrol").On(g.club, pay)
	game.OnRequest(g.Game, "enrol", func(c *game.Context, key string) (int, error) {
		c.Watch(g.club.Key(key))
		return enrol.Pass(c, g.club.Key(key), 1)
	})
	return g
}

// await returns a club once the player sees it with those dues.
func (g *clubs) await(w *gametest.World, p *gametest.Player, key string, dues int) (club game.Entity) {
	w.Until(func() bool {
		var err error
		club, err = p.Watched(g.club.Key(key))
		return err == nil && g.dues.Get(club) == dues
	})
	return club
}

func TestAWatcherSeesAndHearsAKeyedEntityThroughRestAndCrashes(t *testing.T) {
	g := newClubs()
	w := gametest.New(t, g.Game, gametest.Options{Cut: 2})
	ada, bo := w.Join("ada"), w.Join("bo")
	if err := ada.Call("enrol", "chess", nil); err != nil {
		t.Fatal(err)
	}
	club := g.await(w, ada, "chess", 1)
	_, unseen := bo.Watched(g.club.Key("chess"))
	if refused := bo.CallEntity(club.ID(), "pay", 1, nil); g.books.Has(club) || gametest.Code(unseen) != "not_found" || gametest.Code(refused) != "not_found" {
		t.Errorf("Ada sees the books (%t); Bo got %v and %v", g.books.Has(club), unseen, refused)
	}
	relogin := func() {
		ada.Leave()
		ada = w.Join("ada")
	}
	for i, disturb := range []func(){func() { w.Run(40 * time.Second) }, w.Crash, relogin} {
		disturb()
		ada.Events()
		if err := ada.CallEntity(club.ID(), "pay", 1, nil); err != nil {
			t.Fatal(i, err)
		}
		g.await(w, ada, "chess", i+2)
		w.Run(time.Second)
		if heard := ada.Events(); len(heard) != 1 || heard[0].Key != "chess" || len(bo.Events()) > 0 {
			t.Errorf("%d: Ada heard %v", i, heard)
		}
	}
}

func TestTheLastWatchedIsWithheldPastTheLimitOfBytes(t *testing.T) {
	g := newClubs()
	w := gametest.New(t, g.Game, gametest.Options{})
	ada := w.Join("ada")
	for _, key := range []string{"c", "b", "a"} {
		if err := ada.Call("enrol", key, nil); err != nil {
			t.Fatal(err)
		}
		if err := ada.CallEntity(g.await(w, ada, key, 1).ID(), "meet", nil, nil); err != nil {
			t.Fatal(err)
		}
	}
	w.Run(time.Second)
	if _, err := ada.Watched(g.club.Key("a")); gametest.Code(err) != "too_large" {
		t.Errorf("got %v", err)
	}
	w.Do(ada.ID(), func(c *game.Context) {
		c.Unwatch(g.club.Key("c"))
		c.Watch(g.club.Key("a"))
		if got := c.Watched(); !slices.Equal(got, []game.Address{g.club.Key("b"), g.club.Key("a")}) {
			t.Errorf("Ada watches %v", got)
		}
	})
	g.await(w, ada, "a", 1)
}

func TestAMistakeInWatchingFailsItsHookAndChangesNothing(t *testing.T) {
	g := newClubs()
	g.Type("rock")
	w := gametest.New(t, g.Game, gametest.Options{})
	ada, rock := w.Join("ada"), w.Spawn("rock", motion.Vec{})
	wantFailure := func(words string) {
		t.Helper()
		if failures := w.Failures(); len(failures) != 1 || !strings.Contains(failures[0].Error(), words) {
			t.Errorf("got %v, want %q", failures, words)
		}
	}
	for words, address := range map[string]game.Address{
		"not a keyed type": {Type: "rock", Key: "a"}, "not a player": g.Player().Key("bo"), "the limit is 128": g.club.Key(strings.Repeat("k", 129)),
	} {
		w.Do(ada.ID(), func(c *game.Context) {
			c.Watch(g.club.Key("fine"))
			c.Watch(address)
		})
		wantFailure(words)
	}
	w.Do(ada.ID(), func(c *game.Context) {
		if got := c.Watched(); len(got) > 0 {
			t.Errorf("Ada watches %v", got)
		}
	})
	w.Do(rock, func(c *game.Context) { c.Watch(g.club.Key("fine")) })
	wantFailure("only a player can watch")

	if err := ada.Call("enrol", "chess", nil); err != nil {
		t.Fatal(err)
	}
	_ = ada.CallEntity(g.await(w, ada, "chess", 1).ID(), "shout", nil, nil)
	wantFailure("this club is in no room, so it cannot send an event to its room")
}
