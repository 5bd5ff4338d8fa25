// Package arena is the stock game and its world.
package arena

import "github.com/areamesh/areamesh/pkg/game"

// New returns the stock game.
func New() *game.Game {
	g := game.New()
	name := game.NewTrait(g, "name", "")
	g.Player().With(name).OnSpawn(func(c *game.Context) { name.Set(c, c.Name()) })
	return g
}
