package vectors_test

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"testing"

	"google.golang.org/protobuf/encoding/protojson"

	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
)

// strip returns a band that is 12 m wide and a little turned, and runs through points that are each a z and a y.
func strip(points ...[2]float64) (triangles []motion.Triangle) {
	for i := 1; i < len(points); i++ {
		corner := func(i int, x, turn float64) motion.Vec {
			return motion.Vec{X: x, Y: points[i][1], Z: points[i][0] + turn}
		}
		a, b, c, d := corner(i-1, -6, 1), corner(i-1, 6, -1), corner(i, 6, -1), corner(i, -6, 1)
		triangles = append(triangles, motion.Triangle{a, b, c}, motion.Triangle{a, c, d})
	}
	return triangles
}

// loadLevel returns a level, and its plan and files as the vectors have them, with what the files hold.
func loadLevel(t *testing.T, triangles []motion.Triangle, terrain *motion.TerrainPlan) (*motion.Level, object) {
	files := must(motion.EncodeTiles(slices.Values(triangles)))
	ids := slices.SortedFunc(maps.Keys(files), func(a, b motion.TileID) int { return cmp.Or(cmp.Compare(a.Z, b.Z), cmp.Compare(a.X, b.X)) })
	level, tiles := must(motion.NewLevel(motion.LevelPlan{Tiles: ids, Terrain: terrain})), []object{}
	for _, id := range ids {
		if err := level.AddTile(id, files[id]); err != nil {
			t.Fatal(err)
		}
		var numbers []float64
		for triangle := range level.Tile(id).Triangles() {
			for _, p := range triangle {
				numbers = append(numbers, p.X, p.Y, p.Z)
			}
		}
		tiles = append(tiles, object{"x": id.X, "z": id.Z, "bytes": files[id], "triangles": numbers})
	}
	described := object{"ground": 0, "tiles": tiles}
	if terrain != nil {
		millimetres := func(column, row int) int32 { return int32(column*column*170 - row*333 + column*row*211) }
		patches := motion.EncodePatches(terrain.Columns, terrain.Rows, millimetres)
		if err := level.AddPatch(0, patches[0]); err != nil {
			t.Fatal(err)
		}
		var heights []float64
		for i := range terrain.Columns * terrain.Rows {
			heights = append(heights, float64(millimetres(i%terrain.Columns, i/terrain.Columns))/1000)
		}
		described["terrain"] = object{"originX": terrain.OriginX, "originZ": terrain.OriginZ, "spacing": terrain.Spacing, "columns": terrain.Columns, "rows": terrain.Rows}
		described["patches"] = patches
		described["heights"] = heights
	}
	return level, described
}

func TestLevels(t *testing.T) {
	type at = [2]float64
	wall := strip(at{2, 0}, at{2, 3})
	door := motion.Block{Base: motion.Vec{X: 0.1, Z: 0.23}, Size: motion.Vec{X: 2, Y: 2.5, Z: 0.3}, Yaw: motion.UnpackAngle(5 << 6)}
	var cases []object
	for _, c := range []struct {
		name      string
		triangles []motion.Triangle
		terrain   *motion.TerrainPlan
		blocks    []int32
		solids    []motion.Block
		from      motion.State
		in        motion.Input
	}{
		{name: "wall", triangles: wall},
		{name: "ramp and ledge", triangles: strip(at{1, 0}, at{3, 1.5}, at{4, 1.5})},
		{name: "jump up a ramp", triangles: strip(at{-1, 0}, at{8, 7}), from: motion.State{Position: motion.Vec{Y: 0.8}}, in: motion.Input{Jump: true}},
		{name: "bevelled stairs", triangles: strip(at{1, 0}, at{1.2, 0.4}, at{2, 0.4}, at{2.2, 0.8}, at{9, 0.8})},
		{name: "step without headroom", triangles: slices.Concat(strip(at{2, 0}, at{2, 0.4}, at{9, 0.4}), strip(at{-3, 2}, at{9, 2}))},
		{name: "jump under a sloping ceiling", triangles: strip(at{-3, 3}, at{9, 0}), in: motion.Input{Jump: true}},
		{name: "crouch", triangles: strip(at{1, 1.3}, at{5.5, 1.3}), in: motion.Input{Crouch: true}},
		{name: "cliff", triangles: strip(at{2, 0}, at{4, 4})},
		{name: "slip", triangles: strip(at{-2, 0}, at{2, 6}), from: motion.State{Position: motion.Vec{Y: 3.8}}},
		{name: "gully", triangles: strip(at{-2, 4}, at{0, 0}, at{2, 4}), from: motion.State{Position: motion.Vec{Y: 1}}, in: motion.Input{Right: 1}},
		{name: "thrown", triangles: wall, from: motion.State{Velocity: motion.Vec{X: -9, Y: 3, Z: 40}}},
		{name: "inside a wall", triangles: wall, from: motion.State{Position: motion.Vec{Z: 1.8}}},
		{name: "patch", terrain: &motion.TerrainPlan{OriginX: -2.1, OriginZ: 0.7, Spacing: 2.3, Columns: 4, Rows: 3}},
		{name: "corner of blocks", blocks: []int32{0, 0, 2000, 9000, 3000, 300, 2000, 2000, 0, 0, 9000, 3000, 300, 17000}},
		{name: "a door shuts", solids: []motion.Block{door}},
		{name: "trapped in a solid", solids: []motion.Block{{Size: motion.Vec{X: 14, Y: 9, Z: 14}}}},
	} {
		message := &schemas.Geometry{Bounds: geo.BoxMessage(motion.Box{}.Grow(20)), Blocks: c.blocks}
		described := object{"name": c.name, "geometry": json.RawMessage(must(protojson.Marshal(message))), "tickRate": runRate, "from": stateJSON(c.from.Snap())}
		g, solids, blocks := geo.Geometry(message), motion.NewSolids(), []object{}
		if c.triangles != nil || c.terrain != nil {
			level, files := loadLevel(t, c.triangles, c.terrain)
			g = g.WithLevel(level)
			described["level"] = files
		}
		for i, b := range c.solids {
			solids.Set(uint64(i), b)
			blocks = append(blocks, object{"base": b.Base, "size": b.Size, "yaw": b.Yaw})
		}
		described["solids"] = blocks
		described["steps"] = runSteps(c.from, c.in, g.WithSolids(solids))
		cases = append(cases, described)
	}
	check(t, "levels.json", "Like collisions.json, among triangles, patches, blocks and solids. Files are in base64, beside the triangles or heights that they hold. Compare exactly.", cases)
}
