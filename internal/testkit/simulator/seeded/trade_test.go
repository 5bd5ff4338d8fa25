package seeded

import (
	"cmp"
	"time"

	"github.com/areamesh/areamesh/pkg/game"
)

// Players and robots also trade coins with keyed entities, by calls. A chest only answers or passes a call on, and is
// removed with its last coin. A bank makes calls of its own, and is never removed.

const (
	chestType, bankType = "chest", "bank"
	tradeCall           = "trade"
	// heardTrait lists the numbers of an entity's calls, as it hears of their outcomes.
	heardTrait = "heard"
	// armedTrait is set from when a keyed entity sets its timer until that has rung.
	armedTrait = "armed"
)

var keys = []string{"oak", "elm", "ash"}

// offer is the question of a trade. Its addressee takes Coin, and may answer with a coin of its own.
type offer struct {
	// Number is unique, or 0 if the caller has no hook for the outcome.
	Number int
	Coin   string
	// Passed is set if the coins are those of an earlier caller.
	Passed bool
}

// trading is the part of the game that has to do with keyed entities.
type trading struct {
	chest, bank *game.Type
	heard       *game.Trait[[]int]
	armed       *game.Trait[bool]
	trade       *game.Call[offer, string]
}

func (g *coinGame) declareTrading() {
	g.heard = game.NewTrait(g.Game, heardTrait, []int{})
	g.armed = game.NewTrait(g.Game, armedTrait, false)
	g.chest = g.Type(chestType, g.coins, g.armed).Keyed()
	g.bank = g.Type(bankType, g.coins, g.armed).Keyed()
	g.trade = game.NewCall[offer, string](g.Game, tradeCall)
	for _, t := range []*game.Type{g.chest, g.bank} {
		g.trade.On(t, g.tradeAsKeyed)
		t.OnTimer("ring", g.ring)
	}
	for _, t := range []*game.Type{g.Player(), g.robot} {
		g.trade.On(t, g.tradeInPerson)
	}
	for _, t := range []*game.Type{g.Player(), g.robot, g.bank} {
		t.With(g.heard)
		g.trade.OnAnswer(t, func(c *game.Context, _ game.Sender, o offer, coin string) { g.hear(c, o, coin, "call answered") })
		g.trade.OnRefused(t, func(c *game.Context, _ game.Sender, o offer) {
			g.hear(c, o, o.Coin, "call refused as "+c.ReturnReason().Code)
		})
	}
	game.OnRequest(g.Game, tradeCall, func(c *game.Context, number int) (string, error) {
		return g.trade.Pass(c, g.pickKeyed(), offer{Number: number, Coin: g.takeCoin(c)})
	})
}

// takeCoin takes the entity's first coin, if it has any.
func (g *coinGame) takeCoin(c *game.Context) string {
	coins := g.coins.Get(c)
	if coins == "" {
		return ""
	}
	g.coins.Set(c, coins[1:])
	return coins[:1]
}

func (g *coinGame) pickKeyed() game.Address {
	return pick(g.run, []*game.Type{g.chest, g.bank}).Key(pick(g.run, keys))
}

// pickPartner is for a keyed entity's calls. It gives a player by their id, online or not, or any entity that has been stored.
func (g *coinGame) pickPartner() game.Addressee {
	r := g.run
	if p := pick(r, r.players); p.id != "" && r.Chance(0.6) {
		return g.Player().Key(p.id)
	}
	if id := r.pickEntity(pick(r, []string{playerType, robotType, crateType})); id != 0 {
		return id
	}
	return g.pickKeyed()
}

func (g *coinGame) startTrade(c *game.Context, with game.Addressee) {
	g.trade.Ask(c, with, offer{Number: g.run.newCallNumber(), Coin: g.takeCoin(c)})
}

func (g *coinGame) hear(c *game.Context, o offer, coin, outcome string) {
	g.heard.Set(c, append(g.heard.Get(c), o.Number))
	if !o.Passed {
		g.coins.Set(c, g.coins.Get(c)+coin)
	}
	g.run.reach(outcome)
}

// exchange takes what is offered and often gives a coin back, or does so and then refuses, which must undo it.
func (g *coinGame) exchange(c *game.Context, o offer) (coin string, err error) {
	if g.run.Chance(0.7) {
		coin = g.takeCoin(c)
	}
	g.coins.Set(c, g.coins.Get(c)+o.Coin)
	if g.run.Chance(0.15) {
		return "", game.Refuse("closed", "not today")
	}
	return coin, nil
}

func (g *coinGame) tradeInPerson(c *game.Context, _ game.Sender, o offer) (string, error) {
	g.run.reach("call to a " + c.Self().Type())
	return g.exchange(c, o)
}

func (g *coinGame) tradeAsKeyed(c *game.Context, _ game.Sender, o offer) (string, error) {
	r, isBank := g.run, c.Self().Is(g.bank)
	if r.Chance(0.25) {
		passed := offer{Coin: o.Coin, Passed: true}
		if isBank {
			passed.Number = r.newCallNumber()
		}
		r.reach("call passed on")
		return g.trade.Pass(c, g.pickKeyed(), passed)
	}
	coin, err := g.exchange(c, o)
	switch {
	case !isBank && g.coins.Get(c) == "":
		c.Remove()
	case !g.armed.Get(c) && !r.playIsOver && r.Chance(0.6):
		g.arm(c)
	}
	return coin, err
}

// arm sets a timer that is near, or far enough for the entity to rest, or seldom one whose alarm must move to a nearer page.
func (g *coinGame) arm(c *game.Context) {
	longest := 6 * time.Second
	if g.run.Chance(0.01) {
		longest = 30 * time.Second
	}
	g.armed.Set(c, true)
	c.After("ring", cmp.Or(g.run.Between(0, longest), time.Millisecond))
}

func (g *coinGame) ring(c *game.Context) {
	g.armed.Set(c, false)
	if c.Self().Is(g.bank) {
		g.startTrade(c, g.pickPartner())
	}
}

func (r *run) newCallNumber() int {
	r.callsMade = append(r.callsMade, false)
	return len(r.callsMade)
}
