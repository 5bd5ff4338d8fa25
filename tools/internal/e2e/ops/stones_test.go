package ops

import (
	"testing"

	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
)

// stones is more than two pages.
const stones = 2100

// stonyValley has its stones and its spawn point in the forest, which meets the town at x = 0.
func stonyValley() worldtest.Options {
	g := game.New()
	coins, bag := game.NewTrait(g, "coins", 0), game.NewRecord[int](g, "bag")
	g.Player().With(coins, bag)
	game.OnRequest(g, "earn", func(c *game.Context, amount int) (int, error) {
		coins.Set(c, amount)
		bag.Set(c, "wood", amount)
		return amount, nil
	})
	return worldtest.Options{Game: g, File: `
name: valley
start: overworld
types:
  stone: {}
scenes:
  overworld:
    kind: normal
    spawn_points: [[-2, 0, 0]]
    areas:
      forest: {min: [-600, -10, -200], max: [0, 50, 200]}
      town: {min: [0, -10, -200], max: [200, 50, 200]}
    spawns:
      stones: {type: stone, at: [-400, 0, 0], count: 2100, radius: 150}
`}
}

func earn(t *testing.T, p *worldtest.Player, amount int) {
	t.Helper()
	if err := p.Call(t.Context(), "earn", amount, nil); err != nil {
		t.Fatal(err)
	}
}
