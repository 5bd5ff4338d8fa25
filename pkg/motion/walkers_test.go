package motion_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/areamesh/areamesh/pkg/motion"
)

func cross(v, w vec) vec {
	return vec{X: v.Y*w.Z - v.Z*w.Y, Y: v.Z*w.X - v.X*w.Z, Z: v.X*w.Y - v.Y*w.X}
}

// pierces is the textbook test of a segment against a triangle, which shares nothing with the step.
func pierces(from, to vec, t motion.Triangle) (share float64, hit bool) {
	way, ab, ac := to.Sub(from), t[1].Sub(t[0]), t[2].Sub(t[0])
	h := cross(way, ac)
	determinant := ab.Dot(h)
	if math.Abs(determinant) < 1e-12 {
		return 0, false
	}
	s := from.Sub(t[0])
	q := cross(s, ab)
	u, v := s.Dot(h)/determinant, way.Dot(q)/determinant
	share = ac.Dot(q) / determinant
	return share, u >= 0 && v >= 0 && u+v <= 1 && share >= 0 && share <= 1
}

// oracle lists a mesh's triangles by the squares of 2 m that they come within 1 m of.
type oracle map[[2]int]mesh

func newOracle(m mesh) oracle {
	o := oracle{}
	for _, t := range m {
		low := oracleSquare(vec{X: min(t[0].X, t[1].X, t[2].X) - 1, Z: min(t[0].Z, t[1].Z, t[2].Z) - 1})
		high := oracleSquare(vec{X: max(t[0].X, t[1].X, t[2].X) + 1, Z: max(t[0].Z, t[1].Z, t[2].Z) + 1})
		for x := low[0]; x <= high[0]; x++ {
			for z := low[1]; z <= high[1]; z++ {
				o[[2]int{x, z}] = append(o[[2]int{x, z}], t)
			}
		}
	}
	return o
}

func oracleSquare(p vec) [2]int { return [2]int{int(math.Floor(p.X / 2)), int(math.Floor(p.Z / 2))} }

// crosses takes a segment that is at most 1 m long as seen from above.
func (o oracle) crosses(from, to vec) bool {
	return slices.ContainsFunc(o[oracleSquare(from)], func(t motion.Triangle) bool {
		_, hit := pierces(from, to, t)
		return hit
	})
}

// fault says what is wrong with a step at 30 or more ticks a second, or returns "".
func (o oracle) fault(before, after motion.State) string {
	from, to := before.Position.Add(vec{Y: 0.6}), after.Position.Add(vec{Y: 0.6})
	// A body in the air moves along the ground first, and then up or down.
	turning := vec{X: to.X, Y: from.Y, Z: to.Z}
	if o.crosses(from, turning) || o.crosses(turning, to) {
		return "passes through a triangle"
	}
	// The margin is for the rounding of the triangles' corners.
	const margin = 0.002
	height := motion.CharacterHeight - margin
	if after.Stance&motion.Crouched != 0 {
		height = motion.CrouchHeight - margin
	}
	for _, x := range [...]float64{-1, 1} {
		for _, z := range [...]float64{-1, 1} {
			corner := vec{X: x, Z: z}.Scale(motion.CharacterRadius - margin)
			if o.crosses(after.Position.Add(corner).Add(vec{Y: margin}), after.Position.Sub(corner).Add(vec{Y: height})) {
				return "ends in a triangle"
			}
		}
	}
	if after != after.Snap() {
		return "is off the grid"
	}
	return ""
}

// canLeave reports whether holding some direction for two seconds takes a body a metre away.
func canLeave(g *motion.Geometry, from motion.State, rate int) bool {
	for _, in := range []motion.Input{{Forward: 1}, {Forward: 1, Crouch: true}, {Forward: 1, Jump: true}, {Forward: 1, Jump: true, Crouch: true}} {
		for direction := range 16 {
			in.Yaw = motion.UnpackAngle(uint16(direction << 12))
			s := from
			for range 2 * rate {
				s = motion.Step(s, in, rate, g)
				if math.Hypot(s.Position.X-from.Position.X, s.Position.Z-from.Position.Z) > 1 {
					return true
				}
			}
		}
	}
	return false
}

// roam runs, jumps and crouches at random, and checks each step. It returns the last state.
func roam(g *motion.Geometry, o oracle, random *rand.Rand, s motion.State, rate, ticks int) (motion.State, error) {
	var in motion.Input
	for range ticks {
		if random.IntN(rate/2) == 0 {
			in = must(motion.Input{
				Forward: min(3*random.Float64(), 1), Yaw: random.Float64() * 7,
				Sprint: random.IntN(2) == 0, Jump: random.IntN(4) == 0, Crouch: random.IntN(5) == 0,
			}.Normalize())
		}
		next := motion.Step(s, in, rate, g)
		if fault := o.fault(s, next); fault != "" {
			return s, fmt.Errorf("at %d ticks a second, the step from %+v with %+v to %+v %s", rate, s, in, next, fault)
		}
		s = next
	}
	return s, nil
}

