package worldfile

import (
	"math"
	"strconv"
)

const (
	maxTerrainSide = 257
	maxSpacing     = 10_000 // metres
	// maxSpawns keeps the scene entity's list of spawners well within an entity's size.
	maxSpawns        = 500
	maxSpawnCount    = 10_000
	maxSceneEntities = 100_000
)

// readTerrain also returns the key that names an image, which is read later.
func readTerrain(v value) (t *Terrain, image value) {
	o, ok := v.object()
	if !ok || !v.given() {
		return nil, value{}
	}
	t = &Terrain{}
	o.get("origin").numbers(t.Origin[:], "a point [x, z]", -maxCoordinate, maxCoordinate)
	if spacing := o.get("spacing"); spacing.require("give the metres between two heights") {
		const finest = 0.01
		if spacing.positive(&t.Spacing, maxSpacing) && t.Spacing < finest {
			spacing.fail("must be at least %v", finest)
		}
	}
	image = o.get("image")
	heights, height := o.get("heights"), o.get("height")
	switch {
	case image.given() && heights.given():
		image.fail("a terrain has either heights or an image; remove one of them")
	case image.given():
		image.localPath(&t.Image)
		if height.require("give the height of white, in metres") {
			height.positive(&t.Height, maxCoordinate)
		}
	case height.given():
		height.fail("is the height of white in an image, but the terrain has none; add image, or give rows as heights")
	case heights.require("give a list of rows, each along x, or an image"):
		t.Heights = readHeights(heights)
	}
	o.rejectUnknown()
	return t, image
}

func readHeights(v value) (heights [][]float64) {
	rows, ok := v.list(maxTerrainSide)
	if ok && len(rows) < 2 {
		v.fail("needs at least 2 rows, but has %d", len(rows))
	}
	for _, row := range rows {
		if !row.isList(maxTerrainSide) {
			continue
		}
		switch count := countItems(row.node); {
		case count < 2:
			row.fail("needs at least 2 heights, but has %d", count)
		case len(heights) > 0 && count != len(heights[0]):
			row.fail("has %d heights, but the rows before it have %d", count, len(heights[0]))
		default:
			heights = append(heights, readRow(row, count))
		}
	}
	return heights
}

// readRow reads plain numbers directly, since a world can have millions. Any other goes the usual way.
func readRow(row value, count int) []float64 {
	allowance := row.report.allowance
	if !allowance.spend(row.line, len(row.node.Content)+count/heightsPerValue) {
		return nil
	}
	heights := make([]float64, count)
	for i, n := range eachItem(row.node) {
		isPlain := (n.Tag == "!!float" || n.Tag == "!!int" && n.Style == 0) && endOfNumber(n.Value, 0) == len(n.Value)
		height, err := strconv.ParseFloat(n.Value, 64)
		switch {
		case isPlain && err == nil && math.Abs(height) <= maxCoordinate:
			// -0 would give the same world a second stored form.
			if height != 0 {
				heights[i] = height
			}
		case allowance.spend(n.Line, 1+len(resolve(n).Value)/numberBytesPerValue):
			row.item(i, n).number(&heights[i], -maxCoordinate, maxCoordinate)
		}
	}
	return heights
}

func readSpawns(v value, s *Scene, boxesValid bool) map[string]*Spawn {
	total := 0
	spawns := readDeclared(v, maxSpawns, func(e value) *Spawn {
		spawn := readSpawn(e, s, boxesValid)
		total += spawn.Count
		return spawn
	})
	if total > maxSceneEntities {
		v.fail("the counts add up to %d; the limit for a scene is %d", total, maxSceneEntities)
	}
	return spawns
}

func readSpawn(v value, s *Scene, boxesValid bool) *Spawn {
	spawn := &Spawn{Count: 1}
	o, ok := v.object()
	if !ok {
		return spawn
	}
	if kind := o.get("type"); kind.require("name the type of entity to spawn") {
		kind.gameName(&spawn.Type)
	}
	if at := o.get("at"); at.require("give the place as [x, y, z]") && at.point(&spawn.At) && boxesValid {
		checkInside(at, s, spawn.At)
	}
	o.get("count").integer(&spawn.Count, 1, maxSpawnCount)
	o.get("radius").number(&spawn.Radius, 0, maxCoordinate)
	o.get("respawn").number(&spawn.Respawn, 0, maxSeconds)
	spawn.Traits = readDeclared(o.get("traits"), maxTraits, value.data)
	o.rejectUnknown()
	return spawn
}
