package motion_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/areamesh/areamesh/pkg/motion"
)

// countryside returns a million triangles: rolling ground of 680 m a side in squares of 1 m, and turned huts on it.
func countryside(random *rand.Rand) (m mesh) {
	at := func(x, z float64) vec { return vec{X: x, Y: 5 + 3*math.Sin(x/9)*math.Cos(z/13), Z: z} }
	for x := range 680 {
		for z := range 680 {
			x, z := float64(x)+0.3, float64(z)+0.3
			m = append(m, quad(at(x, z), at(x+1, z), at(x+1, z+1), at(x, z+1))...)
		}
	}
	for len(m) < 1_000_000 {
		place := at(680*random.Float64(), 680*random.Float64())
		for _, t := range turned(cuboid(box(-1.5, -1, -1, 1.5, 3, 1)), 7*random.Float64()) {
			m = append(m, motion.Triangle{t[0].Add(place), t[1].Add(place), t[2].Add(place)})
		}
	}
	return m
}

// The bodies are spread over the whole level and take turns, so that what each needs has left the nearest caches.
func BenchmarkLevel(b *testing.B) {
	random := rand.New(rand.NewPCG(7, 1))
	g := must(motion.NewGeometry(box(1, -10, 1, 680, 50, 680), nil, nil)).WithLevel(levelOf(b, countryside(random)))
	type walker struct {
		state motion.State
		goal  vec
		input motion.Input
		motion.Walker
	}
	walkers := make([]walker, 10_000)
	for i := range walkers {
		walkers[i].state.Position = g.Stand(vec{X: 1 + 678*random.Float64(), Y: 20, Z: 1 + 678*random.Float64()})
	}
	run := func(name string, move func(*walker)) {
		b.Run(name, func(b *testing.B) {
			for i := 0; b.Loop(); i++ {
				w := &walkers[i%len(walkers)]
				if i/len(walkers)%240 == 0 {
					yaw := motion.UnpackAngle(uint16(random.Uint32()))
					w.input = motion.Input{Forward: 1, Yaw: yaw, Sprint: random.IntN(2) == 0, Jump: random.IntN(8) == 0}
					w.goal = w.state.Position.Add(turn(vec{Z: 30}, yaw))
				}
				move(w)
			}
		})
	}
	run("Step", func(w *walker) { w.state = motion.Step(w.state, w.input, 60, g) })
	run("Walk", func(w *walker) { w.state, _ = motion.Walk(w.state, w.goal, 2, 60, g) })
	run("Walker", func(w *walker) { w.state, _ = w.Walk(w.state, w.goal, 2, 60, g) })
	run("Raycast30m", func(w *walker) { g.Raycast(w.state.Position.Add(vec{Y: 1.6}), w.goal.Add(vec{Y: 1.6})) })
}

// A body pushes into a slope that has nearly as many triangles in one place as a level may have.
func BenchmarkDensestPlace(b *testing.B) {
	g := meshed(b, sheet(vec{X: 0.1, Z: 0.5}, vec{X: 0.8}, vec{Y: 1.5, Z: 0.4}, 0.0125))
	s := motion.State{Position: vec{X: 0.5}}
	for b.Loop() {
		s = motion.Step(s, motion.Input{Forward: 1}, 60, g)
	}
}
