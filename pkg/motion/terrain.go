package motion

import (
	"errors"
	"fmt"
	"math"
)

// Terrain is a heightmap. Each square is two triangles, cut from its lowest x and z to its highest.
// Beyond the edges, the heights of the edges go on.
type Terrain struct {
	// OriginX and OriginZ are where Heights[0][0] is.
	OriginX, OriginZ float64
	// Spacing is the distance between heights, in metres.
	Spacing float64
	// Heights holds rows that run along x, in order of z.
	Heights [][]float64
}

func (t *Terrain) check() error {
	if !(Vec{t.OriginX, t.Spacing, t.OriginZ}).Valid() || t.Spacing < Unit {
		return fmt.Errorf("terrain needs an origin and a positive spacing, within ±%d", MaxCoordinate)
	}
	if len(t.Heights) < 2 || len(t.Heights[0]) < 2 {
		return errors.New("terrain needs at least 2 rows of 2 heights")
	}
	for i, row := range t.Heights {
		if len(row) != len(t.Heights[0]) {
			return fmt.Errorf("terrain row %d has %d heights, but row 0 has %d", i, len(row), len(t.Heights[0]))
		}
		for _, height := range row {
			if !(Vec{Y: height}).Valid() {
				return fmt.Errorf("terrain row %d has the height %v, which is not within ±%d", i, height, MaxCoordinate)
			}
		}
	}
	return nil
}

type heightmap struct {
	x, z, spacing float64
	columns, rows int
	// The heights are in one of these two.
	heights   []float64
	patches   *patches
	low, high float64
	// steep is set if any triangle may be too steep to walk up.
	steep bool
}

func newHeightmap(t *Terrain, low, high float64) *heightmap {
	m := &heightmap{x: t.OriginX, z: t.OriginZ, spacing: t.Spacing, columns: len(t.Heights[0]), rows: len(t.Heights), low: low, high: high}
	m.heights = make([]float64, 0, m.columns*m.rows)
	for _, row := range t.Heights {
		for _, height := range row {
			m.heights = append(m.heights, min(max(height, low), high))
		}
	}
	for row := range m.rows - 1 {
		for column := range m.columns - 1 {
			_, first := m.surface(float64(column)+0.5, float64(row)+0.25)
			_, second := m.surface(float64(column)+0.25, float64(row)+0.5)
			m.steep = m.steep || tooSteep(first) || tooSteep(second)
		}
	}
	return m
}

func newPatchedHeightmap(t *patches, low, high float64) *heightmap {
	return &heightmap{x: t.OriginX, z: t.OriginZ, spacing: t.Spacing, columns: t.Columns, rows: t.Rows, patches: t, low: low, high: high, steep: true}
}

func tooSteep(slope Vec) bool { return slope.Dot(slope) > MaxSlope*MaxSlope }

// at returns the height that a character stands at, and the rise per metre along x and z.
func (m *heightmap) at(p Vec) (height float64, slope Vec) {
	height, slope = m.surface((p.X-m.x)/m.spacing, (p.Z-m.z)/m.spacing)
	return min(max(snapUp(height), m.low), m.high), slope
}

// surface is at for a place that is measured in columns and rows, and does not round the height.
func (m *heightmap) surface(u, v float64) (height float64, slope Vec) {
	column, row := indexOf(u, m.columns-2), indexOf(v, m.rows-2)
	u, v = u-float64(column), v-float64(row)
	s, t := min(max(u, 0), 1), min(max(v, 0), 1)
	// a and b are the square's corners on this row, and c and d those on the next.
	var a, b, c, d float64
	if m.patches == nil {
		i := row*m.columns + column
		a, b, c, d = m.heights[i], m.heights[i+1], m.heights[i+m.columns], m.heights[i+m.columns+1]
	} else {
		a, b, c, d = m.patches.corners(column, row, m.low, m.high)
	}
	riseX, riseZ := b-a, d-b
	if s < t {
		riseX, riseZ = d-c, c-a
	}
	// Beyond an edge of the map, the ground is level along that axis.
	if s == u {
		slope.X = riseX / m.spacing
	}
	if t == v {
		slope.Z = riseZ / m.spacing
	}
	return a + float64(riseX*s) + float64(riseZ*t), slope
}

// raycast visits each edge of a triangle that the ray passes over, since the surface is flat between them.
func (m *heightmap) raycast(from, to Vec) (share float64, hit bool) {
	u, v := (from.X-m.x)/m.spacing, (from.Z-m.z)/m.spacing
	du, dv := (to.X-from.X)/m.spacing, (to.Z-from.Z)/m.spacing
	clearance := func(share float64) float64 {
		height, _ := m.surface(u+float64(du*share), v+float64(dv*share))
		return from.Y + float64((to.Y-from.Y)*share) - height
	}
	lastColumn, lastRow := float64(m.columns-1), float64(m.rows-1)
	edges := [...]crossings{newCrossings(u, du, 0, lastColumn), newCrossings(v, dv, 0, lastRow), newCrossings(u-v, du-dv, -lastRow, lastColumn)}
	above := clearance(0)
	if above < -Unit {
		return 0, true
	}
	for share < 1 {
		first := &edges[0]
		for i := range edges {
			if edges[i].share() < first.share() {
				first = &edges[i]
			}
		}
		end := first.share()
		first.line += math.Copysign(1, first.change)
		next := clearance(end)
		if next < -Unit {
			above = max(above, 0)
			return share + float64((end-share)*above)/(above-next), true
		}
		share = end
		above = next
	}
	return 1, false
}

// crossings goes through the whole numbers from low to high that a changing value passes.
type crossings struct{ start, change, line, low, high float64 }

func newCrossings(start, change, low, high float64) crossings {
	if change < 0 {
		return crossings{start, change, min(math.Floor(start), high), low, high}
	}
	return crossings{start, change, max(math.Ceil(start), low), low, high}
}

func (c *crossings) share() float64 {
	if c.change == 0 || c.line < c.low || c.line > c.high {
		return 1
	}
	return min((c.line-c.start)/c.change, 1)
}
