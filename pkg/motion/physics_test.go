package motion_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/areamesh/areamesh/pkg/motion"
)

type vec = motion.Vec

var room = motion.Box{}.Grow(100)

func box(x0, y0, z0, x1, y1, z1 float64) motion.Box {
	return motion.Box{Min: vec{X: x0, Y: y0, Z: z0}, Max: vec{X: x1, Y: y1, Z: z1}}
}

func build(t testing.TB, terrain *motion.Terrain, obstacles ...motion.Box) *motion.Geometry {
	t.Helper()
	g, err := motion.NewGeometry(room, obstacles, terrain)
	if err != nil {
		t.Fatal(err)
	}
	return g
}

// ramp is level up to z = 2, and then rises for 4 m.
func ramp(slope float64) *motion.Terrain {
	return &motion.Terrain{OriginZ: 2, Spacing: 4, Heights: [][]float64{{0, 0}, {4 * slope, 4 * slope}}}
}

func TestOneSecondOfMovement(t *testing.T) {
	ahead, wall, beam := motion.Input{Forward: 1}, box(-50, 0, 2, 50, 3, 2.01), box(-9, 1.3, 2, 9, 2, 9)
	for _, c := range []struct {
		name     string
		g        *motion.Geometry
		from, to vec
		in       motion.Input
		stance   motion.Stance
		flies    bool
	}{
		{name: "open ground", g: build(t, nil), in: ahead, to: vec{Z: 5}},
		{name: "thin wall", g: build(t, nil, wall), in: ahead, to: vec{Z: 1.6}},
		{name: "along a wall", g: build(t, nil, wall), in: motion.Input{Forward: 0.8, Right: 0.6}, to: vec{X: 3, Z: 1.6}},
		{name: "up steps", g: build(t, nil, box(-9, 0, 1, 9, 0.5, 9), box(-9, 0, 2, 9, 1, 9)), in: ahead, to: vec{Y: 1, Z: 5}},
		{name: "down a step", g: build(t, nil, box(-9, 0, -9, 9, 0.5, 1)), from: vec{Y: 0.5}, in: ahead, to: vec{Z: 5}},
		{name: "high step", g: build(t, nil, box(-9, 0, 2, 9, 0.51, 9)), in: ahead, to: vec{Z: 1.6}},
		{name: "step without headroom", g: build(t, nil, box(-9, 0, 2.4, 9, 0.5, 9), box(-9, 2, -9, 9, 3, 9)), in: ahead, to: vec{Z: 2}},
		{name: "off a ledge", g: build(t, nil, box(-9, 0, -9, 9, 2, 1)), from: vec{Y: 2}, in: ahead, to: vec{Z: 5}, flies: true},
		{name: "beam, upright", g: build(t, nil, beam), in: ahead, to: vec{Z: 1.6}},
		{name: "beam, crouched", g: build(t, nil, beam), in: motion.Input{Forward: 1, Crouch: true}, to: vec{Z: 5}, stance: motion.Crouched},
		{name: "no room to stand", g: build(t, nil, beam), from: vec{Z: 5}, to: vec{Z: 5}, stance: motion.Crouched},
		{name: "up a slope", g: build(t, ramp(1)), in: ahead, to: vec{Y: 3, Z: 5}},
		{name: "down a slope", g: build(t, ramp(-1)), in: ahead, to: vec{Y: -3, Z: 5}},
		{name: "along a cliff", g: build(t, ramp(1.1)), in: motion.Input{Forward: 0.8, Right: 0.6}, to: vec{X: 3, Z: 2}},
		{name: "slipping", g: build(t, ramp(1.1)), from: vec{Z: 4}, to: vec{Z: 2}},
		{name: "in the air", g: &motion.Geometry{Bounds: room}, from: vec{Y: 5}, flies: true},
		{name: "underground", g: &motion.Geometry{Bounds: room}, from: vec{Y: -5}},
		{name: "raised room", g: &motion.Geometry{Bounds: box(-9, 10, -9, 9, 20, 9)}, to: vec{Y: 10}},
		{name: "in a wall", g: build(t, nil, wall), from: vec{Z: 1.9}, to: vec{Z: 1.6}},
		{name: "no physics", g: build(t, nil, wall).WithoutPhysics(), from: vec{Y: 1}, in: motion.Input{Forward: 1, Jump: true}, to: vec{Y: 1, Z: 5}},
	} {
		for _, rate := range []int{2, 60, 240} {
			s, flew := motion.State{Position: c.from}.Snap(), false
			for range rate {
				s = motion.Step(s, c.in, rate, c.g)
				flew = flew || s.Stance&motion.Airborne != 0
			}
			if s.Position.Distance(c.to) > 0.02+min(5/float64(rate), 0.6) || s.Stance != c.stance || rate > 2 && flew != c.flies {
				t.Errorf("%s at %d ticks a second: ended at %v with stance %d, flew: %v", c.name, rate, s.Position, s.Stance, flew)
			}
		}
	}
}

