package main

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/areamesh/areamesh/pkg/motion"
)

// scene is a geometry, with what a client is told of it.
type scene struct {
	center motion.Vec
	// half is how far the scene reaches from its center.
	half           float64
	geometry       *motion.Geometry
	message, level object
}

func (d dice) scene() *scene {
	s := &scene{half: d.between(4, 10)}
	if d.oneIn(2) {
		s.center = d.vec(999_000, pick(d, 0.0, 999_000), 999_000)
	}
	bounds := motion.Box{Min: s.center.Sub(motion.Vec{X: s.half, Y: 2, Z: s.half}), Max: s.center.Add(motion.Vec{X: s.half, Y: d.between(3, 9), Z: s.half})}
	var (
		obstacles                     []motion.Box
		blocks                        []motion.Block
		obstacleNumbers, blockNumbers []int32
	)
	for range pick(d, 0, 10) {
		block := d.block(d.place(s), 3)
		box := motion.Standing(block.Base, block.Size)
		obstacles = append(obstacles, motion.Box{Min: send(&obstacleNumbers, box.Min), Max: send(&obstacleNumbers, box.Max)})
	}
	for range pick(d, 0, 25) {
		block := d.block(d.place(s), 4)
		block.Base = send(&blockNumbers, block.Base)
		block.Size = send(&blockNumbers, block.Size)
		blocks = append(blocks, block)
		blockNumbers = append(blockNumbers, int32(motion.PackAngle(block.Yaw)))
	}
	s.message = object{"bounds": bounds, "obstacles": obstacleNumbers, "blocks": blockNumbers}
	s.geometry = must(must(motion.NewGeometry(bounds, obstacles, nil)).WithBlocks(blocks))
	if !d.oneIn(6) {
		d.addLevel(s)
	}
	return s
}

// send appends a vector in millimetres, and returns it as it arrives.
func send(numbers *[]int32, v motion.Vec) motion.Vec {
	x, y, z := millimetres(v.X), millimetres(v.Y), millimetres(v.Z)
	*numbers = append(*numbers, x, y, z)
	return motion.Vec{X: float64(x) / 1000, Y: float64(y) / 1000, Z: float64(z) / 1000}
}

func millimetres(metres float64) int32 { return int32(math.Round(metres * 1000)) }

func (d dice) addLevel(s *scene) {
	files := must(motion.EncodeTiles(slices.Values(d.triangles(s))))
	plan := motion.LevelPlan{Ground: s.center.Y - d.Float64()}
	plan.Tiles = slices.SortedFunc(maps.Keys(files), func(a, b motion.TileID) int { return cmp.Or(cmp.Compare(a.Z, b.Z), cmp.Compare(a.X, b.X)) })
	s.level = object{"ground": plan.Ground}
	var patches [][]byte
	if d.oneIn(3) {
		plan.Terrain, patches = d.terrain(s)
		t := plan.Terrain
		s.level["terrain"] = object{"originX": t.OriginX, "originZ": t.OriginZ, "spacing": t.Spacing, "columns": t.Columns, "rows": t.Rows}
		s.level["patches"] = patches
	}
	level := must(motion.NewLevel(plan))
	for i, data := range patches {
		check(level.AddPatch(i, data))
	}
	tiles := []object{}
	for _, id := range plan.Tiles {
		tile := object{"x": id.X, "z": id.Z}
		// A few never come.
		if !d.oneIn(100) {
			check(level.AddTile(id, files[id]))
			tile["bytes"] = files[id]
		}
		tiles = append(tiles, tile)
	}
	s.level["tiles"] = tiles
	s.geometry = s.geometry.WithLevel(level)
}

// terrain has two patches, which meet in the middle of the scene.
func (d dice) terrain(s *scene) (*motion.TerrainPlan, [][]byte) {
	t := &motion.TerrainPlan{Spacing: d.between(1, 3), Columns: motion.PatchSize + 4, Rows: 6}
	offset := motion.Vec{X: motion.PatchSize, Z: 3}
	if d.oneIn(2) {
		t.Columns, t.Rows = t.Rows, t.Columns
		offset.X, offset.Z = offset.Z, offset.X
	}
	origin := s.center.Sub(offset.Scale(t.Spacing))
	t.OriginX, t.OriginZ = origin.X, origin.Z
	heights, relief := make([]int32, t.Columns*t.Rows), d.between(0, t.Spacing)
	for i := range heights {
		heights[i] = millimetres(s.center.Y + d.around(relief))
	}
	// A peak far away makes the first patch span more than 16 bits.
	heights[0] += pick[int32](d, 0, 100_000)
	return t, motion.EncodePatches(t.Columns, t.Rows, func(column, row int) int32 { return heights[row*t.Columns+column] })
}

func (d dice) triangles(s *scene) (list []motion.Triangle) {
	addQuad := func(a, b, c, d motion.Vec) { list = append(list, motion.Triangle{a, b, c}, motion.Triangle{a, c, d}) }
	for range pick(d, 0, 10, 40) {
		middle, size := d.place(s), pick(d, 0.3, 2, 2, 2, 2, 2, 6, 60)
		list = append(list, motion.Triangle{middle.Add(d.vec(size, 2, size)), middle.Add(d.vec(size, 2, size)), middle.Add(d.vec(size, 2, size))})
	}
	// Walls, slabs and ramps, some of them along an axis.
	for range pick(d, 5, 25) {
		sin, cos := motion.SinCos(d.yaw())
		corner, along := d.place(s), motion.Vec{X: cos, Z: -sin}.Scale(d.between(1, 6))
		up := motion.Vec{X: sin, Z: cos}.Scale(pick(d, 0.0, 0, 0.3, 2, 3)).Add(motion.Vec{Y: pick(d, 0, 0.5, 2, 3)})
		addQuad(corner, corner.Add(along), corner.Add(along).Add(up), corner.Add(up))
	}
	if d.oneIn(2) {
		const side = 12
		points, relief := make([]motion.Vec, side*side), d.between(0, 1.5)
		for i := range points {
			points[i] = s.center.Add(motion.Vec{X: float64(i%side) - 5.5, Z: float64(i/side) - 5.5}.Scale(s.half / 5)).Add(d.vec(0, relief, 0))
		}
		for i := range len(points) - side {
			if i%side < side-1 {
				addQuad(points[i], points[i+1], points[i+side+1], points[i+side])
			}
		}
	}
	return list
}
