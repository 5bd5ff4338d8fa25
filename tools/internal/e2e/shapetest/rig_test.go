// Package shapetest tests worlds whose areas are split, merged and redrawn while players play.
package shapetest

import (
	"fmt"
	"net"
	"net/netip"
	"os"
	"sync/atomic"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/testkit/testload"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
	"github.com/areamesh/areamesh/tools/internal/run/dev"
)

func TestMain(m *testing.M) {
	testload.TakeTurn()
	testload.Worlds(8)
	os.Exit(m.Run())
}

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

func start(t testing.TB, g *game.Game, mode, areas string) *worldtest.World {
	return worldtest.Start(t, worldtest.Options{Game: g, File: road(areas), Hosts: 4, Tweak: func(c *dev.Configs) {
		c.Balancer.BalanceMode = mode
		c.Balancer.BalanceInterval = 200 * time.Millisecond
		c.Balancer.BalanceCoolDown = 2 * time.Second
	}})
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func jump(t testing.TB, w *worldtest.World, p *worldtest.Player, x float64) {
	t.Helper()
	must(t, p.Call(t.Context(), "jump", x, nil))
	w.Await(func() error {
		return worldtest.Unless(p.Position().Distance(motion.Vec{X: x}) < 1, "a player is at %v, not at x = %g", p.Position(), x)
	})
}

// line joins a player for each x. If one's connection ever drops, the test fails.
func line(t *testing.T, w *worldtest.World, xs ...float64) (players []*worldtest.Player) {
	t.Helper()
	for _, x := range xs {
		p := w.JoinWith(client.Options{Name: fmt.Sprint("At", x), Dial: dialOnce(t)})
		jump(t, w, p, x)
		players = append(players, p)
	}
	return players
}

func dialOnce(t *testing.T) func(netip.AddrPort) (net.Conn, error) {
	var dialled atomic.Bool
	return func(to netip.AddrPort) (net.Conn, error) {
		if dialled.Swap(true) {
			t.Error("a player had to connect again")
		}
		return net.Dial("udp", to.String())
	}
}

func wantPlaying(t *testing.T, players []*worldtest.Player) {
	t.Helper()
	for _, p := range players {
		must(t, p.Call(t.Context(), "count", 0, nil))
	}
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
