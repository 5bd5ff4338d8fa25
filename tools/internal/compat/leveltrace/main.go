// Leveltrace prints seeded random runs of the movement step among triangles, blocks and solids, one JSON
// object to a line. The JavaScript tests compare with it, and .ci/run compares its output on two processors.
// So it uses only arithmetic that all of them agree on, and imports little, to compile quickly for another.
package main

import (
	"encoding/json"
	"flag"
	"log"
	"math/rand/v2"
	"os"

	"github.com/areamesh/areamesh/pkg/motion"
)

const stepsPerRun = 250

type object = map[string]any

func main() {
	seed := flag.Uint64("seed", 1, "seed of the random numbers")
	runs := flag.Int("runs", 400, "runs of 250 steps, each in a scene of its own")
	flag.Parse()
	d, out := dice{rand.New(rand.NewPCG(*seed, 0))}, json.NewEncoder(os.Stdout)
	for range *runs {
		if err := out.Encode(d.run()); err != nil {
			log.Fatal(err)
		}
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func (d dice) run() object {
	scene, solids := d.scene(), motion.NewSolids()
	g := scene.geometry.WithSolids(solids)
	tickRate := pick(d, 2, 10, 20, 30, 60, 64, 128)
	var (
		state motion.State
		raw   motion.Input
		steps = make([]object, stepsPerRun)
	)
	for i := range steps {
		step := object{}
		if i == 0 || d.oneIn(50) {
			state = d.state(scene)
			step["from"] = stateJSON(state)
		}
		if id := d.Uint64N(8); d.oneIn(12) {
			// Some shut on the body, and a few are too large to leave.
			block := d.block(state.Position.Add(d.vec(2, 0, 2)), 3)
			if d.oneIn(500) {
				block.Size = motion.Vec{X: 14, Y: 12, Z: 14}
			}
			solids.Set(id, block)
			step["set"] = object{"id": id, "block": object{"base": block.Base, "size": block.Size, "yaw": block.Yaw}}
		} else if d.oneIn(20) {
			solids.Remove(id)
			step["remove"] = id
		}
		if i == 0 || d.oneIn(12) {
			raw = motion.Input{Forward: pick(d, 0.0, 1, 1, 0.1), Right: pick(d, 0, d.around(1)), Yaw: d.around(4), Sprint: d.oneIn(2), Crouch: d.oneIn(5)}
		}
		raw.Yaw += d.around(0.1)
		raw.Jump = d.oneIn(25)
		in := must(raw.Normalize())
		state = motion.Step(state, in, tickRate, g)
		step["input"] = object{"forward": in.Forward, "right": in.Right, "yaw": in.Yaw, "pitch": in.Pitch, "jump": in.Jump, "sprint": in.Sprint, "crouch": in.Crouch}
		step["to"] = stateJSON(state)
		steps[i] = step
	}
	return object{"geometry": scene.message, "level": scene.level, "tickRate": tickRate, "steps": steps, "queries": d.queries(scene, g)}
}

// state may be buried, or thrown.
func (d dice) state(s *scene) motion.State {
	state := motion.State{Position: d.place(s)}
	if !d.oneIn(3) {
		state.Position = s.geometry.Stand(state.Position)
	}
	if d.oneIn(5) {
		most := pick(d, 10.0, 10, 300)
		state.Velocity = d.vec(most, most, most)
	}
	return state.Snap()
}

// queries returns the answers to what only servers ask, which a replay needs to be the same on any processor.
func (d dice) queries(s *scene, g *motion.Geometry) (answers []any) {
	for range 10 {
		from, to := g.Stand(d.place(s)), d.place(s)
		share, hit := g.Raycast(from.Add(motion.Vec{Y: 1}), to)
		strode, ok := g.Stride(from, d.vec(1, 0, 1))
		var walker motion.Walker
		walked := motion.State{Position: from}
		for range 20 {
			walked, _ = walker.Walk(walked, to, 5, 60, g)
		}
		blocked := g.Blocked(motion.Standing(to, motion.Vec{X: 1, Y: 2, Z: 1}))
		answers = append(answers, from, share, hit, strode, ok, stateJSON(walked), blocked, g.Ground(to), g.Floors(to.X, to.Z, nil))
	}
	return answers
}

func stateJSON(s motion.State) object {
	return object{"position": s.Position, "velocity": s.Velocity, "yaw": s.Yaw, "stance": s.Stance}
}
