package worldfile

const (
	maxObstacles   = 4096
	maxTerrainSide = 257
	maxSpacing     = 10_000 // metres
	// maxSpawns keeps the scene entity's list of spawners well within an entity's size.
	maxSpawns        = 500
	maxSpawnCount    = 10_000
	maxSceneEntities = 100_000
)

func readObstacles(v value) (boxes []Box) {
	items, _ := v.list(maxObstacles)
	for _, item := range items {
		if o, ok := item.object(); ok {
			var b Box
			readBox(o, &b.Min, &b.Max)
			o.rejectUnknown()
			boxes = append(boxes, b)
		}
	}
	return boxes
}

func readTerrain(v value) *Terrain {
	o, ok := v.object()
	if !ok || !v.given() {
		return nil
	}
	t := &Terrain{}
	o.get("origin").numbers(t.Origin[:], "a point [x, z]", -maxCoordinate, maxCoordinate)
	if spacing := o.get("spacing"); spacing.require("give the metres between two heights") {
		const finest = 0.01
		if spacing.positive(&t.Spacing, maxSpacing) && t.Spacing < finest {
			spacing.fail("must be at least %v", finest)
		}
	}
	if heights := o.get("heights"); heights.require("give a list of rows, each along x") {
		t.Heights = readHeights(heights)
	}
	o.rejectUnknown()
	return t
}

func readHeights(v value) (heights [][]float64) {
	rows, ok := v.list(maxTerrainSide)
	if ok && len(rows) < 2 {
		v.fail("needs at least 2 rows, but has %d", len(rows))
	}
	for _, row := range rows {
		items, ok := row.list(maxTerrainSide)
		switch {
		case !ok:
		case len(items) < 2:
			row.fail("needs at least 2 heights, but has %d", len(items))
		case len(heights) > 0 && len(items) != len(heights[0]):
			row.fail("has %d heights, but the rows before it have %d", len(items), len(heights[0]))
		default:
			line := make([]float64, len(items))
			for i, item := range items {
				item.number(&line[i], -maxCoordinate, maxCoordinate)
			}
			heights = append(heights, line)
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
