// Package playtest tests what players meet that needs real sockets, HTTP or NATS.
package playtest

import (
	"fmt"
	"os"
	"testing"

	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/testkit/testload"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
)

func TestMain(m *testing.M) {
	testload.TakeTurn()
	testload.Worlds(6)
	os.Exit(m.Run())
}

// seats limits the players of a world and of each of its areas.
type seats struct{ world, forest, town, hills int }

// valley is a world in which forest and town meet at x = 0, and hills lie beyond both from z = 50.
// Players spawn in the forest, 2 m from the town.
func valley(s seats) worldtest.Options {
	g := game.New()
	coins := game.NewTrait(g, "coins", 0)
	g.Player().With(coins)
	game.OnRequest(g, "earn", func(c *game.Context, amount int) (int, error) {
		coins.Set(c, coins.Get(c)+amount)
		return coins.Get(c), nil
	})
	return worldtest.Options{Game: g, File: fmt.Sprintf(`
name: valley
max_players: %d
start: overworld
scenes:
  overworld:
    kind: normal
    spawn_points: [[-2, 0, 0]]
    areas:
      forest: {min: [-200, -10, -200], max: [0, 50, 50], max_players: %d}
      hills: {min: [-200, -10, 50], max: [200, 50, 200], max_players: %d}
      town: {min: [0, -10, -200], max: [200, 50, 50], max_players: %d}
`, s.world, s.forest, s.hills, s.town)}
}

var roomy = seats{world: 100, forest: 50, town: 50, hills: 50}

// earn adds to the player's coins, which must then come to total.
func earn(t *testing.T, p *worldtest.Player, amount, total int) {
	t.Helper()
	var got int
	if err := p.Call(t.Context(), "earn", amount, &got); err != nil || got != total {
		t.Fatalf("earning %d gave %d coins and error %v, want %d", amount, got, err, total)
	}
}

func wantRefusal(t *testing.T, err error, code string) {
	t.Helper()
	if refusal.Code(err) != code {
		t.Fatalf("got %q (%v), want the refusal %q", refusal.Code(err), err, code)
	}
}

// wantSame requires that a later login plays the entity of an earlier one.
func wantSame(t *testing.T, earlier, later *worldtest.Player) {
	t.Helper()
	if later.ID != earlier.ID || later.EntityID != earlier.EntityID {
		t.Fatalf("player %s with entity %d came back as %s with %d", earlier.ID, earlier.EntityID, later.ID, later.EntityID)
	}
}

func transfer(t *testing.T, w *worldtest.World, p *worldtest.Player, area string) {
	t.Helper()
	if _, err := w.Console.Transfer(t.Context(), p.ID, area); err != nil {
		t.Fatalf("transfer to %s: %v", area, err)
	}
	p.AwaitArea(area)
}
