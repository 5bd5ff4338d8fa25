package motion

import "math"

// This file has what the baking of a navigation mesh asks about whole patches of ground.

// Land returns the height of the terrain or of the flat ground, whatever stands on it.
func (g *Geometry) Land(x, z float64) float64 { return g.land(Vec{X: x, Z: z}) }

// Bare reports that a character anywhere over or under a box meets no obstacle, block or steep terrain.
// It does not look at triangles or solids.
func (g *Geometry) Bare(b Box) bool {
	b.Min.Y, b.Max.Y = -2*MaxCoordinate, 2*MaxCoordinate
	for range g.WithoutSolids().hullsOverlapping(b) {
		return false
	}
	return !g.terrain.isSteepUnder(b)
}

// Walkable reports that a standing character neither falls, slips nor meets a ceiling or too high a step in a small square,
// given that it stands safely at the four corners. The box spans those four places, and is at most 0.5 m wide.
//
// Walls need no test: the body is wider than the square, so it would meet them at a corner too.
func (g *Geometry) Walkable(cell Box) bool {
	const margin = 1.0 / 64
	middle := cell.Min.Add(cell.Max).Scale(0.5)
	middle.Y = 0
	low, high, half := cell.Min.Y, cell.Max.Y, float64((cell.Max.X-cell.Min.X)/2)
	// The core is well under the body wherever in the square it stands, and all that it can touch is within reach.
	core, reach := bodyRadius-half-float64(3*margin), bodyRadius+half
	// With something in the core that is no deeper than this, all floors in the square are within a step of each other.
	deepest := high - StepHeight
	// Between the corners, a body may be up on a step while it is still under a ceiling.
	isCeiling := func(bottom, top float64) bool { return low < high && top > high+margin && bottom < high+standingHeight }

	footing := g.land(middle) >= deepest
	around := Box{Vec{middle.X - reach, deepest, middle.Z - reach}, Vec{middle.X + reach, high + standingHeight, middle.Z + reach}}
	under := Box{Vec{middle.X - core, deepest, middle.Z - core}, Vec{middle.X + core, high + margin, middle.Z + core}}
	for o := range g.obstacles.under(around) {
		if o.box.Overlaps(around) && isCeiling(o.hull.Min.Y, o.hull.Max.Y) {
			return false
		}
		footing = footing || o.box.Overlaps(under)
	}
	for block := range g.blocks.around(around) {
		if block.overlaps(around) && isCeiling(block.bottom, block.top) {
			return false
		}
		footing = footing || block.overlaps(under)
	}
	mayBeSteep := false
	if t := g.mesh.tileAt(middle); t != nil {
		// A tile's cells list all that a body in them can touch.
		for f := range t.under(Box{Vec{cell.Min.X, deepest, cell.Min.Z}, Vec{cell.Max.X - Unit, around.Max.Y, cell.Max.Z - Unit}}) {
			seen := f.from(middle)
			if !seen.covers(reach) {
				continue
			}
			top, _ := seen.top(reach)
			if isCeiling(seen.c.Y, top) && isCeiling(seen.bottom(reach), top) {
				return false
			}
			if _, gentle := seen.gentleHeight(); !gentle && seen.area() != 0 && top > low && top <= high+margin {
				if seen.a.Y-seen.c.Y > StepHeight {
					return false
				}
				// It may be only the bevel of a step.
				mayBeSteep = true
			}
			if !footing && seen.covers(core) {
				top, _ = seen.top(core)
				footing = top >= deepest && top <= high+margin
			}
		}
	}
	return footing && !g.terrain.isSteepUnder(cell.Grow(margin)) && (!mayBeSteep || !g.slipsIn(cell))
}

// slipsIn reports whether a body slips at any of 81 places in a square, standing there or coming from the square's lowest corner.
func (g *Geometry) slipsIn(cell Box) bool {
	b, size := g.newBody(), cell.Max.Sub(cell.Min)
	for i := range 81 {
		p := cell.Min.Add(Vec{X: float64(i % 9), Z: float64(i / 9)}.Scale(size.X / 8))
		c := b.column(p, cell.Max.Y+Unit, cell.Max.Y)
		p.Y = c.floor
		if !b.hasFooting(p, c.slope) || b.isSlippery(p, c.slope, cell.Min.Y) {
			return true
		}
	}
	return false
}

// startsToSlip reports whether a stride from gentle ground passes over steep terrain, where a body with
// other strides could end a tick and slip. The heightmap may be nil.
func (m *heightmap) startsToSlip(from, to Vec) bool {
	if !m.isSteepUnder(Spanning(from, to).Grow(cornerClearance)) {
		return false
	}
	if _, slope := m.at(from); tooSteep(slope) {
		return false
	}
	const samples = 32
	for i := 1.0; i <= samples; i++ {
		p := from.Add(to.Sub(from).Scale(i / samples))
		if height, slope := m.at(p); tooSteep(slope) && height >= p.Y-StepHeight {
			return true
		}
	}
	return false
}

// isSteepUnder reports whether any triangle under a box is too steep, and may reach the box's base. The heightmap may be nil.
func (m *heightmap) isSteepUnder(b Box) bool {
	if m == nil || !m.steep {
		return false
	}
	// part returns the part of a range that is in a square, or beyond an edge of the map for the squares −1 and last.
	part := func(low, high float64, square, last int) (float64, float64) {
		const inside = 1e-9
		if square >= 0 {
			low = max(low, float64(square)+inside)
		}
		if square < last {
			high = min(high, float64(square+1)-inside)
		}
		return low, high
	}
	minU, maxU := (b.Min.X-m.x)/m.spacing, (b.Max.X-m.x)/m.spacing
	minV, maxV := (b.Min.Z-m.z)/m.spacing, (b.Max.Z-m.z)/m.spacing
	for row := indexOf(minV+1, m.rows) - 1; row < indexOf(maxV+1, m.rows); row++ {
		firstV, lastV := part(minV, maxV, row, m.rows-1)
		for column := indexOf(minU+1, m.columns) - 1; column < indexOf(maxU+1, m.columns); column++ {
			firstU, lastU := part(minU, maxU, column, m.columns-1)
			width := float64((lastU - firstU + lastV - firstV) * m.spacing)
			// These two corners are in each triangle that any of the part is in.
			for _, corner := range [...][2]float64{{lastU, firstV}, {firstU, lastV}} {
				height, slope := m.surface(corner[0], corner[1])
				if tooSteep(slope) && height+float64(width*max(math.Abs(slope.X), math.Abs(slope.Z))) >= b.Min.Y {
					return true
				}
			}
		}
	}
	return false
}
