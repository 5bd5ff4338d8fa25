package arena

import (
	"maps"
	"regexp"
	"slices"
	"time"

	"github.com/areamesh/areamesh/pkg/game"
)

const (
	startingWood = 100
	// A player carries up to maxStack of each of maxKinds things.
	maxKinds = 64
	maxStack = 1_000_000
	// maxBundle bounds the kinds in one item or on one side of a trade.
	maxBundle = 8
)

// Goods counts things by name, such as "wood".
type Goods map[string]int

var goodsName = regexp.MustCompile(`^[a-z][a-z0-9-]{0,31}$`)

// names returns the names in order, because a hook must do the same each time that it is replayed.
func (g Goods) names() []string { return slices.Sorted(maps.Keys(g)) }

func (g Goods) check() error {
	if len(g) > maxBundle {
		return game.Refuse("invalid", "goods are of at most %d kinds", maxBundle)
	}
	for _, name := range g.names() {
		if !goodsName.MatchString(name) {
			return game.Refuse("invalid", "%.40q is not up to 32 small letters, digits or -, starting with a letter", name)
		}
		if g[name] < 1 || g[name] > maxStack {
			return game.Refuse("invalid", "the count of %s is not from 1 to %d", name, maxStack)
		}
	}
	return nil
}

// inventory keeps goods in exactly one place at a time: a player, an item or a durable message.
type inventory struct {
	carried  *game.Record[int]
	item     *game.Type
	contents *game.Trait[Goods]
	// lifetime is the seconds that an item lies there, or 0 for ever.
	lifetime *game.Trait[float64]
	delivery *game.Message[Goods]
}

func declareInventory(g *game.Game) *inventory {
	v := &inventory{
		carried:  game.NewRecord[int](g, "inventory", game.OwnerOnly),
		contents: game.NewTrait(g, "contents", Goods{}),
		lifetime: game.NewTrait(g, "lifetime", 0.0, game.ServerOnly),
		delivery: game.NewMessage[Goods](g, "delivery"),
	}
	g.Player().With(v.carried).OnSpawn(func(c *game.Context) { v.give(c, Goods{"wood": startingWood}) })

	v.item = g.Type("item", v.contents, v.lifetime).OnTimer("decay", (*game.Context).Remove)
	v.item.OnSpawn(func(c *game.Context) {
		if seconds := v.lifetime.Get(c); seconds > 0 {
			c.After("decay", time.Duration(seconds*float64(time.Second)))
		}
	})

	v.delivery.On(g.Player(), func(c *game.Context, _ game.Sender, goods Goods) error {
		if err := goods.check(); err != nil {
			return err
		}
		v.give(c, goods)
		return nil
	})
	v.delivery.OnReturn(g.Player(), func(c *game.Context, _ game.Sender, goods Goods) { v.give(c, goods) })
	v.delivery.OnStranded(func(c *game.Context, goods Goods) { v.drop(c, goods) })
	return v
}

// give adds goods to the player's. What does not fit lands at their feet, so it cannot fail, and neither can a refund.
func (v *inventory) give(c *game.Context, goods Goods) { v.drop(c, v.giveWhatFits(c, goods)) }

// giveAll refuses goods that do not fit. It may fail halfway, so the hook must return its error, which undoes the hook.
func (v *inventory) giveAll(c *game.Context, goods Goods) error {
	if rest := v.giveWhatFits(c, goods); len(rest) > 0 {
		return game.Refuse("inventory_full", "there is no room for the %s: a player carries up to %d each of %d kinds", rest.names()[0], maxStack, maxKinds)
	}
	return nil
}

// giveWhatFits returns the kinds that did not.
func (v *inventory) giveWhatFits(c *game.Context, goods Goods) Goods {
	kinds := 0
	for range v.carried.Rows(c) {
		kinds++
	}
	spilled := Goods{}
	for _, name := range goods.names() {
		held, known := v.carried.Get(c, name)
		if !known && kinds >= maxKinds || held+goods[name] > maxStack {
			spilled[name] = goods[name]
			continue
		}
		if !known {
			kinds++
		}
		v.carried.Set(c, name, held+goods[name])
	}
	return spilled
}

// take removes goods from the player's. It may fail halfway, so the hook must return its error, which undoes the hook.
func (v *inventory) take(c *game.Context, goods Goods) error {
	for _, name := range goods.names() {
		switch held, _ := v.carried.Get(c, name); {
		case held < goods[name]:
			return game.Refuse("cannot_afford", "that takes %d %s, and you have %d", goods[name], name, held)
		case held == goods[name]:
			v.carried.Remove(c, name)
		default:
			v.carried.Set(c, name, held-goods[name])
		}
	}
	return nil
}

func (v *inventory) drop(c *game.Context, goods Goods, options ...game.SpawnOption) {
	if len(goods) > 0 {
		at := c.Position()
		at.Y = c.Geometry().Ground(at)
		c.Spawn(v.item, c.Geometry().Bounds.Clamp(at), append(options, v.contents.Is(goods))...)
	}
}
