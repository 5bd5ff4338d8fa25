package geo

import (
	"slices"

	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
)

// Geometry converts what a client is told of its scene. A malformed message, which no valid scene
// gives, yields its bounds alone: the server's corrections then stand in for prediction.
func Geometry(m *schemas.Geometry) *motion.Geometry {
	var obstacles []motion.Box
	for n := m.GetObstacles(); len(n) >= 6; n = n[6:] {
		obstacles = append(obstacles, motion.Box{
			Min: motion.Vec{X: metres(n[0]), Y: metres(n[1]), Z: metres(n[2])},
			Max: motion.Vec{X: metres(n[3]), Y: metres(n[4]), Z: metres(n[5])},
		})
	}
	g, err := motion.NewGeometry(Box(m.GetBounds()), obstacles, terrain(m.GetTerrain()))
	if err == nil && len(m.GetBlocks()) > 0 {
		g, err = g.WithBlocks(blocks(m.GetBlocks()))
	}
	if err != nil {
		return &motion.Geometry{Bounds: Box(m.GetBounds())}
	}
	return g
}

func blocks(numbers []int32) (list []motion.Block) {
	for n := numbers; len(n) >= 7; n = n[7:] {
		list = append(list, motion.Block{
			Base: motion.Vec{X: metres(n[0]), Y: metres(n[1]), Z: metres(n[2])},
			Size: motion.Vec{X: metres(n[3]), Y: metres(n[4]), Z: metres(n[5])},
			Yaw:  motion.UnpackAngle(uint16(n[6])),
		})
	}
	return list
}

func terrain(m *schemas.Geometry_Terrain) *motion.Terrain {
	if m == nil {
		return nil
	}
	heights := make([]float64, len(m.Rises))
	var height int32
	for i, rise := range m.Rises {
		height += rise
		heights[i] = metres(height)
	}
	rows := slices.Collect(slices.Chunk(heights, max(int(m.Columns), 1)))
	return &motion.Terrain{OriginX: m.OriginX, OriginZ: m.OriginZ, Spacing: m.Spacing, Heights: rows}
}

func metres(millimetres int32) float64 { return float64(millimetres) / 1000 }
