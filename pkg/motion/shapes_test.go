package motion_test

import (
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/areamesh/areamesh/pkg/motion"
)

func someBlocks(random *rand.Rand, count int) (blocks []motion.Block) {
	for range count {
		size := vec{X: 0.01 + 5*random.Float64(), Y: 0.01 + 4*random.Float64(), Z: 0.01 + 2*random.Float64()}
		blocks = append(blocks, motion.Block{Base: somewhere(random), Size: size, Yaw: motion.UnpackAngle(uint16(random.Uint32()))})
	}
	return blocks
}

func surfaceOf(blocks []motion.Block) (m mesh) {
	for _, b := range blocks {
		for _, t := range turned(cuboid(motion.Standing(vec{}, b.Size)), b.Yaw) {
			m = append(m, motion.Triangle{t[0].Add(b.Base), t[1].Add(b.Base), t[2].Add(b.Base)})
		}
	}
	return m
}

func TestWalkersStayOutOfSolidsInAnyOrder(t *testing.T) {
	for seed := range uint64(10) {
		random := rand.New(rand.NewPCG(seed, 6))
		terrain, obstacles := wilderness(random, float64(seed%3))
		blocks, solids := someBlocks(random, 80), motion.NewSolids()
		for i, b := range slices.Backward(blocks) {
			solids.Set(uint64(i), someBlocks(random, 1)[0])
			solids.Set(uint64(i), b)
		}
		bare, o := build(t, terrain, obstacles[:10]...), newOracle(surfaceOf(blocks))
		var ends []motion.State
		for _, g := range []*motion.Geometry{must(bare.WithBlocks(blocks)), bare.WithSolids(solids)} {
			end, err := roam(g, o, rand.New(rand.NewPCG(seed, 7)), motion.State{Position: g.Stand(vec{Y: 20})}, 60, 2000)
			if err != nil {
				t.Fatalf("seed %d: %v", seed, err)
			}
			ends = append(ends, end)
		}
		if ends[0] != ends[1] {
			t.Errorf("seed %d: a walk ends as %+v among blocks, and as %+v among the same solids", seed, ends[0], ends[1])
		}
	}
}

// A client sees other solids than its server does, and one of 0.1 sees none.
func TestAFarSolidChangesNothing(t *testing.T) {
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 8))
		terrain, obstacles := wilderness(random, float64(seed%7))
		bare, solids := build(t, terrain, obstacles...), motion.NewSolids()
		solids.Set(1, motion.Block{Base: vec{X: 90}, Size: vec{X: 1, Y: 1, Z: 1}})
		g := bare.WithSolids(solids)
		for range 30 {
			p := somewhere(random)
			if g.Ground(p) != bare.Ground(p) || g.Free(p, room) != bare.Free(p, room) {
				t.Fatalf("seed %d: the ground or the free place at %v differs", seed, p)
			}
			s, in := motion.State{Position: p}, motion.Input{Forward: 1, Yaw: random.Float64() * 7, Jump: random.IntN(2) == 0}
			for range 30 {
				want := motion.Step(s, in, 20, bare)
				if got := motion.Step(s, in, 20, g); got != want {
					t.Fatalf("seed %d: from %+v, a step ends as %+v, not %+v", seed, s, got, want)
				}
				s = want
			}
		}
	}
}

