package shapetest

import (
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
	"github.com/areamesh/areamesh/tools/internal/ops/console"
)

func TestFiftySplitsAndMergesLoseAndRepeatNothing(t *testing.T) {
	t.Parallel()
	w := start(t, roadGame(), "off", strip("square", 0, 200, "max_players: 50"))
	players := line(t, w, 80, 95, 105, 120)
	for _, p := range players {
		var yaw float64
		p.Steer(func(motion.State) motion.Input {
			yaw += 0.05
			return motion.Input{Forward: 1, Yaw: yaw}
		})
	}
	var over atomic.Bool
	defer over.Store(true)
	posts, played := 0, make(chan error, 1)
	go func() {
		var err error
		for ; err == nil && !over.Load(); posts++ {
			err = playRound(t, players, posts)
		}
		played <- err
	}()
	for range 50 {
		_, err := w.Console.Split(t.Context(), "square")
		must(t, err)
		_, err = w.Console.Merge(t.Context(), "square")
		must(t, err)
	}
	over.Store(true)
	must(t, worldtest.Receive(t, "the last round", played))
	w.Audit(len(players) + posts)
	t.Logf("%d rounds", posts)
}

// playRound has every player count, and all try to place a post on one new spot.
func playRound(t *testing.T, players []*worldtest.Player, round int) error {
	spot := motion.Vec{X: float64(70 + round*7%60), Y: float64(round / 1800), Z: float64(round/60%30 - 15)}
	var won atomic.Int32
	err := worldtest.Together(len(players), func(i int) error {
		var count int
		if err := players[i].Call(t.Context(), "count", 0, &count); err != nil || count != round+1 {
			return fmt.Errorf("round %d counts %d (error: %w)", round, count, err)
		}
		err := players[i].Call(t.Context(), "place", spot, nil)
		if err == nil {
			won.Add(1)
		} else if refusal.Code(err) != refusal.Overlap {
			return fmt.Errorf("placing in round %d: %w", round, err)
		}
		return nil
	})
	if err != nil {
		return err
	}
	// This keeps the players under the gateway's request rate.
	time.Sleep(80 * time.Millisecond)
	return worldtest.Unless(won.Load() == 1, "%d posts stand at %v", won.Load(), spot)
}

func TestApplyAddsResizesAndRemovesAreasUnderPlayers(t *testing.T) {
	t.Parallel()
	w := start(t, roadGame(), "off", strip("a", 0, 200, "")+strip("b", 200, 400, ""))
	players := line(t, w, 20, 150, 350)
	for _, p := range players {
		must(t, p.Call(t.Context(), "place", p.Position().Add(motion.Vec{Z: 3}), nil))
	}
	_, err := w.Console.Split(t.Context(), "a")
	must(t, err)
	for _, step := range []struct {
		areas string
		homes []string
	}{
		{strip("a", 0, 100, "") + strip("c", 100, 200, "") + strip("b", 200, 400, ""), []string{"a", "c", "b"}},
		{strip("a", 0, 300, "") + strip("d", 300, 400, ""), []string{"a", "a", "d"}},
		{strip("a", 0, 100, ""), []string{"a", "a", "a"}},
	} {
		file, err := worldfile.Parse("road.yaml", []byte(road(step.areas)))
		must(t, err)
		// Only the last step leaves anything without an area.
		_, err = w.Console.ApplyWith(t.Context(), file, console.ApplyOptions{Force: len(file.Scenes["road"].Areas) == 1})
		must(t, err)
		for i, p := range players {
			p.AwaitArea(step.homes[i])
		}
		n := len(file.Scenes["road"].Areas)
		awaitAreas(t, w, n, n, nil)
		wantPlaying(t, players)
		w.Audit(2 * len(players))
	}
}

func TestHalvesInheritTheirSettings(t *testing.T) {
	t.Parallel()
	w := start(t, roadGame(), "off", strip("on", 0, 200, "max_players: 7")+strip("mute", 200, 400, "max_players: 7, scripting: false"))
	for _, name := range []string{"on", "mute"} {
		_, err := w.Console.Split(t.Context(), name)
		must(t, err)
	}
	awaitAreas(t, w, 4, 4, func(a *schemas.AreaInfo) bool { return a.MaxPlayers == 7 })
	for i, p := range line(t, w, 150, 350) {
		p.AwaitArea([]string{"on.1", "mute.1"}[i])
		if err := p.CallEntity(t.Context(), p.EntityID, "word", nil, nil); (err == nil) != (i == 0) {
			t.Errorf("in %s the script answers %v", p.Self().AreaName, err)
		}
	}
}

func TestMigrateMovesPlayersAndOtherEntities(t *testing.T) {
	t.Parallel()
	w := start(t, roadGame(), "off", strip("a", 0, 200, "")+strip("b", 200, 400, ""))
	p := line(t, w, 20)[0]
	var post game.ID
	must(t, p.Call(t.Context(), "place", motion.Vec{X: 25, Z: 5}, &post))
	must(t, w.Console.Migrate(t.Context(), uint64(post), "b"))
	must(t, w.Console.Migrate(t.Context(), p.EntityID, "b"))
	p.AwaitArea("b")
	w.Await(func() error {
		e, _ := p.Entity(uint64(post))
		return worldtest.Unless(e.Latest.Position.X >= 200, "the post is at %v", e.Latest.Position)
	})
	if err := w.Console.Migrate(t.Context(), 12345, "a"); refusal.Code(err) != refusal.NotFound {
		t.Errorf("migrating an unknown entity gives %v", err)
	}
	w.Audit(2)
}