// soup returns triangles of all sizes, in all directions.
func soup(random *rand.Rand, count int) (m mesh) {
	for range count {
		middle, size := somewhere(random), 0.1+8*math.Pow(random.Float64(), 3)
		corner := func() vec {
			return middle.Add(vec{X: random.NormFloat64(), Y: random.NormFloat64() / 2, Z: random.NormFloat64()}.Scale(size))
		}
		m = append(m, motion.Triangle{corner(), corner(), corner()})
	}
	return m
}

// crags returns ground of 40 m by 40 m with random heights.
func crags(random *rand.Rand, spacing, relief float64) (m mesh) {
	side := int(40/spacing) + 1
	points := make([]vec, side*side)
	for i := range points {
		points[i] = vec{X: float64(i%side)*spacing - 20, Y: random.Float64() * relief, Z: float64(i/side)*spacing - 20}
	}
	for i := range len(points) - side {
		if i%side < side-1 {
			m = append(m, quad(points[i], points[i+1], points[i+side+1], points[i+side])...)
		}
	}
	return m
}

// ruins returns turned walls, slabs and ramps.
func ruins(random *rand.Rand) (m mesh) {
	for range 30 {
		size := vec{X: 0.01 + 6*random.Float64(), Y: 0.01 + 3*random.Float64(), Z: 0.01 + 2*random.Float64()}
		m = append(m, turned(cuboid(motion.Standing(somewhere(random), size)), random.Float64()*7)...)
		m = append(m, turned(sheet(somewhere(random), vec{X: 2}, vec{Y: 4 * random.Float64(), Z: 4}, 1), random.Float64()*7)...)
	}
	return m
}

func TestRandomWalkersNeitherFallThroughNorStick(t *testing.T) {
	for seed := range uint64(12) {
		random := rand.New(rand.NewPCG(seed, 2))
		m := [...]mesh{soup(random, 300), turned(crags(random, 2, 2.5), float64(seed/4)), crags(random, 0.7, 0.8), ruins(random)}[seed%4]
		g := must(motion.NewGeometry(box(-18, -50, -18, 18, 50, 18), nil, nil)).WithLevel(levelOf(t, m))
		o, rate := newOracle(m), []int{30, 60, 128}[seed%3]
		for range 12 {
			start := motion.State{Position: g.Stand(somewhere(random).Add(vec{Y: 4}))}
			end, err := roam(g, o, random, start, rate, 600)
			if err != nil {
				t.Fatalf("seed %d: %v", seed, err)
			}
			if !canLeave(g, end, rate) {
				t.Errorf("seed %d: a walker is stuck at %v", seed, end.Position)
			}
		}
	}
}

func TestNoSpeedLeavesAClosedRoom(t *testing.T) {
	for seed := range uint64(9) {
		random := rand.New(rand.NewPCG(seed, 3))
		// The room is round the origin, where four tiles meet.
		inside, yaw := box(-3, 10, -2, 3, 13, 2), random.Float64()*7
		g, s := meshed(t, turned(cuboid(inside), yaw)), motion.State{Position: vec{Y: 10}}
		for range 100 {
			s.Velocity = vec{X: random.NormFloat64(), Y: random.NormFloat64(), Z: random.NormFloat64()}.Scale(200).Snap()
			s = motion.Step(s, motion.Input{}, []int{1, 10, 60}[seed%3], g)
			if !inside.Contains(turn(s.Position, -yaw)) {
				t.Fatalf("seed %d: a thrown body got out, to %v", seed, s.Position)
			}
		}
	}
}

// A body that presses against a straight wall must cover the same ground in every tick, whatever seams it passes.
func TestSlidingIsEven(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 3))
	for i := range 100 {
		yaw, angle := random.Float64()*7, 0.2+1.2*random.Float64()
		if i%2 == 0 {
			yaw = math.Floor(yaw) * math.Pi / 2
		}
		var blocks []motion.Block
		var pieces mesh
		for x := -20.0; x <= 20; x += 2 {
			blocks = append(blocks, motion.Block{Base: turn(vec{X: x, Z: 2.15}, yaw), Size: vec{X: 2, Y: 3, Z: 0.3}, Yaw: yaw})
			pieces = append(pieces, cuboid(box(x-1, 0, 2, x+1, 3, 2.3))...)
		}
		for name, g := range map[string]*motion.Geometry{
			"triangles": meshed(t, turned(sheet(vec{X: -20, Z: 2}, vec{X: 40}, vec{Y: 3}, 0.3+2*random.Float64()), yaw)),
			"pieces":    meshed(t, turned(pieces, yaw)),
			"blocks":    must(build(t, nil).WithBlocks(blocks)),
		} {
			s, in := motion.State{Position: turn(vec{X: -8, Z: 1.4}, yaw).Snap()}, must(motion.Input{Forward: 1, Yaw: yaw + angle}.Normalize())
			for tick := range 200 {
				s = motion.Step(s, in, 60, g)
				if speed := turn(s.Velocity, -yaw).X; math.Abs(speed-5*math.Sin(angle)) > 0.25 || s.Position.Y != 0 {
					t.Fatalf("%s turned by %v, met at %v: in tick %d the speed along them is %v, at %v", name, yaw, angle, tick, speed, s.Position)
				}
			}
		}
	}
}

