package social

import (
	"cmp"
	"maps"
	"regexp"
	"slices"

	"github.com/areamesh/areamesh/pkg/game"
)

// Counts is a bundle of goods that are counted by name, such as {"coin": 5}.
type Counts map[string]int

// Counted is [Goods] for counts by name. G is [Counts], or the game's own type of that shape.
// A store has a row for each kind of goods that it holds.
type Counted[G ~map[string]int] struct {
	// Carried is the record of players that holds their goods. The game declares it, and gives it to the player type.
	Carried *game.Record[int]
	// MaxKinds bounds the kinds in an inventory or a bank. The default is 64.
	MaxKinds int
	// MaxStack bounds the count of one kind there. The default is 1,000,000.
	MaxStack int
	// MaxBundle bounds the kinds that move at once. The default is 8.
	MaxBundle int
}

func (k Counted[G]) withDefaults() Counted[G] {
	if k.Carried == nil || min(k.MaxKinds, k.MaxStack, k.MaxBundle) < 0 {
		panic("social: Counted needs the record Carried, and limits that are not negative")
	}
	k.MaxKinds = cmp.Or(k.MaxKinds, 64)
	k.MaxStack = cmp.Or(k.MaxStack, 1_000_000)
	k.MaxBundle = min(cmp.Or(k.MaxBundle, 8), k.MaxKinds)
	return k
}

var kindName = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_.-]{0,47}$`)

// kindsOf returns the names in order, because a hook must do the same each time that it is replayed.
func kindsOf(goods map[string]int) []string { return slices.Sorted(maps.Keys(goods)) }

// Check implements [Goods].
func (k Counted[G]) Check(goods G) error {
	k = k.withDefaults()
	if len(goods) == 0 || len(goods) > k.MaxBundle {
		return game.Refuse("invalid", "goods are of 1 to %d kinds", k.MaxBundle)
	}
	for _, kind := range kindsOf(goods) {
		if !kindName.MatchString(kind) {
			return game.Refuse("invalid", "%.50q is not a letter followed by up to 47 letters, digits, _, . or -", kind)
		}
		if goods[kind] < 1 || goods[kind] > k.MaxStack {
			return game.Refuse("invalid", "the count of %s is not from 1 to %d", kind, k.MaxStack)
		}
	}
	return nil
}

// Inventory implements [Goods].
func (k Counted[G]) Inventory() Store[G] {
	return countedStore[G]{limits: k.withDefaults(), rows: k.Carried, what: "inventory"}
}

// Bank implements [Goods].
func (k Counted[G]) Bank(g *game.Game, on *game.Type, record string) Store[G] {
	rows := game.NewRecord[int](g, record)
	on.With(rows)
	return countedStore[G]{limits: k.withDefaults(), rows: rows, what: "bank"}
}

type countedStore[G ~map[string]int] struct {
	limits Counted[G]
	rows   *game.Record[int]
	// what is "inventory" or "bank", for refusals.
	what string
}

func (s countedStore[G]) Take(c *game.Context, asked G) (G, error) {
	for _, kind := range kindsOf(asked) {
		switch held, _ := s.rows.Get(c, kind); {
		case held < asked[kind]:
			return nil, game.Refuse("cannot_afford", "that takes %d %s, and the %s has %d", asked[kind], kind, s.what, held)
		case held == asked[kind]:
			s.rows.Remove(c, kind)
		default:
			s.rows.Set(c, kind, held-asked[kind])
		}
	}
	return asked, nil
}

func (s countedStore[G]) Fits(c *game.Context, goods G) error {
	held := maps.Collect(s.rows.Rows(c))
	for _, kind := range kindsOf(goods) {
		count, known := held[kind]
		if !known && len(held) >= s.limits.MaxKinds {
			return game.Refuse(s.what+"_full", "the %s holds at most %d kinds of goods", s.what, s.limits.MaxKinds)
		}
		if goods[kind] > s.limits.MaxStack-count {
			return game.Refuse(s.what+"_full", "the %s holds at most %d %s", s.what, s.limits.MaxStack, kind)
		}
		held[kind] = count + goods[kind]
	}
	return nil
}

func (s countedStore[G]) Put(c *game.Context, goods G) {
	for _, kind := range kindsOf(goods) {
		held, _ := s.rows.Get(c, kind)
		s.rows.Set(c, kind, held+goods[kind])
	}
}

func (s countedStore[G]) Empty(c *game.Context) bool {
	for range s.rows.Rows(c) {
		return false
	}
	return true
}
