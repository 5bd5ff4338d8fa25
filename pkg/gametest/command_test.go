package gametest_test

import (
	"testing"

	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/gametest"
)

// till is a game whose players, chests and guilds take coins by command, and tell an outbox.
type till struct {
	*game.Game
	coins *game.Trait[int]
	guild *game.Type
}

type sale struct {
	To    string
	Coins int
}

func newTill() till {
	g := till{Game: game.New()}
	g.coins = game.NewTrait(g.Game, "coins", 0)
	g.guild = g.Type("guild", g.coins).Keyed()
	sales := game.NewOutbox[sale](g.Game, "shop.sales")
	for _, kind := range []*game.Type{g.Player().With(g.coins), g.Type("chest", g.coins), g.guild} {
		game.OnCommand(kind, "grant", func(c *game.Context, coins int) (int, error) {
			add(c, g.coins, coins)
			sales.Publish(c, sale{c.Self().Type(), coins})
			if g.coins.Get(c) < 0 {
				return 0, game.Refuse("cannot_afford", "that would leave a debt")
			}
			return g.coins.Get(c), nil
		})
	}
	return g
}

func TestACommandTakesEffectOnceForItsKey(t *testing.T) {
	onCuts(t, func(t *testing.T, cut int) {
		g := newTill()
		w := open(t, g.Game, cut)
		online, offline := w.Join("ann"), w.Join("bob")
		offline.Leave()
		addressees := map[string]game.Addressee{
			"online": online.Address(), "offline": offline.Address(), "keyed": g.guild.Key("oaks"), "thing": w.Spawn("chest", at(-50, -50)),
		}
		order := []string{"online", "offline", "keyed", "thing"}
		for range 2 {
			for _, key := range order {
				var coins int
				want(t, key, w.CommandWithKey(key, addressees[key], "grant", 5, &coins), nil)
				want(t, "the coins of the "+key, coins, 5)
			}
			w.Crash()
			w.Rest()
		}
		want(t, "a key with other data", code(w.CommandWithKey("online", online.Address(), "grant", 6, nil)), "key_reused")
		want(t, "an overdraft", code(w.Command(offline.Address(), "grant", -6, nil)), "cannot_afford")
		want(t, "a command by the id of an offline character", w.Command(offline.ID(), "grant", 1, nil), nil)
		want(t, "the offline character's coins", g.coins.Get(offline.Entity()), 6)
		want(t, "the sales", gametest.Outbox[sale](w, "shop.sales"), []sale{{"player", 5}, {"player", 5}, {"guild", 5}, {"chest", 5}, {"player", 1}})
	})
}

func TestACommandThatCannotBeTakenIsRefused(t *testing.T) {
	g := newTill()
	w := open(t, g.Game, 1)
	ann := w.Join("ann")
	want(t, "an unknown name", code(w.Command(ann.Address(), "steal", 1, nil)), "no_handler")
	want(t, "data of another type", code(w.Command(ann.Address(), "grant", "many", nil)), "invalid")
	want(t, "an unknown player", code(w.Command(g.Player().Key("nobody"), "grant", 1, nil)), "not_found")
	want(t, "an unknown entity", code(w.Command(game.ID(999), "grant", 1, nil)), "not_found")
	want(t, "no key", code(w.CommandWithKey("", ann.Address(), "grant", 1, nil)), "invalid")
	want(t, "the sales", len(gametest.Outbox[sale](w, "shop.sales")), 0)
}
