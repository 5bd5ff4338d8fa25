package worldfile

import (
	"math"
	"slices"

	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
)

// Geometry is what movement collides with in the scene. Servers and clients both build their
// geometry from this message, so they cannot differ.
func (s *Scene) Geometry() *schemas.Geometry {
	low, high := s.Bounds()
	g := &schemas.Geometry{Bounds: geo.BoxMessage(motion.Box{Min: geo.Point(low), Max: geo.Point(high)})}
	for _, b := range s.Obstacles {
		if b.Turned != nil {
			g.Blocks = append(g.Blocks, b.Turned.numbers()...)
			continue
		}
		var corners [6]int32
		for axis := range 3 {
			// Rounding must leave the thinnest obstacle a thickness, within the range of coordinates.
			corners[axis] = min(millimetres(b.Min[axis]), motion.MaxCoordinate*1000-1)
			corners[axis+3] = max(millimetres(b.Max[axis]), corners[axis]+1)
		}
		g.Obstacles = append(g.Obstacles, corners[:]...)
	}
	if s.Level != nil {
		g.Level = slices.Clone(s.Level.Digest[:])
	}
	if t := s.Terrain; t != nil && t.Heights != nil {
		g.Terrain = &schemas.Geometry_Terrain{OriginX: t.Origin[0], OriginZ: t.Origin[1], Spacing: t.Spacing}
		var last int32
		for _, row := range t.Heights {
			g.Terrain.Columns = uint32(len(row))
			for _, height := range row {
				g.Terrain.Rises = append(g.Terrain.Rises, millimetres(height)-last)
				last = millimetres(height)
			}
		}
	}
	return g
}

// numbers returns the box as it stands in a geometry's blocks.
func (t *TurnedBox) numbers() []int32 {
	return []int32{
		millimetres(t.Center[0]), millimetres(t.Center[1] - t.Size[1]/2), millimetres(t.Center[2]),
		max(millimetres(t.Size[0]), 1), max(millimetres(t.Size[1]), 1), max(millimetres(t.Size[2]), 1),
		int32(motion.PackAngle(t.Yaw)),
	}
}

func millimetres(metres float64) int32 { return int32(math.Round(metres * 1000)) }
