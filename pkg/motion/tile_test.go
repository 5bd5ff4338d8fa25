package motion_test

import (
	"bytes"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/areamesh/areamesh/pkg/motion"
)

func encode(m mesh) map[motion.TileID][]byte { return must(motion.EncodeTiles(slices.Values(m))) }

func TestTilesHoldEachTriangleOnceHoweverItComes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 5))
	m := soup(random, 200)
	again := mesh{{{}, {X: 1}, {X: 2}}, {{}, {X: 0.0001}, {Z: 9}}}
	for _, triangle := range slices.Backward(m) {
		again = append(again, triangle, motion.Triangle{triangle[2], triangle[1], triangle[0]})
	}
	tiles := encode(m)
	if !maps.EqualFunc(tiles, encode(again), bytes.Equal) {
		t.Error("order, winding, repeats or triangles without area change the bytes")
	}
	for _, want := range m {
		isWanted := func(got motion.Triangle) bool {
			return !slices.ContainsFunc(want[:], func(p vec) bool { return min(p.Distance(got[0]), p.Distance(got[1]), p.Distance(got[2])) > 0.001 })
		}
		tile := must(motion.DecodeTile(tiles[motion.TileAt(want[0])]))
		if !slices.ContainsFunc(slices.Collect(tile.Triangles()), isWanted) {
			t.Fatalf("%v is not in its tile", want)
		}
	}
}

func TestTheManualsTile(t *testing.T) {
	const want = "01 00 00 06 02 80 10 00 80 10 80 10 00 00 ff 0f 00 80 10 00 02 04"
	data := encode(mesh{{{X: 1, Z: 1}, {X: 2, Z: 1}, {X: 1, Z: 2}}})[motion.TileID{}]
	if got := fmt.Sprintf("% x", data); got != want {
		t.Errorf("the bytes are %s, and docs/collision.md says %s", got, want)
	}
}

func TestVeryLargeAndVerySmallTriangles(t *testing.T) {
	const far = 990_000
	bounds := box(far-2000, -10, -2000, far+2000, 500, 2000)
	for name, m := range map[string]mesh{
		"4 km": sheet(vec{X: far - 2000, Y: 5, Z: -2000}, vec{X: 4000}, vec{Y: 400, Z: 4000}, 1e9),
		"2 cm": sheet(vec{X: far - 1, Y: 204.9, Z: -1}, vec{X: 2}, vec{Y: 0.7, Z: 7}, 0.025),
	} {
		g, s := must(motion.NewGeometry(bounds, nil, nil)).WithLevel(levelOf(t, m)), motion.State{Position: vec{X: far, Y: 205}}
		for range 60 {
			s = motion.Step(s, motion.Input{Forward: 1}, 60, g)
		}
		if s.Position.Distance(vec{X: far, Y: 205.54, Z: 5}) > 0.01 {
			t.Errorf("on triangles of %s, a walk ends at %v", name, s.Position)
		}
	}
}

func TestLevelsPastTheLimitsAreRefused(t *testing.T) {
	for cause, m := range map[string]mesh{
		"not within":       {{{X: math.NaN()}, {X: 1}, {Z: 1}}},
		"65536 tiles":      sheet(vec{}, vec{X: 9000}, vec{Z: 9000}, 1e9),
		"too large":        sheet(vec{}, vec{X: 900_000}, vec{Z: 900_000}, 1e9),
		"at x = 40, z = 8": sheet(vec{X: 40.45, Z: 8.45}, vec{X: 0.1}, vec{Y: 9}, 0.01),
	} {
		if _, err := motion.EncodeTiles(slices.Values(m)); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want an error with %q", err, cause)
		}
	}
}

func FuzzLevelFiles(f *testing.F) {
	for _, data := range [][]byte{encode(cuboid(box(1, 0, 1, 3, 2, 3)))[motion.TileID{}], motion.EncodePatches(3, 3, func(x, z int) int32 { return int32(900 * x * z) })[0]} {
		for i := range data {
			f.Add(data[:i+1])
			f.Add(slices.Concat(data[:i], []byte{data[i] ^ 0x15}, data[i+1:]))
			f.Add(slices.Concat(data[:i], []byte{0xff, 0xff, 0xff, 0xff}, data[i:]))
		}
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		asTile := must(motion.NewLevel(motion.LevelPlan{Tiles: []motion.TileID{{}}}))
		asPatch := must(motion.NewLevel(motion.LevelPlan{Terrain: &motion.TerrainPlan{Spacing: 2, Columns: 3, Rows: 3}}))
		for level, err := range map[*motion.Level]error{asTile: asTile.AddTile(motion.TileID{}, data), asPatch: asPatch.AddPatch(0, data)} {
			g, s := build(t, nil).WithLevel(level), motion.State{Position: vec{X: 1, Z: 0.8}}
			if g.Loaded(s.Position) != (err == nil) {
				t.Fatalf("loaded: %v, after the error %v", g.Loaded(s.Position), err)
			}
			for range 10 {
				s = motion.Step(s, motion.Input{Forward: 1, Right: 0.5}, 20, g)
			}
			if share, _ := g.Raycast(vec{Y: 1}, vec{X: 9, Z: 9}); !s.Valid() || !(share >= 0 && share <= 1) {
				t.Fatalf("a walk ends as %+v, and a ray at %v", s, share)
			}
		}
	})
}

