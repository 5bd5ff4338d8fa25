package gametest_test

import (
	"testing"
	"time"

	"github.com/areamesh/areamesh/pkg/game"
)

func TestAKeyedEntityThatIsRemovedTwiceAtOncePaysOutOnce(t *testing.T) {
	g := game.New()
	coins := game.NewTrait(g, "coins", 10)
	g.Player().With(coins)
	payout := game.NewMessage[int](g, "payout").On(g.Player(), func(c *game.Context, _ game.Sender, amount int) error {
		add(c, coins, amount)
		return nil
	})
	var heir game.ID
	var runs int
	guild := g.Type("guild", coins).Keyed().OnRemove(func(c *game.Context) {
		payout.SendDurable(c, heir, coins.Get(c))
		// The count only keeps a fault from hanging the test.
		if runs++; runs < 100 {
			c.Remove()
		}
	})
	w := open(t, g, 1)
	ada := w.Join("ada")
	heir = ada.ID()
	w.DoKeyed(guild.Key("oaks"), func(c *game.Context) {
		coins.Set(c, 25)
		c.Remove()
		c.Remove()
	})
	w.Run(time.Second)
	want(t, "runs of OnRemove", runs, 1)
	want(t, "the heir's coins", coins.Get(ada.Entity()), 35)
}

func TestARefusedCallUndoesTheSpawnThatItCaused(t *testing.T) {
	g := game.New()
	coins, founded := game.NewTrait(g, "coins", 0), game.NewTrait(g, "founded", 0)
	register := g.Type("register", founded).Keyed()
	announce := game.NewMessage[none](g, "announce").On(register, func(c *game.Context, _ game.Sender, _ none) error {
		add(c, founded, 1)
		return nil
	})
	guild := g.Type("guild", coins).Keyed().OnSpawn(func(c *game.Context) {
		coins.Set(c, 100)
		announce.SendTo(c, register.Key("all"), none{})
	})
	game.NewCall[int, int](g, "take").On(guild, func(c *game.Context, _ game.Sender, amount int) (int, error) {
		if amount > coins.Get(c) {
			return 0, game.Refuse("short", "the guild has too few")
		}
		add(c, coins, -amount)
		return coins.Get(c), nil
	})
	w := open(t, g, 1)
	oaks := guild.Key("oaks")

	want(t, "taking too much", code(w.Call(oaks, "take", 101, nil)), "short")
	w.Run(time.Second)
	want(t, "guilds after a refusal", len(w.KeyedEntities("guild")), 0)
	want(t, "registers after a refusal", len(w.KeyedEntities("register")), 0)

	want(t, "taking all", w.Call(oaks, "take", 100, nil), nil)
	w.Run(time.Second)
	w.Crash()
	w.Rest()
	want(t, "taking from a guild that has spent all", code(w.Call(oaks, "take", 1, nil)), "short")
	all, _ := w.Keyed(register.Key("all"))
	want(t, "guilds announced", founded.Get(all), 1)
}

func TestACallThatIsMadeAgainAtEachRefusalWaitsATick(t *testing.T) {
	g := game.New()
	rock := g.Type("rock")
	poke := game.NewCall[game.ID, none](g, "poke")
	var refusals int
	poke.OnRefused(g.Player(), func(c *game.Context, _ game.Sender, target game.ID) {
		// The count only keeps a fault from hanging the test.
		if refusals++; refusals < 1000 {
			poke.Ask(c, target, target)
		}
	})
	w := open(t, g, 1)
	ada := w.Join("ada")
	gone := w.Spawn(rock.Name(), at(5, 5))
	w.Do(gone, (*game.Context).Remove)
	w.Do(ada.ID(), func(c *game.Context) { poke.Ask(c, gone, gone) })
	w.Step(10)
	if refusals == 0 || refusals > 10 {
		t.Errorf("the call was refused %d times in 10 ticks", refusals)
	}
}