func TestASetOfSolids(t *testing.T) {
	solids := motion.NewSolids()
	g := build(t, nil).WithSolids(solids)
	wall := motion.Block{Size: vec{X: 6, Y: 3, Z: 0.3}, Yaw: math.Pi / 4}
	solids.Set(7, wall)
	solids.Set(3, motion.Block{Base: vec{Y: 50}, Size: vec{X: 900, Y: 1, Z: 900}})
	version := solids.Version()
	solids.Set(7, wall)
	solids.Set(9, motion.Block{Size: vec{X: math.NaN(), Y: 1, Z: 1}})
	if ids := slices.Sorted(maps.Keys(maps.Collect(solids.Under(room)))); solids.Version() != version || !slices.Equal(ids, []uint64{3, 7}) {
		t.Errorf("the set has %v, and went from version %d to %d", ids, version, solids.Version())
	}
	var area float64
	for i := range 100 * 100 {
		if g.Blocked(motion.Standing(vec{X: float64(i%100)/10 - 5, Z: float64(i/100)/10.1 - 5}, vec{X: 0.001, Y: 1, Z: 0.001})) {
			area += 1 / 10.0 / 10.1
		}
	}
	if math.Abs(area-1.8) > 0.1 {
		t.Errorf("a turned wall of 1.8 m² blocks %v m²", area)
	}
	stops := func(g *motion.Geometry) bool {
		_, hit := g.Raycast(vec{Y: 1, Z: -3}, vec{Y: 1, Z: 3})
		walked := motion.Step(motion.State{Position: vec{Z: -3}}, motion.Input{Forward: 1}, 1, g)
		return hit || walked.Position != vec{Z: 2} || g.Blocked(motion.Box{}.Grow(1))
	}
	if !stops(g) || !stops(g.WithoutSolid(3)) || stops(g.WithoutSolid(7)) || stops(g.WithoutSolids()) {
		t.Error("a geometry sees other solids than it should")
	}
	solids.Remove(7)
	if stops(g) || solids.Len() != 1 || solids.Version() <= version {
		t.Error("a removed solid is still there")
	}
}

func TestASolidThatShutsOnABodyLeavesItInItsRoom(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 9))
	for range 20 {
		inside, yaw, solids := box(-3, 10, -2, 3, 13, 2), random.Float64()*7, motion.NewSolids()
		g := meshed(t, turned(cuboid(inside), yaw)).WithSolids(solids)
		for range 20 {
			s := motion.State{Position: turn(vec{X: 4.8*random.Float64() - 2.4, Y: 10, Z: 1.4}, yaw).Snap()}
			// The smallest is a door, and the largest fills the room.
			size := []vec{{X: 2, Y: 2.5, Z: 0.3}, {X: 3, Y: 3, Z: 3}, {X: 20, Y: 3, Z: 20}}[random.IntN(3)]
			block := motion.Block{Base: s.Position.Add(vec{X: random.Float64() - 0.5, Z: random.Float64() - 0.5}.Scale(0.6)), Size: size, Yaw: random.Float64() * 7}
			solids.Set(1, block)
			next := motion.Step(s, motion.Input{}, 60, g)
			isOut := !block.Overlaps(motion.Standing(next.Position, vec{X: 0.8, Y: 1.2, Z: 0.8}))
			if !inside.Contains(turn(next.Position, -yaw)) || !isOut && (size.Z < 1 || !canLeave(g, next, 20)) {
				t.Fatalf("%+v puts a body from %v to %v", block, s.Position, next.Position)
			}
		}
	}
}

func TestABodyGetsOutOfALevelThatChangesRoundIt(t *testing.T) {
	for name, c := range map[string]struct {
		mesh mesh
		want vec
	}{
		"the ground rises":        {profile(9, [2]float64{-9, 1}, [2]float64{9, 1}), vec{Y: 1}},
		"a pillar comes round it": {cuboid(box(-0.2, 0, -0.35, 0.3, 9, 0.35)), vec{X: -0.625}},
		// The other side of the thin wall is nearer.
		"it is left in a narrow gap": {slices.Concat(cuboid(box(0.2, 0, -9, 0.21, 9, 1)), cuboid(box(-9, 0, -9, -0.5, 9, 1))), vec{Z: 1.5}},
	} {
		g := meshed(t, c.mesh)
		got := motion.Step(motion.State{}, motion.Input{}, 60, g)
		if got.Position != c.want || g.Blocked(motion.Standing(got.Position, vec{X: 0.8, Y: 1.2, Z: 0.8})) {
			t.Errorf("when %s, a body goes to %v", name, got.Position)
		}
	}
}

