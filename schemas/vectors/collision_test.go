package vectors_test

import (
	"encoding/json"
	"math"
	"testing"

	"google.golang.org/protobuf/encoding/protojson"

	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/pkg/motion"
)

func TestCollisions(t *testing.T) {
	box := func(x0, y0, z0, x1, y1, z1 float64) worldfile.Box {
		return worldfile.Box{Min: worldfile.Point{x0, y0, z0}, Max: worldfile.Point{x1, y1, z1}}
	}
	hills := func(k float64) *worldfile.Terrain {
		return &worldfile.Terrain{Origin: [2]float64{-2.1, 0.7}, Spacing: 2.3, Heights: [][]float64{{0, 0, 0.1}, {k, 1.1 * k, 0.8 * k}, {0.3, -k, 0}}}
	}
	corner, beam := []worldfile.Box{box(-9, 0, 2, 9, 3, 2.01), box(2.3, 0, -9, 3, 3, 9)}, []worldfile.Box{box(-9, 1.3, 1, 9, 2, 5.5)}
	var cases []object
	for _, c := range []struct {
		name      string
		obstacles []worldfile.Box
		terrain   *worldfile.Terrain
		from      motion.State
		in        motion.Input
		noPhysics bool
	}{
		{name: "corner", obstacles: corner},
		{name: "stairs and ledge", obstacles: []worldfile.Box{box(-9, 0, 1, 9, 0.3, 4), box(-9, 0, 2, 9, 0.7, 4)}},
		{name: "step without headroom", obstacles: []worldfile.Box{box(-9, 0, 2, 9, 0.4, 4), box(-9, 2, -9, 9, 3, 9)}},
		{name: "jump onto a box", obstacles: []worldfile.Box{box(-9, 0, 1.5, 9, 1, 9)}, in: motion.Input{Jump: true}},
		{name: "jump under a ceiling", obstacles: []worldfile.Box{box(-9, 2.2, -9, 9, 3, 9)}, in: motion.Input{Jump: true}},
		{name: "crouch", obstacles: beam, in: motion.Input{Crouch: true}},
		{name: "inside a wall", obstacles: corner, from: motion.State{Position: motion.Vec{X: 2.4, Z: 1}}},
		{name: "thrown", obstacles: corner, from: motion.State{Velocity: motion.Vec{X: -30, Y: 6, Z: 300}}},
		{name: "hills", terrain: hills(0.9), in: motion.Input{Sprint: true}},
		{name: "cliff", terrain: hills(4)},
		{name: "slip", terrain: hills(4), from: motion.State{Position: motion.Vec{Z: 3.3}}},
		{name: "no physics", obstacles: corner, from: motion.State{Position: motion.Vec{Y: 1}}, in: motion.Input{Jump: true}, noPhysics: true},
	} {
		message := (&worldfile.Scene{
			Obstacles: c.obstacles, Terrain: c.terrain,
			Areas: map[string]*worldfile.Area{"main": {Min: worldfile.Point{-20, -20, -20}, Max: worldfile.Point{20, 20, 20}}},
		}).Geometry()
		g := geo.Geometry(message)
		if c.noPhysics {
			g = g.WithoutPhysics()
		}
		cases = append(cases, object{
			"name": c.name, "geometry": json.RawMessage(must(protojson.Marshal(message))), "noPhysics": c.noPhysics,
			"tickRate": runRate, "from": stateJSON(c.from.Snap()), "steps": runSteps(c.from, c.in, g),
		})
	}
	check(t, "collisions.json", "Runs of steps from a state, each input beside its result. The geometry is in the JSON form of Protocol Buffers. Compare exactly.", cases)
}

const runRate = 12

// runSteps goes forward for 15 ticks and rests for one. It jumps only at first, and crouches only for half a second.
func runSteps(from motion.State, wish motion.Input, g *motion.Geometry) []object {
	s, steps := from.Snap(), []object{}
	for tick := range 16 {
		raw := wish
		raw.Forward = math.Min(float64(15-tick), 1)
		raw.Yaw = 0.4
		raw.Jump = raw.Jump && tick == 0
		raw.Crouch = raw.Crouch && tick < 6
		in := must(raw.Normalize())
		s = motion.Step(s, in, runRate, g)
		steps = append(steps, object{"input": inputJSON(in), "position": s.Position, "velocity": s.Velocity, "stance": s.Stance})
	}
	return steps
}
