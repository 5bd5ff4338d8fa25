package gametest_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/gametest"
)

type purse struct{ Gold, Level int }

// hoard is a build of a game whose chests keep a T, as the trait "purse" and in the record "bag".
type hoard[T any] struct {
	*game.Game
	chest *game.Type
	purse *game.Trait[T]
	bag   *game.Record[T]
}

func newHoard[T any]() hoard[T] {
	var first T
	g := game.New()
	h := hoard[T]{Game: g, purse: game.NewTrait(g, "purse", first), bag: game.NewRecord[T](g, "bag")}
	h.chest = g.Type("chest", h.purse, h.bag)
	return h
}

// storeChest starts a world in which a chest holds 5,000 gold at level 700, twice.
func storeChest(t *testing.T) (*gametest.World, game.ID) {
	h := newHoard[purse]()
	w := gametest.New(t, h.Game, gametest.Options{Cut: 2})
	chest := w.Spawn("chest", at(5, 0), h.purse.Is(purse{5000, 700}))
	w.Do(chest, func(c *game.Context) { h.bag.Set(c, "a", purse{5000, 700}) })
	return w, chest
}

func wantChestIntact(t *testing.T, w *gametest.World, chest game.ID) {
	t.Helper()
	raw := newHoard[json.RawMessage]()
	row, _ := raw.bag.Get(get(t, w, chest), "a")
	want(t, "the trait", string(raw.purse.Get(get(t, w, chest))), `{"Gold":5000,"Level":700}`)
	want(t, "the row", string(row), `{"Gold":5000,"Level":700}`)
}

func TestAStoredValueThatNoLongerFitsFailsTheHookAndStays(t *testing.T) {
	t.Run("another type", checkMisfit[struct {
		Gold  int
		Level string
	}]("Level must be a string"))
	t.Run("a narrower type", checkMisfit[struct {
		Gold  int
		Level uint8
	}]("Level must be a whole number from 0 to 255"))
	t.Run("a removed field", checkMisfit[struct{ Gold int }]("Level is not a known field"))
	t.Run("a renamed field", checkMisfit[struct{ Coins, Level int }]("Gold is not a known field"))
	t.Run("another shape", checkMisfit[[]int]("the value must be a list"))
}

func checkMisfit[T any](cause string) func(*testing.T) {
	return func(t *testing.T) {
		w, chest := storeChest(t)
		h := newHoard[T]()
		w.Deploy(h.Game, nil)
		neighbour := w.Spawn("chest", at(-5, 0))
		w.Run(time.Second)
		var other T
		ofTrait := fmt.Sprintf("trait purse of chest %d no longer fits its type: %s", chest, cause)
		ofRow := fmt.Sprintf(`row "a" of record bag of chest %d no longer fits its type: %s`, chest, cause)
		for _, try := range []struct {
			on      game.ID
			failure string
			hook    func(*game.Context)
		}{
			{chest, ofTrait, func(c *game.Context) { h.purse.Set(c, h.purse.Get(c)) }},
			{chest, ofTrait, func(c *game.Context) { h.purse.Set(c, other) }},
			{chest, ofRow, func(c *game.Context) { h.bag.Get(c, "a") }},
			{chest, ofRow, func(c *game.Context) { h.bag.Set(c, "a", other) }},
			{chest, ofRow, func(c *game.Context) {
				for range h.bag.Rows(c) {
					t.Error("a row that does not fit was yielded")
				}
			}},
			{neighbour, ofTrait, func(c *game.Context) { h.purse.Get(c.Nearby(20)[0]) }},
		} {
			w.Do(try.on, try.hook)
			wantFailure(t, w, try.failure)
		}
		w.Crash()
		wantChestIntact(t, w, chest)
	}
}

func TestAFieldCanBeAddedOrWidenedWithoutAnUpgrade(t *testing.T) {
	type richer struct {
		Gold  float64
		Level int64
		Title string
	}
	w, chest := storeChest(t)
	h := newHoard[richer]()
	w.Deploy(h.Game, nil)
	want(t, "purse", h.purse.Get(get(t, w, chest)), richer{Gold: 5000, Level: 700})
}

