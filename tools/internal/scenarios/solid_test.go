package scenarios

import (
	"math"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/sim/replay"
	"github.com/areamesh/areamesh/internal/testkit/simulator"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/tools/internal/e2e/driver"
	"github.com/areamesh/areamesh/tools/internal/e2e/fixture"
)

// fenceGame lets a player put a fence along the whole road, at z = 5, and open it.
func fenceGame() *game.Game {
	g := fixture.RoadGame()
	fence := g.Type("fence").Size(motion.Vec{X: 200, Y: 3, Z: 0.1}).Solid()
	game.OnRequest(g, "fence", func(c *game.Context, x float64) (game.ID, error) {
		return c.Spawn(fence, motion.Vec{X: x, Z: 5}), nil
	})
	game.OnEntityRequest(fence, "open", func(c *game.Context, _ game.Sender, _ int) (int, error) {
		c.SetOpen(true)
		return 0, nil
	})
	return g
}

func TestASolidHoldsThroughSplitsMergesAndFailoversAndItsRecordingVerifies(t *testing.T) {
	t.Parallel()
	w := startRoad(t, fenceGame(), "off", fixture.Strip("square", 0, 200, "max_players: 50"))
	pieces := w.overhear(w.sim.Subjects.Tape("recorder"))
	record := func() {
		bus.Publish(w.sim.Operator.Bus, w.sim.Subjects.TapeLease(), &pb.TapeLease{Recorder: "recorder", Room: "road"})
		w.sim.Advance(time.Second)
	}
	players := line(t, w, 20, 90, 110, 180)
	var fence game.ID
	driver.Check(t, players[1].Call(w.Context(), "fence", 95, &fence))
	record()
	for _, p := range players {
		p.Steer(func(motion.State) motion.Input { return motion.Input{Forward: 1, Sprint: true} })
	}
	wantHeld := func(after string) {
		record()
		for _, p := range players {
			if at := p.Position(); math.Abs(at.Z-4.55) > 0.01 {
				t.Fatalf("after %s, a player is at %v", after, at)
			}
		}
	}
	for range 3 {
		_, err := w.Console.Split(w.Context(), "square")
		driver.Check(t, err)
		wantHeld("a split")
		_, err = w.Console.Merge(w.Context(), "square")
		driver.Check(t, err)
		wantHeld("a merge")
	}
	verifier := replay.NewVerifier(entity.RulesOf(fenceGame()))
	for _, data := range *pieces {
		driver.Check(t, verifier.Take(simulator.Decode[pb.TapePiece](data)))
	}
	if verifier.Mismatch != nil || verifier.Ticks < 300 {
		t.Errorf("of %d ticks, one differs: %+v", verifier.Ticks, verifier.Mismatch)
	}

	_, err := w.Console.Split(w.Context(), "square")
	driver.Check(t, err)
	for _, area := range w.sim.Map("road").Areas {
		w.sim.HostOf(area.Id).Kill()
		w.launch(simulator.Host)
		w.sim.Advance(5 * time.Second)
		wantAnswered(players)
		wantHeld("a failover")
	}
	driver.Check(t, players[1].CallEntity(w.Context(), uint64(fence), "open", 0, nil))
	for _, p := range players {
		w.until("a player is through", func() bool { return p.Position().Z > 10 })
	}
}
