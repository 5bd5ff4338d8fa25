package play

import (
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
	"github.com/areamesh/areamesh/tools/internal/run/dev"
)

func strip(name string, from, to int, settings string) string {
	return fmt.Sprintf("      %s: {min: [%d, -10, -20], max: [%d, 50, 20], %s}\n", name, from, to, settings)
}

func road(areas string) string {
	return `
name: road
max_players: 2000
types:
  player: {script: {file: p.star, source: "def on_request(ctx, sender, name, data):\n    return 1\n"}}
scenes:
  road:
    spawn_points: [[10, 0, 0]]
    view_distance: 30
    areas:
` + areas
}

// roadGame lets players jump, count, and place posts that may not overlap.
func roadGame() *game.Game {
	g := game.New()
	count, post := game.NewTrait(g, "count", 0), g.Type("post")
	g.Player().With(count)
	ground := game.NewClaim[int](g, "ground", nil, nil)
	game.OnRequest(g, "jump", func(c *game.Context, x float64) (int, error) {
		c.Teleport(motion.Vec{X: x})
		return 0, nil
	})
	game.OnRequest(g, "count", func(c *game.Context, _ int) (int, error) {
		count.Set(c, count.Get(c)+1)
		return count.Get(c), nil
	})
	game.OnRequest(g, "place", func(c *game.Context, at motion.Vec) (game.ID, error) {
		return ground.Spawn(c, motion.Box{Min: at, Max: at}.Grow(0.3), post, at, func(game.ID) int { return 0 }), nil
	})
	return g
}

func startRoad(t testing.TB, g *game.Game, mode, areas string) *worldtest.World {
	return worldtest.Start(t, worldtest.Options{Game: g, File: road(areas), Hosts: 4, Tweak: func(c *dev.Configs) {
		c.Balancer.BalanceMode = mode
		c.Balancer.BalanceInterval = 200 * time.Millisecond
		c.Balancer.BalanceCoolDown = 2 * time.Second
	}})
}

// awaitAreas waits until there are from least to most areas, all online, and each as wanted.
func awaitAreas(t testing.TB, w *worldtest.World, least, most int, wanted func(*schemas.AreaInfo) bool) (areas []*schemas.AreaInfo) {
	t.Helper()
	w.Await(func() (err error) {
		areas, err = w.Console.Areas(t.Context())
		ok := len(areas) >= least && len(areas) <= most
		for _, a := range areas {
			ok = ok && a.Online && (wanted == nil || wanted(a))
		}
		return worldtest.Unless(ok, "the areas are %v (error: %v)", areas, err)
	})
	return areas
}

// BenchmarkSplitOfAThousandPlayers times a split from the command until every entity has moved.
func BenchmarkSplitOfAThousandPlayers(b *testing.B) {
	const players, gap = 1000, 20
	g := roadGame()
	var joined atomic.Int32
	g.Player().OnSpawn(func(c *game.Context) { c.Teleport(motion.Vec{X: float64(gap*joined.Add(1)) - players*gap/2}) })
	w := startRoad(b, g, "off", strip("square", -players*gap/2, players*gap/2+gap, "max_players: 1000"))
	worldtest.Check(b, worldtest.Together(20, func(i int) (err error) {
		for n := i; n < players && err == nil; n += 20 {
			_, err = w.Connect(client.Options{Name: fmt.Sprint("P", n)})
		}
		return err
	}))
	awaitAreas(b, w, 1, 1, func(a *schemas.AreaInfo) bool { return a.Players == players })
	for b.Loop() {
		_, err := w.Console.Split(b.Context(), "square")
		b.StopTimer()
		worldtest.Check(b, err)
		awaitAreas(b, w, 2, 2, func(a *schemas.AreaInfo) bool { return a.Players >= players/2-1 && a.Players <= players/2+1 })
		w.Audit(players)
		_, err = w.Console.Merge(b.Context(), "square")
		worldtest.Check(b, err)
		b.StartTimer()
	}
}