func TestATestCannotReadAValueThatNoLongerFits(t *testing.T) {
	w, chest := storeChest(t)
	defer func() {
		if why := fmt.Sprint(recover()); !strings.HasPrefix(why, "trait purse of chest") {
			t.Errorf("got %s", why)
		}
	}()
	newHoard[int]().purse.Get(get(t, w, chest))
}

// newMine is a build in which a request and a timer each add one gold to a mine.
func newMine(version uint32, upgrade func(*game.Context, *game.Trait[int])) (*game.Game, *game.Trait[int]) {
	g := game.New()
	gold := game.NewTrait(g, "gold", 7)
	mine := g.Type("mine", gold).Version(version, func(c *game.Context, _ uint32) { upgrade(c, gold) })
	mine.OnSpawn(func(c *game.Context) { c.After("yield", time.Second) })
	mine.OnTimer("yield", func(c *game.Context) { add(c, gold, 1) })
	game.OnEntityRequest(mine, "dig", func(c *game.Context, _ game.Sender, _ none) (none, error) {
		add(c, gold, 1)
		return none{}, nil
	})
	return g, gold
}

func TestAnEntityOfAnotherVersionWaitsUnchanged(t *testing.T) {
	for name, bad := range map[string]struct {
		version uint32
		failure string
	}{"its upgrade fails": {3, "a slip"}, "the game is older": {1, "saved under version 2"}} {
		t.Run(name, func(t *testing.T) {
			g, gold := newMine(2, nil)
			w := gametest.New(t, g, gametest.Options{})
			ann, mine := w.Join("ann"), w.Spawn("mine", at(0, 0))
			g, _ = newMine(bad.version, func(*game.Context, *game.Trait[int]) { panic("a slip") })
			w.Deploy(g, nil)
			w.Run(2 * time.Second)
			want(t, "a request", code(ann.CallEntity(mine, "dig", nil, nil)), "unavailable")
			want(t, "gold", gold.Get(get(t, w, mine)), 7)
			wantFailure(t, w, bad.failure)

			g, gold = newMine(3, func(c *game.Context, gold *game.Trait[int]) { gold.Set(c, 100*gold.Get(c)) })
			w.Deploy(g, nil)
			w.Step(2)
			want(t, "gold after the upgrade, and then the timer", gold.Get(get(t, w, mine)), 701)
		})
	}
}

func TestATimerOutlastsAValueThatNoLongerFits(t *testing.T) {
	g, _ := newMine(0, nil)
	w := gametest.New(t, g, gametest.Options{})
	mine := w.Spawn("mine", at(0, 0))
	g = game.New()
	text := game.NewTrait(g, "gold", "")
	g.Type("mine", text).OnTimer("yield", func(c *game.Context) { text.Set(c, "one") })
	w.Deploy(g, nil)
	w.Run(2 * time.Second)
	wantFailure(t, w, "trait gold of mine")
	g, gold := newMine(0, nil)
	w.Deploy(g, nil)
	w.Run(15 * time.Second)
	want(t, "gold", gold.Get(get(t, w, mine)), 8)
}

func TestAFieldThatTheTypeLacksCannotBeSet(t *testing.T) {
	h := newHoard[int]()
	rock := h.Type("rock")
	w := gametest.New(t, h.Game, gametest.Options{})
	id := w.Spawn("rock", at(0, 0))
	w.Do(id, func(c *game.Context) { h.purse.Set(c, 1) })
	wantFailure(t, w, "a rock has no trait purse")
	w.Do(id, func(c *game.Context) { h.bag.Set(c, "a", 1) })
	wantFailure(t, w, "a rock has no record bag")
	w.Do(id, func(c *game.Context) { c.Spawn(rock, at(0, 0), h.purse.Is(1)) })
	wantFailure(t, w, "a rock has no trait purse")
}

func TestAMessageThatNothingHandlesIsAFailure(t *testing.T) {
	onCuts(t, func(t *testing.T, cut int) {
		g := game.New()
		g.Type("rock")
		knock := game.NewMessage[int](g, "knock")
		w := open(t, g, cut)
		from, to := w.Spawn("rock", at(5, 5)), w.Spawn("rock", at(-5, 5))
		w.Do(from, func(c *game.Context) { knock.Send(c, to, 1) })
		w.Run(time.Second)
		wantFailure(t, w, fmt.Sprintf("a rock has no handler for this message from rock %d", from))
	})
}
