package levelbuild

import (
	"fmt"
	"math"

	"github.com/areamesh/areamesh/pkg/motion"
)

// maxEffort bounds the sum of [effort] over a level's tiles, to a few minutes of baking.
const maxEffort = 2_000_000

// checkEffort refuses a level whose navigation mesh would take hours. A few large triangles, placed many times, can make one.
func checkEffort(surface *motion.Level, tiles []motion.TileID) error {
	var total, greatest float64
	var worst motion.TileID
	for _, id := range tiles {
		own := effort(surface.Tile(id), id)
		total += own
		if own > greatest {
			greatest, worst = own, id
		}
	}
	if total > maxEffort {
		return fmt.Errorf("too many surfaces lie above one another for an area so large, most of all near x = %d, z = %d; "+
			"remove those that nobody walks on, or put nocol in their names", worst.X*motion.TileSize, worst.Z*motion.TileSize)
	}
	return nil
}

// effort estimates the work of baking a tile. At each place, every floor is compared with every triangle over or under it.
func effort(tile *motion.Tile, id motion.TileID) float64 {
	const tileArea = motion.TileSize * motion.TileSize
	corner := motion.Vec{X: float64(id.X), Z: float64(id.Z)}.Scale(motion.TileSize)
	// floorArea adds up the triangles as seen from above, and touchArea the places from which a body touches them.
	var floorArea, touchArea float64
	low, high := math.Inf(1), math.Inf(-1)
	for t := range tile.Triangles() {
		box := boxOf(t)
		low = min(low, box.Min.Y)
		high = max(high, box.Max.Y)
		a, b := t[1].Sub(t[0]), t[2].Sub(t[0])
		area := math.Abs(float64(a.X*b.Z)-float64(a.Z*b.X)) / 2
		near := box.Grow(motion.CharacterRadius)
		width := max(min(near.Max.X, corner.X+motion.TileSize)-max(near.Min.X, corner.X), 0)
		depth := max(min(near.Max.Z, corner.Z+motion.TileSize)-max(near.Min.Z, corner.Z), 0)
		inTile := float64(width * depth)
		floorArea += min(area, inTile)
		touchArea += min(area+float64((width+depth)*2*motion.CharacterRadius), inTile)
	}
	floors := 1 + min(floorArea/tileArea, max(high-low, 0)/motion.CharacterHeight)
	return float64(floors * touchArea / tileArea)
}
