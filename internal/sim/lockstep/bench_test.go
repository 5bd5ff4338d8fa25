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
	"github.com/areamesh/areamesh/internal/testkit/leveltest"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/game/ai"
	"github.com/areamesh/areamesh/pkg/motion"
)

// BenchmarkTick times one area's whole tick at 60 Hz: the simulation, the encoding of feed frames, and
// the cutting and appending of journal entries and checkpoints. The area is 1 km across, with 900 obstacles.
// In the level, those are meshes that stand on hills, with 1,000,000 triangles in all.
func BenchmarkTick(b *testing.B) {
	const most = area.MaxEntities - 1 // The scene is an entity, too.
	for _, size := range []struct {
		wandering, idle int
		level           bool
	}{{0, 0, false}, {0, most, false}, {10_000, 0, false}, {10_000, most - 10_000, false}, {10_000, 0, true}} {
		b.Run(fmt.Sprintf("level=%t/wandering=%d/idle=%d", size.level, size.wandering, size.idle), func(b *testing.B) {
			config := amongBoxes()
			if size.level {
				config = onHills()
			}
			w := populate(b, config, size.wandering, size.idle)
			for range 600 {
				w.Step()
			}
			timeTicks(b, w)
		})
	}
}

// BenchmarkStampede times the ticks after 1,000 NPCs in that level have been sent to its far corner in one tick.
func BenchmarkStampede(b *testing.B) {
	w := populate(b, onHills(), 1000, 0)
	for range 120 {
		w.Step()
	}
	corner := w.Geometry.Stand(motion.Vec{X: 470, Y: 20, Z: 470})
	for _, e := range w.OfType("deer") {
		err := w.Do(e.ID, func(turn *entity.Turn) error {
			(*game.Context)(turn).HeadFor(corner, 2)
			return nil
		})
		if err != nil {
			b.Fatal(err)
		}
	}
	timeTicks(b, w)
}

// timeTicks is a benchmark's loop. It reports the longest tick, and how many NPCs walk and wait for a search after the last.
func timeTicks(b *testing.B, w *lockstep.World) {
	b.ReportAllocs()
	var longest time.Duration
	for b.Loop() {
		began := time.Now()
		w.Step()
		longest = max(longest, time.Since(began))
	}
	moving, waiting := 0, 0
	for _, e := range w.OfType("deer") {
		if e.Route.GetWantsSearch() {
			waiting++
		} else if e.Route != nil {
			moving++
		}
	}
	b.ReportMetric(float64(moving), "walking")
	b.ReportMetric(float64(waiting), "waiting")
	b.ReportMetric(longest.Seconds()*1000, "longest-ms")
	if failures := w.TakeFailures(); len(failures) > 0 {
		b.Fatal(failures)
	}
}

func benchFile(sceneKey string) []byte {
	return []byte("{version: 1, name: bench, start: main, scenes: {main: {spawn_points: [[-9, 0, -9]], " + sceneKey + "}}}")
}

func amongBoxes() lockstep.Config {
	var obstacles []string
	for i := range 900 {
		x, z := i%30*32-480, i/30*32-480
		obstacles = append(obstacles, fmt.Sprintf("{min: [%d, 0, %d], max: [%d, 3, %d]}", x, z, x+6, z+6))
	}
	return lockstep.Config{World: benchFile("obstacles: [" + strings.Join(obstacles, ",") + "]")}
}

func onHills() lockstep.Config {
	var mesh leveltest.Mesh
	for i := range 900 {
		x, z := float64(i%30*32-480), float64(i/30*32-480)
		mesh = append(mesh, leveltest.Box(leveltest.V(x, 0, z), leveltest.V(x+6, 7, z+6))...)
	}
	mesh = append(mesh, leveltest.Rolling(1_000_000-len(mesh), 1.42)...)
	return lockstep.Config{World: benchFile("level: hills.glb"), Folder: leveltest.Folder(map[string][]byte{"hills.glb": mesh.GLB()})}
}

// drawPlace returns a place on the ground, outside the obstacles.
func drawPlace(g *motion.Geometry, random *rand.Rand) motion.Vec {
	for {
		at := motion.Vec{X: random.Float64()*950 - 475, Z: random.Float64()*950 - 475}
		if !g.HasLevel() {
			return g.Free(at, g.Bounds)
		}
		at.Y = g.Ground(at.Add(motion.Vec{Y: 20}))
		if at.Y < 6 {
			return at
		}
	}
}

func populate(b testing.TB, config lockstep.Config, wandering, idle int) *lockstep.World {
	g := game.New()
	health, label := game.NewTrait(g, "health", 100), game.NewTrait(g, "label", "")
	deer, tree := g.Type("deer", health).Size(motion.Vec{X: 1, Y: 2, Z: 1}), g.Type("tree", label).Size(motion.Vec{X: 1, Y: 8, Z: 1})
	ai.Add(g, deer, ai.Behaviour{Wander: 20})
	// A durable change on every tick keeps the journal as busy as players would.
	g.Scene().With(health).OnTick(func(c *game.Context) { health.Set(c, health.Get(c)+1) })
	config.Game = entity.RulesOf(g)
	w, err := lockstep.New(config)
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(w.Close)
	random := rand.New(rand.NewPCG(1, 2))
	for i := range wandering + idle {
		kind, at := tree, drawPlace(w.Geometry, random)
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
