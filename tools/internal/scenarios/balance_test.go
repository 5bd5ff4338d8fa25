package scenarios

import (
	"slices"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/testkit/simulator"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/schemas"
	"github.com/areamesh/areamesh/tools/internal/e2e/driver"
	"github.com/areamesh/areamesh/tools/internal/e2e/fixture"
)

func TestACrowdSplitsItsAreaWhichMergesWhenItScatters(t *testing.T) {
	t.Parallel()
	for name, rivals := range map[string]int{"one balancer": 0, "two balancers": 1} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := startRoad(t, fixture.RoadGame(), "auto", fixture.Strip("square", 0, 400, "max_players: 5")+fixture.Strip("fields", 400, 1000, "max_players: 50"))
			for range rivals {
				w.launch(simulator.Balancer)
			}
			players := line(t, w, 140, 180, 220, 260, 300)
			notNearlyFull := func(a *schemas.AreaInfo) bool { return a.Players <= 4 }
			fixture.AwaitAreas(&w.Operator, 3, 8, notNearlyFull)
			// The others arrive at the spawn point's end, and fill that half in turn.
			for _, x := range []float64{60, 80, 100, 120} {
				w.Await(func() error { return driver.Unless(inSquare(w) < 5, "the square is still full") })
				players = append(players, line(t, w, x)...)
			}
			fixture.AwaitAreas(&w.Operator, 4, 8, notNearlyFull)
			w.Audit(len(players))
			for i, p := range players {
				jump(t, w, p, float64(450+60*i))
			}
			fixture.AwaitAreas(&w.Operator, 2, 2, nil)
			wantAnswered(players)
			w.Audit(len(players))
		})
	}
}

func inSquare(w *world) (players int) {
	square := w.Area("square").Id
	for _, p := range w.Players() {
		if p.Area == square {
			players++
		}
	}
	return players
}

func TestCostlyCodeSplitsItsAreaOverHosts(t *testing.T) {
	t.Parallel()
	g := fixture.RoadGame()
	var w *world
	costly := false
	g.Player().OnTick(func(c *game.Context) {
		if costly {
			// The host's loop waits here, as it would for slow code.
			_ = task.Sleep(w.Context(), time.Second/time.Duration(4*c.TickRate()))
		}
	})
	w = startRoad(t, g, "auto", fixture.Strip("square", 0, 400, "max_players: 50"))
	players := line(t, w, 50, 150, 250, 350)
	costly = true
	areas := fixture.AwaitAreas(&w.Operator, 2, 2, func(a *schemas.AreaInfo) bool { return a.Players < 4 && a.Load < 0.8 })
	if !slices.ContainsFunc(areas, func(a *schemas.AreaInfo) bool { return a.Host != areas[0].Host }) {
		t.Errorf("all areas are on one host: %v", areas)
	}
	costly = false
	fixture.AwaitAreas(&w.Operator, 1, 1, nil)
	wantAnswered(players)
	w.Audit(len(players))
}

func TestPlanModeSaysWhyAndChangesNothing(t *testing.T) {
	t.Parallel()
	w := startRoad(t, fixture.RoadGame(), "plan", fixture.Strip("square", 0, 400, "max_players: 2"))
	line(t, w, 100, 300)
	// A step that had been taken would not be planned again.
	for range 3 {
		w.Await(func() error {
			pass, err := w.Console.Balance(w.Context())
			steps := pass.GetEvents()
			return driver.Unless(len(steps) == 1 && !steps[0].Applied && steps[0].Reason == "it has 2 of its 2 players", "the pass is %v (error: %v)", pass, err)
		})
	}
	fixture.AwaitAreas(&w.Operator, 1, 1, func(a *schemas.AreaInfo) bool { return a.Players == 2 })
}
