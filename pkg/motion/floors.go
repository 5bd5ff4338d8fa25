package motion

import (
	"math"
	"slices"
)

// Floor is a height at which a standing character fits on a surface.
type Floor struct {
	Y float64
	// Steep is set if the character slips from there.
	Steep bool
}

// Floors appends each height at which a standing character rests at a place, lowest first.
// It leaves out those with too little headroom.
func (g *Geometry) Floors(x, z float64, into []Floor) []Floor {
	p := Vec{X: x, Z: z}.Snap()
	if g.weightless || !p.Valid() {
		return into
	}
	b, first, land := g.newBody(), len(into), g.land(p)
	// Going down, the next floor is at least a body's height under all that has been seen.
	for reach := topOf(g.Bounds); reach >= land; {
		c := b.column(p, reach, reach+standingHeight)
		p.Y = c.floor
		if c.ceiling >= p.Y+standingHeight {
			into = append(into, Floor{p.Y, !b.hasFooting(p, c.slope)})
		}
		reach = min(c.floor, c.ceiling) - standingHeight
	}
	slices.Reverse(into[first:])
	return into
}

// Stride moves a standing character a level way from a place where it rests, by the rules of [Step],
// and returns where it comes to rest. That is more than [StepHeight] lower if it dropped off a ledge.
// If anything would stop it, turn it aside or make it slip, ok is false.
func (g *Geometry) Stride(from, way Vec) (to Vec, ok bool) {
	if !from.Valid() || !way.Valid() {
		return from, false
	}
	from, way = from.Snap(), Vec{X: way.X, Z: way.Z}.Snap()
	if g.weightless {
		return from.Add(way), g.Bounds.Contains(from.Add(way))
	}
	b := g.newBody()
	b.at = from
	b.neverSlides = true
	strides := math.Ceil(max(math.Abs(way.X), math.Abs(way.Z)) / maxStride)
	for i := 1.0; i <= strides; i++ {
		last, next := b.at, from.Add(way.Scale(i/strides).Snap())
		b.grounded = true
		b.try(Vec{X: next.X - last.X, Z: next.Z - last.Z})
		if !b.grounded {
			b.at.Y = b.floor()
		}
		if b.at.X != next.X || b.at.Z != next.Z || !b.hasFooting(b.at, b.slope) {
			return last, false
		}
	}
	return b.at, true
}

// hasFooting reports whether a body that rests at p, on a column's slope, stays there.
func (b *body) hasFooting(p, slope Vec) bool {
	if t := b.g.terrain; t != nil && t.steep {
		if height, landSlope := t.at(p); height == p.Y && tooSteep(landSlope) {
			return false
		}
	}
	return !b.isSlippery(p, slope, p.Y)
}

// groundAmongShapes is Ground where there may be blocks or triangles.
func (g *Geometry) groundAmongShapes(p Vec) float64 {
	b := g.newBody()
	p.Y = max(snapUp(p.Y), g.land(p))
	c := b.column(p, p.Y, p.Y+crouchingHeight)
	t := g.mesh.tileAt(p)
	if t == nil || c.ceiling >= p.Y+crouchingHeight {
		return c.floor
	}
	// No character fits at p. Perhaps p is on a slope or sunk in a floor, where one stands a little higher.
	lifted := column{floor: p.Y, ceiling: p.Y + liftHeight + crouchingHeight}
	lifted.addTriangles(t, p, p.Y+liftHeight)
	isInRoom := c.ceiling > p.Y+sunkDepth && c.ceiling >= c.floor+standingHeight
	if !isInRoom && lifted.floor > p.Y && lifted.ceiling >= lifted.floor+crouchingHeight {
		return lifted.floor
	}
	// It is beside a wall, whose triangles' edges are no ground, or on a cliff.
	const slack = 4 * quantum
	floor := g.land(p)
	for s := range b.shapesNear(p, floor, p.Y+slack) {
		switch s := s.(type) {
		case *obstacle:
			floor = max(floor, topBelow([]*obstacle{s}, p, p.Y))
		case *prism:
			if s.top <= p.Y && s.covers(p) {
				floor = max(floor, s.top)
			}
		case *face:
			floor = max(floor, s.groundBelow(p, p.Y+slack))
		}
	}
	return floor
}

// groundBelow returns the highest of two heights that is not above a limit, or −∞: where a body
// rests on a gentle triangle, and where a triangle passes straight under or over p.
func (f *face) groundBelow(p Vec, limit float64) float64 {
	seen := f.from(Vec{X: p.X, Z: p.Z})
	if _, gentle := seen.gentleHeight(); gentle && seen.covers(bodyRadius) {
		if top, _ := seen.top(bodyRadius); top <= limit {
			return snapUp(top)
		}
	}
	if seen.area() != 0 && seen.covers(Unit) {
		if top, _ := seen.top(Unit); top <= limit {
			return snapUp(top)
		}
	}
	return math.Inf(-1)
}

// blocks reports whether a triangle is in a box, other than as the ground that the box stands on.
func (f *face) blocks(b Box) bool {
	p := probeOf(b)
	seen := f.from(Vec{X: p.middle.X, Z: p.middle.Z})
	if height, gentle := seen.gentleHeight(); gentle && height <= b.Min.Y+StepHeight {
		return false
	}
	return !f.overlap(p).apart
}
