package geo

import (
	"math"
	"slices"

	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
)

// SceneGeometry is what movement collides with in a scene. Servers and clients both build their
// geometry from this message, so they cannot differ.
func SceneGeometry(scene *worldfile.Scene) *schemas.Geometry {
	low, high := scene.Bounds()
	g := &schemas.Geometry{Bounds: BoxMessage(motion.Box{Min: Point(low), Max: Point(high)})}
	for _, b := range scene.Obstacles {
		var corners [6]int32
		for axis := range 3 {
			// Rounding must leave the thinnest obstacle a thickness, within the range of coordinates.
			corners[axis] = min(millimetres(b.Min[axis]), motion.MaxCoordinate*1000-1)
			corners[axis+3] = max(millimetres(b.Max[axis]), corners[axis]+1)
		}
		g.Obstacles = append(g.Obstacles, corners[:]...)
	}
	if t := scene.Terrain; t != nil {
		g.Terrain = &schemas.Geometry_Terrain{OriginX: t.Origin[0], OriginZ: t.Origin[1], Spacing: t.Spacing}
		var last int32
		for _, row := range t.Heights {
			g.Terrain.Columns = uint32(len(row))
			for _, height := range row {
				g.Terrain.Rises, last = append(g.Terrain.Rises, millimetres(height)-last), millimetres(height)
			}
		}
	}
	return g
}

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
	if err != nil {
		return &motion.Geometry{Bounds: Box(m.GetBounds())}
	}
	return g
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

func millimetres(metres float64) int32 { return int32(math.Round(metres * 1000)) }

func metres(millimetres int32) float64 { return float64(millimetres) / 1000 }
