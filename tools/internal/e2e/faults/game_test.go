package faults

import (
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/motion"
)

// buildVariable set to "new" gives the game one more trait.
const buildVariable = "FAULTS_BUILD"

const coinWorldFile = `
name: greenvale
scenes:
  overworld:
    spawn_points: [[-6, 0, 0]]
    areas:
      forest: {min: [-500, -100, -500], max: [0, 400, 2000]}
      town: {min: [0, -100, -500], max: [500, 400, 2000]}
  hall:
    kind: multi_clone
    spawn_points: [[0, 0, 0]]
`

type nothing struct{}

// coinGame counts what players earn, so that a test can tell whether a write was lost or repeated.
func coinGame(withRank bool) *game.Game {
	g := game.New()
	counter := func(name string) *game.Trait[int] {
		trait := game.NewTrait(g, name, 0)
		g.Player().With(trait)
		game.OnRequest(g, "add_"+name, func(c *game.Context, n int) (int, error) {
			trait.Set(c, trait.Get(c)+n)
			return trait.Get(c), nil
		})
		return trait
	}
	coins := counter("coins")
	// So every check of a player's coins also shows that they never left the world.
	g.OnLeave(func(c *game.Context) { coins.Set(c, -1) })
	if withRank {
		counter("rank")
	}
	purse := g.Type("purse")
	delivery := game.NewMessage[int](g, "delivery").On(g.Player(), func(c *game.Context, _ game.Sender, n int) error {
		coins.Set(c, coins.Get(c)+n)
		return nil
	})
	game.OnRequest(g, "drop", func(c *game.Context, n int) (last game.ID, _ error) {
		for i := range n {
			last = c.Spawn(purse, c.Position().Add(motion.Vec{X: -float64(i % 10), Z: float64(i / 10)}))
		}
		return last, nil
	})
	game.OnEntityRequest(purse, "pick_up", func(c *game.Context, from game.Sender, _ nothing) (nothing, error) {
		delivery.SendDurable(c, from.ID, 1)
		c.Remove()
		return nothing{}, nil
	})
	return g
}