func TestRaysAgreeWithBruteForce(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 9))
	blocks, rounded := someBlocks(random, 40), mesh{}
	m := slices.Concat(soup(random, 200), crags(random, 2, 1))
	for _, data := range encode(m) {
		rounded = slices.AppendSeq(rounded, must(motion.DecodeTile(data)).Triangles())
	}
	g := must(meshed(t, m).WithBlocks(blocks))
	// To a ray, a turned block is a centimetre longer at each end.
	for i, b := range blocks {
		if b.Size.X >= b.Size.Z {
			blocks[i].Size.X += 0.02
		} else {
			blocks[i].Size.Z += 0.02
		}
	}
	all := slices.Concat(rounded, surfaceOf(blocks))
	hits := 0
	for i := range 2000 {
		from, to := somewhere(random).Add(vec{Y: 2}), somewhere(random).Add(vec{Y: 1})
		switch i % 4 {
		case 0:
			to.X, to.Z = from.X, from.Z
		case 1:
			from = vec{X: 20 * from.X, Y: from.Y, Z: 20 * from.Z}
		}
		want := 1.0
		for _, triangle := range all {
			if share, hit := pierces(from, to, triangle); hit {
				want = min(want, share)
			}
		}
		if slices.ContainsFunc(blocks, func(b motion.Block) bool { return b.Overlaps(motion.Box{Min: from, Max: from}.Grow(1e-9)) }) {
			want = 0
		}
		got, hit := g.Raycast(from, to)
		if math.Abs(got-want) > 1e-6 || hit != (want < 1) {
			t.Fatalf("the ray from %v to %v stops at %v, not %v", from, to, got, want)
		}
		if hit {
			hits++
		}
	}
	if hits < 500 || hits > 1900 {
		t.Errorf("%d rays of 2000 hit", hits)
	}
	// These run exactly through the corners and edges that triangles share, and along the borders of tiles.
	floor := meshed(t, profile(2, [2]float64{-10, 3}, [2]float64{10, 3}))
	for i := range 81 {
		if share, _ := floor.Raycast(vec{X: float64(i%9) - 4, Y: 5, Z: float64(i/9) - 4}, vec{X: float64(i%9) - 4, Y: 1, Z: float64(i/9) - 4}); share != 0.5 {
			t.Errorf("ray %d meets the floor at %v", i, share)
		}
	}
}

func TestPlacingOnTriangles(t *testing.T) {
	type line = [2]float64
	// A ramp leads to a storey that has a wall and a roof. A cliff rises beyond it.
	g := meshed(t, profile(9, line{-8, 0}, line{-2, 3}, line{20, 3}, line{22, 9}), profile(9, line{2, 5.5}, line{8, 5.5}), profile(90, line{5, 3}, line{5, 5.5}))
	for name, c := range map[string]struct {
		at     vec
		ground float64
	}{
		"above the ramp":      {vec{Y: 9, Z: -5}, 1.7},
		"on the ramp":         {vec{Y: 1.5, Z: -5}, 1.7},
		"under the storey":    {vec{Y: 1}, 0},
		"under the roof":      {vec{Y: 5, Z: 3}, 3},
		"on the roof":         {vec{Y: 5.5, Z: 3}, 5.5},
		"beside the wall":     {vec{Y: 4.5, Z: 4.9}, 3},
		"at the wall's foot":  {vec{X: -45, Y: 3, Z: 4.9}, 3},
		"on the cliff's face": {vec{Y: 6, Z: 21}, 6},
	} {
		ground := g.Ground(c.at)
		if again := g.Ground(vec{X: c.at.X, Y: ground, Z: c.at.Z}); math.Abs(ground-c.ground) > 0.002 || again != ground {
			t.Errorf("%s, the ground is at %v and then at %v, not at %v", name, ground, again, c.ground)
		}
	}
	for from, want := range map[vec]vec{{Y: 4.5, Z: 3}: {Y: 3, Z: 3}, {Y: 2.8, Z: 3}: {Y: 3, Z: 3}, {Y: 3, Z: 4.875}: {Y: 3, Z: 4.5}} {
		if got := g.Stand(from); got != want {
			t.Errorf("a character that is put at %v stands at %v, not %v", from, got, want)
		}
	}
	hut := vec{X: 2, Y: 2, Z: 2}
	for at, want := range map[vec]bool{{Y: 1.7, Z: -5}: false, {Y: 3}: false, {Y: 3, Z: 4.5}: true, {Y: 2}: true, {Y: 3, Z: 19.5}: true} {
		if g.Blocked(motion.Standing(at, hut)) != want {
			t.Errorf("a hut at %v is blocked: %v", at, !want)
		}
	}
	if floors := g.Floors(0, 3, nil); !slices.Equal(floors, []motion.Floor{{Y: 0}, {Y: 3}, {Y: 5.5}}) {
		t.Errorf("the floors are %v", floors)
	}
	if floors := g.Floors(0, 21, nil); len(floors) != 2 || !floors[1].Steep {
		t.Errorf("at the cliff, the floors are %v", floors)
	}
}
