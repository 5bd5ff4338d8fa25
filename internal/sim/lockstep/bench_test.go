package lockstep_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/sim/area"
	"github.com/areamesh/areamesh/internal/sim/lockstep"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/game/ai"
	"github.com/areamesh/areamesh/pkg/motion"
)

// BenchmarkTick times one area's whole tick at 60 Hz: the simulation, the encoding of feed frames, and
// the cutting and appending of journal entries and checkpoints. The area is 1 km across, with 900 obstacles.
func BenchmarkTick(b *testing.B) {
	const most = area.MaxEntities - 1 // The scene is an entity, too.
	for _, size := range []struct{ wandering, idle int }{{0, 0}, {0, most}, {10_000, 0}, {10_000, most - 10_000}} {
		b.Run(fmt.Sprintf("wandering=%d/idle=%d", size.wandering, size.idle), func(b *testing.B) {
			w := populate(b, size.wandering, size.idle)
			for range 600 {
				w.Step()
			}
			b.ReportAllocs()
			var longest time.Duration
			for b.Loop() {
				began := time.Now()
				w.Step()
				longest = max(longest, time.Since(began))
			}
			moving := 0
			for _, e := range w.OfType("deer") {
				if e.Route != nil {
					moving++
				}
			}
			b.ReportMetric(float64(moving), "walking")
			b.ReportMetric(longest.Seconds()*1000, "longest-ms")
			if failures := w.TakeFailures(); len(failures) > 0 {
				b.Fatal(failures)
			}
		})
	}
}

func populate(b testing.TB, wandering, idle int) *lockstep.World {
	g := game.New()
	health, label := game.NewTrait(g, "health", 100), game.NewTrait(g, "label", "")
	deer, tree := g.Type("deer", health).Size(motion.Vec{X: 1, Y: 2, Z: 1}), g.Type("tree", label).Size(motion.Vec{X: 1, Y: 8, Z: 1})
	ai.Add(g, deer, ai.Behaviour{Wander: 20})
	// A durable change on every tick keeps the journal as busy as players would.
	g.Scene().With(health).OnTick(func(c *game.Context) { health.Set(c, health.Get(c)+1) })
	var obstacles []string
	for i := range 900 {
		x, z := i%30*32-480, i/30*32-480
		obstacles = append(obstacles, fmt.Sprintf("{min: [%d, 0, %d], max: [%d, 3, %d]}", x, z, x+6, z+6))
	}
	file := "{version: 1, name: bench, start: main, scenes: {main: {spawn_points: [[-9, 0, -9]], obstacles: [" + strings.Join(obstacles, ",") + "]}}}"
	w, err := lockstep.New(lockstep.Config{Game: entity.RulesOf(g), World: []byte(file)})
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(w.Close)
	random := rand.New(rand.NewPCG(1, 2))
	for i := range wandering + idle {
		kind, at := tree, w.Geometry.Free(motion.Vec{X: random.Float64()*950 - 475, Z: random.Float64()*950 - 475}, w.Geometry.Bounds)
		if i < wandering {
			kind = deer
		}
		err := w.DoAt(at, func(turn *entity.Turn) error {
			(*game.Context)(turn).Spawn(kind, at)
			return nil
		})
		if err != nil {
			b.Fatal(err)
		}
	}
	return w
}
