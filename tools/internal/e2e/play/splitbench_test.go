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
	"github.com/areamesh/areamesh/tools/internal/e2e/fixture"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
	"github.com/areamesh/areamesh/tools/internal/run/dev"
)

func startRoad(t testing.TB, g *game.Game, mode, areas string) *worldtest.World {
	return worldtest.Start(t, worldtest.Options{Game: g, File: fixture.Road(areas), Hosts: 4, Tweak: func(c *dev.Configs) {
		c.Balancer.BalanceMode = mode
		c.Balancer.BalanceInterval = 200 * time.Millisecond
		c.Balancer.BalanceCoolDown = 2 * time.Second
	}})
}

// BenchmarkSplitOfAThousandPlayers times a split from the command until every entity has moved.
func BenchmarkSplitOfAThousandPlayers(b *testing.B) {
	const players, gap = 1000, 20
	g := fixture.RoadGame()
	var joined atomic.Int32
	g.Player().OnSpawn(func(c *game.Context) { c.Teleport(motion.Vec{X: float64(gap*joined.Add(1)) - players*gap/2}) })
	w := startRoad(b, g, "off", fixture.Strip("square", -players*gap/2, players*gap/2+gap, "max_players: 1000"))
	worldtest.Check(b, worldtest.Together(20, func(i int) (err error) {
		for n := i; n < players && err == nil; n += 20 {
			_, err = w.Connect(client.Options{Name: fmt.Sprint("P", n), On: client.Handlers{Queue: worldtest.WaitInQueue}})
		}
		return err
	}))
	fixture.AwaitAreas(&w.Operator, 1, 1, func(a *schemas.AreaInfo) bool { return a.Players == players })
	for b.Loop() {
		_, err := w.Console.Split(b.Context(), "square")
		b.StopTimer()
		worldtest.Check(b, err)
		fixture.AwaitAreas(&w.Operator, 2, 2, func(a *schemas.AreaInfo) bool { return a.Players >= players/2-1 && a.Players <= players/2+1 })
		w.Audit(players)
		_, err = w.Console.Merge(b.Context(), "square")
		worldtest.Check(b, err)
		b.StartTimer()
	}
}
