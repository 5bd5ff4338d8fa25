package play

import (
	"fmt"
	"testing"

	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
	"github.com/areamesh/areamesh/tools/internal/run/dev"
)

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

// wantPlaying requires that a player still has their entity and can move it.
func wantPlaying(t *testing.T, p *worldtest.Player, to motion.Vec) {
	t.Helper()
	p.WalkTo(to)
	if got := p.Self().Entity; got != p.EntityID {
		t.Fatalf("entity %d has become %d", p.EntityID, got)
	}
}

func mustStop(t *testing.T, s *dev.Service) {
	t.Helper()
	if err := s.Stop(); err != nil {
		t.Fatal(err)
	}
}

func wantReplaced(t *testing.T, p *worldtest.Player) {
	t.Helper()
	worldtest.Receive(t, "the older session to end", p.Done())
	worldtest.WantRefusal(t, p.Err(), refusal.Replaced)
}

// awaitEmpty waits until only the room's scene entity is left.
func awaitEmpty(w *worldtest.World) {
	w.Await(func() error {
		held := w.Area("forest").Entities + w.Area("town").Entities + w.Area("hills").Entities
		players := w.Players()
		return worldtest.Unless(held == 1 && len(players) == 0, "the areas hold %d entities, and the console lists %v", held, players)
	})
}