func TestJumpHeight(t *testing.T) {
	for want, g := range map[float64]*motion.Geometry{1.225: build(t, nil), 0.5: build(t, nil, box(-9, 2.3, -9, 9, 2.31, 9))} {
		for _, rate := range []int{20, 240} {
			s, peak := motion.State{}, 0.0
			for tick := range rate {
				s = motion.Step(s, motion.Input{Jump: tick < 3}, rate, g)
				peak = max(peak, s.Position.Y)
			}
			if math.Abs(peak-want) > 0.01 || s != (motion.State{}) {
				t.Errorf("at %d ticks a second, rose %v, not %v, and ended as %+v", rate, peak, want, s)
			}
		}
	}
}

func wilderness(random *rand.Rand, relief float64) (*motion.Terrain, []motion.Box) {
	terrain := &motion.Terrain{OriginX: -15, OriginZ: -15, Spacing: 3, Heights: make([][]float64, 11)}
	for i := range 11 * 11 {
		terrain.Heights[i/11] = append(terrain.Heights[i/11], random.Float64()*relief)
	}
	obstacles := make([]motion.Box, 40)
	for i := range obstacles {
		obstacles[i] = motion.Standing(somewhere(random), vec{X: 0.01 + random.Float64()*5, Y: 0.01 + random.Float64()*4, Z: 0.01 + random.Float64()*5})
	}
	return terrain, obstacles
}

func somewhere(random *rand.Rand) vec {
	return vec{X: random.Float64()*36 - 18, Y: random.Float64()*5 - 1, Z: random.Float64()*36 - 18}.Snap()
}

func TestRandomWalksStayOutOfSolids(t *testing.T) {
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 1))
		terrain, obstacles := wilderness(random, float64(seed%7))
		g := build(t, terrain, obstacles...)
		slices.Reverse(obstacles)
		reordered, rate := build(t, terrain, obstacles...), []int{5, 20, 60}[seed%3]
		s := motion.State{Position: somewhere(random), Stance: 0xfc, Teleports: 7, Predicted: [4]float64{1, 2, 3, 4}}
		var in motion.Input
		for tick := range 600 {
			if tick%15 == 0 {
				in, _ = motion.Input{Forward: 1, Yaw: random.Float64() * 7, Sprint: true, Jump: random.IntN(3) == 0, Crouch: random.IntN(4) == 0}.Normalize()
			}
			next, twin := motion.Step(s, in, rate, g), s
			if tick > 0 && s.Stance&motion.Airborne == 0 {
				twin.Velocity = vec{}
			}
			size := vec{X: 2 * motion.CharacterRadius, Y: motion.CharacterHeight, Z: 2 * motion.CharacterRadius}
			if next.Stance&motion.Crouched != 0 {
				size.Y = motion.CrouchHeight
			}
			ground, moved := g.Ground(next.Position), next.Position.Sub(s.Position)
			for fault, found := range map[string]bool{
				"depends on order or velocity": motion.Step(twin, in, rate, reordered) != next,
				"is in an obstacle":            slices.ContainsFunc(obstacles, motion.Standing(next.Position, size).Overlaps),
				"is at the wrong height":       next.Position.Y < ground || (next.Position.Y > ground) != (next.Stance&motion.Airborne != 0),
				"is too fast":                  tick > 0 && math.Hypot(moved.X, moved.Z)*float64(rate) > 8.07,
				"is off the grid":              next != next.Snap(),
				"changes the game's state":     next.Stance&0xfc != 0xfc || next.Teleports != 7 || next.Predicted != s.Predicted,
			} {
				if found {
					t.Fatalf("seed %d: the step from %+v to %+v %s", seed, s, next, fault)
				}
			}
			s = next
		}
	}
}

func TestQueriesAgreeWithBruteForce(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 1))
	terrain, obstacles := wilderness(random, 2)
	g, bare := build(t, terrain, obstacles...), build(t, terrain)
	depth := func(p vec) float64 {
		if slices.ContainsFunc(obstacles, func(b motion.Box) bool { return b.Grow(1e-6).Contains(p) }) {
			return 1
		}
		return bare.Ground(p) - p.Y
	}
	for range 500 {
		from, to := somewhere(random), somewhere(random)
		share, hit := g.Raycast(from, to)
		at := func(share float64) vec { return from.Add(to.Sub(from).Scale(share)) }
		for s := 0.0; s < share-0.001; s += 0.005 {
			if depth(at(s)) > 0.001 {
				t.Fatalf("the ray from %v to %v passes a solid at %v, before %v", from, to, s, share)
			}
		}
		if hit && depth(at(share)) < -0.001 || !hit && share != 1 {
			t.Fatalf("the ray from %v to %v stops in the open, at %v", from, to, share)
		}
		size := vec{X: 0.8, Y: 1.8, Z: 0.8}
		blocked := slices.ContainsFunc(obstacles, motion.Standing(from, size).Overlaps)
		free := g.Free(from, room)
		if g.Blocked(motion.Standing(from, size)) != blocked || g.Blocked(motion.Standing(free, size)) || free.Y < bare.Ground(free) || g.Free(free, room) != free {
			t.Fatalf("%v (blocked: %v) is freed to %v", from, blocked, free)
		}
	}
}

