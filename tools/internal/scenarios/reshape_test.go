package scenarios

import (
	"fmt"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/testkit/simulator"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
	"github.com/areamesh/areamesh/tools/internal/e2e/driver"
	"github.com/areamesh/areamesh/tools/internal/e2e/fixture"
	"github.com/areamesh/areamesh/tools/internal/ops/console"
)

func startRoad(t *testing.T, g *game.Game, mode, areas string) *world {
	return start(t, setup{
		Game: g, File: fixture.Road(areas), Copies: map[simulator.Service]int{simulator.Host: 4},
		Configure: func(c *simulator.Configs) {
			c.Balancer.Mode = mode
			c.Balancer.Interval = 200 * time.Millisecond
			c.Balancer.Policy.CoolDown = 2 * time.Second
		},
	})
}

func jump(t testing.TB, w *world, p *driver.Player, x float64) {
	t.Helper()
	driver.Check(t, p.Call(w.Context(), "jump", x, nil))
	w.Await(func() error {
		return driver.Unless(p.Position().Distance(motion.Vec{X: x}) < 1, "a player is at %v, not at x = %g", p.Position(), x)
	})
}

// line joins a player for each x. If one's connection ever drops, the test fails.
func line(t *testing.T, w *world, xs ...float64) (players []*driver.Player) {
	t.Helper()
	for _, x := range xs {
		p := w.JoinWith(client.Options{Name: fmt.Sprint("At", x), On: client.Handlers{State: func(state client.State, cause error) {
			if state == client.Reconnecting {
				t.Errorf("a player had to connect again: %v", cause)
			}
		}}})
		jump(t, w, p, x)
		players = append(players, p)
	}
	return players
}

func wantAnswered(players []*driver.Player) {
	for _, p := range players {
		p.MustCall("count", 0)
	}
}

func TestFiftySplitsAndMergesLoseAndRepeatNothing(t *testing.T) {
	t.Parallel()
	w := startRoad(t, fixture.RoadGame(), "off", fixture.Strip("square", 0, 200, "max_players: 50"))
	players := line(t, w, 80, 95, 105, 120)
	for _, p := range players {
		var yaw float64
		p.Steer(func(motion.State) motion.Input {
			yaw += 0.05
			return motion.Input{Forward: 1, Yaw: yaw}
		})
	}
	over, posts := false, 0
	played := w.inBackground(func() (err error) {
		for ; err == nil && !over; posts++ {
			err = playRound(w, players, posts)
		}
		return err
	})
	for range 50 {
		_, err := w.Console.Split(w.Context(), "square")
		driver.Check(t, err)
		_, err = w.Console.Merge(w.Context(), "square")
		driver.Check(t, err)
	}
	over = true
	driver.Check(t, played())
	w.Audit(len(players) + posts)
	t.Logf("%d rounds", posts)
}

// playRound has every player count, and all try to place a post on one new spot.
func playRound(w *world, players []*driver.Player, round int) error {
	spot := motion.Vec{X: float64(70 + round*7%60), Y: float64(round / 1800), Z: float64(round/60%30 - 15)}
	won := 0
	err := driver.Together(w.Context(), len(players), func(i int) error {
		var count int
		if err := players[i].Call(w.Context(), "count", 0, &count); err != nil || count != round+1 {
			return fmt.Errorf("round %d counts %d (error: %w)", round, count, err)
		}
		err := players[i].Call(w.Context(), "place", spot, nil)
		if err == nil {
			won++
		} else if refusal.Code(err) != refusal.Overlap {
			return fmt.Errorf("placing in round %d: %w", round, err)
		}
		return nil
	})
	if err != nil {
		return err
	}
	// This keeps the players under the gateway's request rate.
	if err := task.Sleep(w.Context(), 80*time.Millisecond); err != nil {
		return err
	}
	return driver.Unless(won == 1, "%d posts stand at %v", won, spot)
}

func TestApplyAddsResizesAndRemovesAreasUnderPlayers(t *testing.T) {
	t.Parallel()
	w := startRoad(t, fixture.RoadGame(), "off", fixture.Strip("a", 0, 200, "")+fixture.Strip("b", 200, 400, ""))
	players := line(t, w, 20, 150, 350)
	for _, p := range players {
		driver.Check(t, p.Call(w.Context(), "place", p.Position().Add(motion.Vec{Z: 3}), nil))
	}
	_, err := w.Console.Split(w.Context(), "a")
	driver.Check(t, err)
	for _, step := range []struct {
		areas string
		homes []string
	}{
		{fixture.Strip("a", 0, 100, "") + fixture.Strip("c", 100, 200, "") + fixture.Strip("b", 200, 400, ""), []string{"a", "c", "b"}},
		{fixture.Strip("a", 0, 300, "") + fixture.Strip("d", 300, 400, ""), []string{"a", "a", "d"}},
		{fixture.Strip("a", 0, 100, ""), []string{"a", "a", "a"}},
	} {
		file, err := worldfile.Parse("road.yaml", []byte(fixture.Road(step.areas)))
		driver.Check(t, err)
		// Only the last step leaves anything without an area.
		_, err = w.Console.ApplyWith(w.Context(), file, console.ApplyOptions{Force: len(file.Scenes["road"].Areas) == 1})
		driver.Check(t, err)
		for i, p := range players {
			p.AwaitArea(step.homes[i])
		}
		n := len(file.Scenes["road"].Areas)
		fixture.AwaitAreas(&w.Operator, n, n, nil)
		wantAnswered(players)
		w.Audit(2 * len(players))
	}
}

func TestHalvesInheritTheirSettings(t *testing.T) {
	t.Parallel()
	w := startRoad(t, fixture.RoadGame(), "off", fixture.Strip("on", 0, 200, "max_players: 7")+fixture.Strip("mute", 200, 400, "max_players: 7, scripting: false"))
	for _, name := range []string{"on", "mute"} {
		_, err := w.Console.Split(w.Context(), name)
		driver.Check(t, err)
	}
	fixture.AwaitAreas(&w.Operator, 4, 4, func(a *schemas.AreaInfo) bool { return a.MaxPlayers == 7 })
	for i, p := range line(t, w, 150, 350) {
		p.AwaitArea([]string{"on.1", "mute.1"}[i])
		if err := p.CallEntity(w.Context(), p.EntityID, "word", nil, nil); (err == nil) != (i == 0) {
			t.Errorf("in %s the script answers %v", p.Self().AreaName, err)
		}
	}
}

func TestMigrateMovesPlayersAndOtherEntities(t *testing.T) {
	t.Parallel()
	w := startRoad(t, fixture.RoadGame(), "off", fixture.Strip("a", 0, 200, "")+fixture.Strip("b", 200, 400, ""))
	p := line(t, w, 20)[0]
	var post game.ID
	driver.Check(t, p.Call(w.Context(), "place", motion.Vec{X: 25, Z: 5}, &post))
	driver.Check(t, w.Console.Migrate(w.Context(), uint64(post), "b"))
	driver.Check(t, w.Console.Migrate(w.Context(), p.EntityID, "b"))
	p.AwaitArea("b")
	w.Await(func() error {
		e, _ := p.Entity(uint64(post))
		return driver.Unless(e.Latest.Position.X >= 200, "the post is at %v", e.Latest.Position)
	})
	if err := w.Console.Migrate(w.Context(), 12345, "a"); refusal.Code(err) != refusal.NotFound {
		t.Errorf("migrating an unknown entity gives %v", err)
	}
	w.Audit(2)
}