func TestWrongFilesAreRefused(t *testing.T) {
	tiles := encode(profile(50, [2]float64{1, 1}, [2]float64{9, 1}))
	first, second := motion.TileID{}, motion.TileID{X: 1}
	level := must(motion.NewLevel(motion.LevelPlan{Tiles: []motion.TileID{first}, Terrain: &motion.TerrainPlan{Spacing: 1, Columns: 3, Rows: 3}}))
	for cause, err := range map[string]error{
		"no tile (1, 0)":       level.AddTile(second, tiles[second]),
		"bytes of tile (1, 0)": level.AddTile(first, tiles[second]),
		"is empty":             level.AddTile(first, nil),
		"format 2":             level.AddTile(first, []byte{2}),
		"damaged":              level.AddTile(first, append(tiles[first], 0)),
		"no patch 1":           level.AddPatch(1, nil),
		"needs 3 by 3":         level.AddPatch(0, motion.EncodePatches(2, 3, func(int, int) int32 { return 0 })[0]),
	} {
		if err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want an error with %q", err, cause)
		}
	}
}

func TestABodyWaitsForItsTiles(t *testing.T) {
	tiles := encode(profile(50, [2]float64{1, 3}, [2]float64{30, 3}))
	level := must(motion.NewLevel(motion.LevelPlan{Tiles: slices.Collect(maps.Keys(tiles))}))
	g, start := build(t, nil).WithLevel(level), motion.State{Position: vec{X: 30, Y: 3, Z: 16}}
	missing, _ := level.Missing(start.Position, 40)
	if want := []motion.TileID{{}, {X: 1}, {X: -1}}; !slices.Equal(missing, want) {
		t.Fatalf("missing are %v, want %v", missing, want)
	}
	moves := func() bool { return motion.Step(start, motion.Input{Forward: 1}, 60, g) != start }
	for i, id := range missing {
		if moves() != (i == 2) || g.Loaded(start.Position) != (i == 2) {
			t.Errorf("with %d tiles, moves: %v, loaded: %v", i, moves(), g.Loaded(start.Position))
		}
		if err := level.AddTile(id, tiles[id]); err != nil {
			t.Fatal(err)
		}
	}
	level.DropTile(motion.TileID{X: 1})
	if moves() {
		t.Error("a body moves beside a tile that was dropped")
	}
}

func TestPatchesAreTheSameGroundAsATerrain(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 5))
	plan := &motion.TerrainPlan{OriginX: -70, OriginZ: -33, Spacing: 0.5, Columns: 258, Rows: 140}
	// The first patches span more than 16 bits of millimetres.
	millimetres := func(x, z int) int32 { return int32(max(0, 90_000-2000*x) + x*z*7919%400 - 5000) }
	terrain := &motion.Terrain{OriginX: plan.OriginX, OriginZ: plan.OriginZ, Spacing: plan.Spacing, Heights: make([][]float64, plan.Rows)}
	for i := range plan.Columns * plan.Rows {
		x, z := i%plan.Columns, i/plan.Columns
		terrain.Heights[z] = append(terrain.Heights[z], float64(millimetres(x, z))/1000)
	}
	level := must(motion.NewLevel(motion.LevelPlan{Terrain: plan}))
	if _, missing := level.Missing(vec{X: 500, Z: 30}, 8); !slices.Equal(missing, []int{2, 1, 5, 4}) {
		t.Errorf("beyond the edge, the patches %v are missing", missing)
	}
	for i, data := range motion.EncodePatches(plan.Columns, plan.Rows, millimetres) {
		if err := level.AddPatch(i, data); err != nil {
			t.Fatal(err)
		}
	}
	whole, patched := build(t, terrain), build(t, nil).WithLevel(level)
	for range 3000 {
		s, in := motion.State{Position: somewhere(random).Scale(5)}, motion.Input{Forward: 1, Yaw: random.Float64() * 7}
		if got, want := motion.Step(s, in, 10, patched), motion.Step(s, in, 10, whole); got != want {
			t.Fatalf("from %v, a step ends as %+v on patches and as %+v on the terrain", s.Position, got, want)
		}
	}
}