func TestSlidingRoundACurvedWall(t *testing.T) {
	var tower mesh
	for i := range 48 {
		from, to := turn(vec{Z: 6}, float64(i)*math.Pi/24), turn(vec{Z: 6}, float64(i+1)*math.Pi/24)
		tower = append(tower, sheet(from, to.Sub(from), vec{Y: 3}, 9)...)
	}
	g := meshed(t, tower)
	for side, c := range map[string]struct{ start, lean float64 }{"inside": {5.3, -0.5}, "outside": {6.6, 0.5}} {
		s := motion.State{Position: vec{Z: c.start}.Snap()}
		for tick := range 600 {
			yaw := math.Atan2(s.Position.X, s.Position.Z) + math.Pi/2 + c.lean
			s = motion.Step(s, must(motion.Input{Forward: 1, Yaw: yaw}.Normalize()), 60, g)
			if speed := s.Velocity.Length(); speed < 3 || speed > 5.6 || math.Abs(s.Position.Length()-c.start) > 0.4 {
				t.Fatalf("%s, in tick %d: the speed is %v at %v", side, tick, speed, s.Position)
			}
		}
	}
}

func TestCliffsCannotBeClimbed(t *testing.T) {
	random := rand.New(rand.NewPCG(6, 3))
	for range 24 {
		yaw, slope := float64(random.IntN(3))*random.Float64(), 1.15+8*math.Pow(random.Float64(), 2)
		cliff := sheet(vec{X: -15, Z: 2}, vec{X: 30}, vec{Y: 6, Z: 6 / slope}, 0.3+random.Float64())
		g, s := meshed(t, turned(cliff, yaw)), motion.State{}
		for tick := range 600 {
			in := motion.Input{Forward: 1, Yaw: yaw + math.Sin(float64(tick/30)), Sprint: true, Jump: tick > 200}
			s = motion.Step(s, must(in.Normalize()), 60, g)
			if s.Position.Y > 1.8 {
				t.Fatalf("a cliff of slope %v, turned by %v, was climbed to %v in tick %d", slope, yaw, s.Position, tick)
			}
		}
	}
}

func TestAWalkerGivesWhatWalkDoes(t *testing.T) {
	for seed := range uint64(8) {
		random := rand.New(rand.NewPCG(seed, 4))
		terrain, obstacles := wilderness(random, float64(seed%4))
		m := [...]mesh{soup(random, 100), crags(random, 2, 2.5), ruins(random)}[seed%3]
		solids := motion.NewSolids()
		worlds := [...]*motion.Geometry{build(t, terrain, obstacles...).WithLevel(levelOf(t, m)).WithSolids(solids), meshed(t, m)}
		var walker motion.Walker
		g, s, goal, speed, rate := worlds[0], motion.State{}, vec{}, 3.0, 60
		for range 10_000 {
			switch random.IntN(400) {
			case 0:
				s.Position = somewhere(random)
			case 1:
				s.Velocity = somewhere(random)
			case 2:
				s.Stance = motion.Stance(random.Uint32())
			case 3:
				speed = 20 * random.Float64()
			case 4:
				rate = []int{10, 30, 60}[random.IntN(3)]
			case 5:
				g = worlds[random.IntN(2)]
			case 6:
				solids.Set(random.Uint64N(3), motion.Block{Base: s.Position.Add(somewhere(random).Scale(0.05)), Size: vec{X: 2, Y: 2, Z: 0.3}, Yaw: speed})
			case 7, 8, 9, 10, 11:
				goal = s.Position.Add(somewhere(random).Scale(0.3))
			}
			want, wantArrived := motion.Walk(s, goal, speed, rate, g)
			if got, arrived := walker.Walk(s, goal, speed, rate, g); got != want || arrived != wantArrived {
				t.Fatalf("seed %d: from %+v, a Walker comes to %+v (%v) and Walk to %+v (%v)", seed, s, got, arrived, want, wantArrived)
			}
			s = want
		}
	}
}
