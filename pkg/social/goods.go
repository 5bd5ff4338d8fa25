package social

import "github.com/areamesh/areamesh/pkg/game"

// Goods is how a game tells the kit what its goods are. A G is a bundle of them, in any type that JSON can carry:
// counts by name, as with [Counted], or a list of unique items.
type Goods[G any] interface {
	// Check refuses a bundle that makes no sense, such as an empty one or a negative count.
	// It sees all that a client names, before any store does.
	Check(goods G) error
	// Inventory returns the store on players' characters. It must also work on one that is woken, and so in no room.
	Inventory() Store[G]
	// Bank declares a record of that name on a keyed type, and returns the store that keeps its goods there.
	Bank(g *game.Game, on *game.Type, record string) Store[G]
}

// Store keeps goods on the entity whose hook is running.
type Store[G any] interface {
	// Take removes what was asked for, or refuses with "cannot_afford", which undoes the hook. It returns the goods as
	// they were stored. The kit passes on only those, so a client that names an item cannot make up its stats.
	Take(c *game.Context, asked G) (G, error)
	// Fits refuses goods that there is no room for, and changes nothing.
	Fits(c *game.Context, goods G) error
	// Put adds goods that fit.
	Put(c *game.Context, goods G)
	// Empty reports whether the store holds nothing.
	Empty(c *game.Context) bool
}
