// Steptrace prints seeded random runs of the stock game's movement step, one JSON object to a line,
// for the JavaScript tests to compare with.
package main

import (
	"encoding/json"
	"flag"
	"log"
	"math"
	"math/rand/v2"
	"os"

	"google.golang.org/protobuf/encoding/protojson"

	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/pkg/arena"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
)

const stepsPerRun = 250

type object = map[string]any

type dice struct{ *rand.Rand }

func main() {
	seed := flag.Uint64("seed", 1, "seed of the random numbers")
	runs := flag.Int("runs", 400, "runs of 250 steps, each in a scene of its own")
	flag.Parse()
	d, out := dice{rand.New(rand.NewPCG(*seed, 0))}, json.NewEncoder(os.Stdout)
	for range *runs {
		run, err := d.run()
		if err == nil {
			err = out.Encode(run)
		}
		if err != nil {
			log.Fatal(err)
		}
	}
}

func (d dice) run() (object, error) {
	scene := d.scene()
	message, err := protojson.Marshal(scene)
	if err != nil {
		return nil, err
	}
	g, physics := geo.Geometry(scene), !d.oneIn(20)
	if !physics {
		g = g.WithoutPhysics()
	}
	tickRate := []int{1, 10, 20, 30, 60, 64, 128}[d.IntN(7)]
	var (
		state motion.State
		raw   motion.Input
		steps = make([]object, stepsPerRun)
	)
	for i := range steps {
		steps[i] = object{}
		if i == 0 || d.oneIn(40) {
			state = d.state(g.Bounds)
			steps[i]["from"] = stateJSON(state)
		}
		if i == 0 || d.oneIn(8) {
			raw = d.input()
		}
		// Every input differs, but a course is held for long enough to meet something.
		raw.Yaw, raw.Jump = raw.Yaw+d.around(0.1), d.oneIn(25)
		in, err := raw.Normalize()
		if err != nil {
			return nil, err
		}
		state = arena.Step(state, in, tickRate, g)
		steps[i]["raw"], steps[i]["input"], steps[i]["to"] = inputJSON(raw), inputJSON(in), stateJSON(state)
	}
	return object{"geometry": json.RawMessage(message), "physics": physics, "tickRate": tickRate, "steps": steps}, nil
}

func (d dice) scene() *schemas.Geometry {
	var center motion.Vec
	if d.oneIn(2) {
		center = motion.Vec{X: d.around(999_900), Z: d.around(999_900)}
	}
	if d.oneIn(4) {
		center.Y = d.around(999_900)
	}
	half := 3 + 9*d.Float64()
	bounds := motion.Box{
		Min: center.Sub(motion.Vec{X: half, Y: 2 * d.Float64(), Z: half}),
		Max: center.Add(motion.Vec{X: half, Y: 0.5 + 6*d.Float64(), Z: half}),
	}
	scene := &schemas.Geometry{Bounds: geo.BoxMessage(bounds)}
	if !d.oneIn(8) {
		for range int(half * half * d.Float64()) {
			scene.Obstacles = append(scene.Obstacles, d.obstacle(center, half)...)
		}
	}
	if d.oneIn(20) {
		scene.Obstacles = append(scene.Obstacles, corners(bounds.Grow(1))...)
	}
	if d.oneIn(2) {
		scene.Terrain = d.terrain(center, half)
	}
	return scene
}

// obstacle returns a kerb, a wall or a ceiling.
func (d dice) obstacle(center motion.Vec, half float64) []int32 {
	low := center.Add(motion.Vec{X: d.around(half), Y: []float64{-2, 0, 0, 1.3, 2.2}[d.IntN(5)], Z: d.around(half)})
	size := motion.Vec{X: 0.002 + 2*d.Float64(), Y: []float64{0.3, 0.5, 0.501, 1, 4}[d.IntN(5)], Z: 0.002 + 2*d.Float64()}
	return corners(motion.Box{Min: low, Max: low.Add(size)})
}

func (d dice) terrain(center motion.Vec, half float64) *schemas.Geometry_Terrain {
	columns, rows, spacing := 2+d.IntN(10), 2+d.IntN(10), 0.5+3*d.Float64()
	t := &schemas.Geometry_Terrain{OriginX: center.X - half*d.Float64(), OriginZ: center.Z - half*d.Float64(), Spacing: spacing, Columns: uint32(columns)}
	relief, last := 1.5*spacing*d.Float64(), int32(0)
	for range columns * rows {
		height := millimetres(center.Y + d.around(relief))
		t.Rises = append(t.Rises, height-last)
		last = height
	}
	return t
}

// state may be out of bounds, buried, thrown or dead.
func (d dice) state(bounds motion.Box) motion.State {
	b := bounds.Grow(0.5)
	size := b.Max.Sub(b.Min)
	s := motion.State{
		Position: b.Min.Add(motion.Vec{X: size.X * d.Float64(), Y: size.Y * d.Float64() * d.Float64(), Z: size.Z * d.Float64()}),
		Roll:     d.around(math.Pi), Stance: motion.Stance(d.IntN(256)), Teleports: uint8(d.IntN(256)),
		Predicted: [4]float64{d.around(100), 0, 0, d.around(100)},
	}
	if !d.oneIn(10) {
		s.Stance &^= arena.Dead
	}
	if d.oneIn(4) {
		most := []float64{10, 300}[d.IntN(2)]
		s.Velocity = motion.Vec{X: d.around(most), Y: d.around(most), Z: d.around(most)}
	}
	return s.Snap()
}

func (d dice) input() motion.Input {
	axis := func() float64 { return []float64{0, 1, -1, d.around(1.5)}[d.IntN(4)] }
	return motion.Input{
		Forward: axis(), Right: axis(), Yaw: d.around([]float64{4, 4, 4, 1e9}[d.IntN(4)]), Pitch: d.around(2),
		Sprint: d.oneIn(2), Crouch: d.oneIn(5), Fire: d.oneIn(2), ViewTick: d.around(math.Ldexp(1, 15*d.IntN(4))), Buttons: d.Uint32(),
	}
}

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

func (d dice) around(most float64) float64 { return most * (2*d.Float64() - 1) }

func millimetres(metres float64) int32 { return int32(math.Round(metres * 1000)) }

func corners(b motion.Box) []int32 {
	return []int32{millimetres(b.Min.X), millimetres(b.Min.Y), millimetres(b.Min.Z), millimetres(b.Max.X), millimetres(b.Max.Y), millimetres(b.Max.Z)}
}

func stateJSON(s motion.State) object {
	return object{
		"position": s.Position, "velocity": s.Velocity, "yaw": s.Yaw, "pitch": s.Pitch, "roll": s.Roll,
		"stance": s.Stance, "teleports": s.Teleports, "predicted": s.Predicted,
	}
}

func inputJSON(in motion.Input) object {
	return object{
		"forward": in.Forward, "right": in.Right, "yaw": in.Yaw, "pitch": in.Pitch, "jump": in.Jump, "sprint": in.Sprint,
		"crouch": in.Crouch, "fire": in.Fire, "viewTick": in.ViewTick, "buttons": in.Buttons,
	}
}