func follow(g *motion.Geometry, from vec, waypoints []vec) vec {
	s := motion.State{Position: from}
	for _, waypoint := range waypoints {
		for tick, arrived := 0, false; tick < 3000 && !arrived; tick++ {
			s, arrived = motion.Walk(s, waypoint, 5, 60, g)
		}
	}
	return s.Position
}

func TestPathsCanBeWalked(t *testing.T) {
	cup := []motion.Box{box(-5, 0, 5, 5, 3, 6), box(-6, 0, -5, -5, 3, 6), box(5, 0, -5, 6, 3, 6)}
	peak := &motion.Terrain{OriginX: -4, OriginZ: 1, Spacing: 4, Heights: [][]float64{{0, 0, 0}, {0, 20, 0}, {0, 0, 0}}}
	for _, c := range []struct {
		name string
		g    *motion.Geometry
		most int
		end  vec
	}{
		{"clear", build(t, nil, box(3, 0, 3, 4, 3, 4)), 1, vec{Z: 10}},
		{"kerb", build(t, nil, box(-100, 0, 3, 100, 0.3, 4)), 1, vec{Z: 10}},
		{"cup", build(t, nil, cup...), 5, vec{Z: 10}},
		{"far, narrow door", build(t, nil, box(-100, 0, 5, 60.3, 3, 6), box(61.2, 0, 5, 100, 3, 6)), 3, vec{Z: 10}},
		{"peak", build(t, peak), 6, vec{Z: 10}},
		{"shut in", build(t, nil, append(cup, box(-6, 0, -6, 6, 3, -5))...), 1, vec{Z: 4.5}},
	} {
		waypoints, ok := c.g.Path(vec{}, vec{Z: 10})
		if end := follow(c.g, vec{}, waypoints); ok != (c.end.Z == 10) || len(waypoints) > c.most || end.Distance(c.end) > 0.2 {
			t.Errorf("%s: %v (complete: %v) leads to %v", c.name, waypoints, ok, end)
		}
	}
}

func TestPathsThroughAForest(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 1))
	terrain, trees := wilderness(random, 1)
	for i := range trees {
		trees[i].Min.Y, trees[i].Max.Y = -1, 50
	}
	g := build(t, terrain, trees...)
	slices.Reverse(trees)
	reordered, found := build(t, terrain, trees...), 0
	for range 100 {
		from, to := g.Free(somewhere(random), room), g.Free(somewhere(random), room)
		waypoints, ok := g.Path(from, to)
		again, _ := reordered.Path(from, to)
		end, last := follow(g, from, waypoints), waypoints[len(waypoints)-1]
		if !slices.Equal(waypoints, again) || end.X != last.X || end.Z != last.Z || ok && last != to {
			t.Fatalf("from %v to %v, %v leads to %v; reordered, it is %v", from, to, waypoints, end, again)
		}
		if ok {
			found++
		}
	}
	if found < 90 {
		t.Errorf("found %d paths of 100", found)
	}
}

func TestWalkFacesItsGoal(t *testing.T) {
	g := &motion.Geometry{Bounds: room}
	for packed := 0; packed < 1<<16; packed += 61 {
		yaw := motion.UnpackAngle(uint16(packed))
		if s, arrived := motion.Walk(motion.State{}, vec{X: 50 * math.Sin(yaw), Z: 50 * math.Cos(yaw)}, 5, 60, g); s.Yaw != yaw || arrived {
			t.Fatalf("faces %v, not %v (arrived: %v)", s.Yaw, yaw, arrived)
		}
	}
}

func TestBadGeometryIsRefused(t *testing.T) {
	if _, err := motion.NewGeometry(room, []motion.Box{room, {}}, nil); err == nil || !strings.Contains(err.Error(), "obstacle 1") {
		t.Errorf("an empty obstacle gives %v", err)
	}
	for cause, terrain := range map[string]*motion.Terrain{
		"spacing": {}, "2 rows": {Spacing: 1}, "row 1": {Spacing: 1, Heights: [][]float64{{0, 0}, {0}}}, "NaN": ramp(math.NaN()),
	} {
		if _, err := motion.NewGeometry(room, nil, terrain); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want an error about %s", err, cause)
		}
	}
}

func BenchmarkMovement(b *testing.B) {
	terrain, obstacles := wilderness(rand.New(rand.NewPCG(4, 1)), 1)
	for name, g := range map[string]*motion.Geometry{"flat": {Bounds: room}, "cluttered": build(b, terrain, obstacles...)} {
		s := motion.State{Position: g.Free(vec{}, room)}
		b.Run("Step/"+name, func(b *testing.B) {
			for b.Loop() {
				motion.Step(s, motion.Input{Forward: 1, Yaw: 1}, 60, g)
			}
		})
		b.Run("Walk/"+name, func(b *testing.B) {
			for b.Loop() {
				motion.Walk(s, vec{X: 30, Z: 20}, 5, 60, g)
			}
		})
		b.Run("Path/"+name, func(b *testing.B) {
			for b.Loop() {
				g.Path(vec{X: -20, Z: -20}, vec{X: 20, Z: 20})
			}
		})
	}
}
