// Package consoletest tests what operators and their tools see of whole worlds.
package consoletest

import (
	"os"
	"testing"

	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/testkit/testload"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
)

func TestMain(m *testing.M) {
	testload.TakeTurn()
	testload.Worlds(4)
	os.Exit(m.Run())
}

// stones is more than two pages.
const stones = 2100

// valley has its stones and its spawn point in the forest, which meets the town at x = 0.
func valley() worldtest.Options {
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

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func earn(t *testing.T, p *worldtest.Player, amount int) {
	t.Helper()
	if err := p.Call(t.Context(), "earn", amount, nil); err != nil {
		t.Fatal(err)
	}
}

func wantRefusal(t *testing.T, err error, code string) {
	t.Helper()
	if refusal.Code(err) != code {
		t.Errorf("got error %v, want a refusal with code %s", err, code)
	}
}
