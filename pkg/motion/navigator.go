package motion

import (
	"iter"
	"math"
	"slices"
)

// Navigator finds the paths of a geometry that has a level.
type Navigator interface {
	// Navigate is [Geometry.Search] for valid points, with a goal that is within the bounds. It returns at least one waypoint.
	Navigate(g *Geometry, from, to Vec) (waypoints []Vec, ok bool, work int)
}

// WithNavigator returns the geometry with a navigator, which [Geometry.Path] then asks. It may be nil.
func (g *Geometry) WithNavigator(n Navigator) *Geometry {
	return g.with(func(p *parts) { p.navigator = n })
}

// Solids returns the geometry's set of solids, which may be nil.
func (g *Geometry) Solids() *Solids { return g.solids }

// Turns appends the places, just clear of the block, at which a character's path can turn round it.
// They are in order round it.
func (b Block) Turns(into []Vec) []Vec {
	sin, cos := SinCos(b.Yaw)
	for _, side := range [...]Vec{{X: 1, Z: 1}, {X: 1, Z: -1}, {X: -1, Z: -1}, {X: -1, Z: 1}} {
		u, v := Vec{X: cos, Z: -sin}.Scale(side.X), Vec{X: sin, Z: cos}.Scale(side.Z)
		corner := b.Base.Add(u.Scale(b.Size.X / 2)).Add(v.Scale(b.Size.Z / 2))
		// Each of the two faces that meet here is touched by the corner of the body that points at it.
		faces := [...]Vec{u.Add(v.Scale(Unit)), v.Add(u.Scale(Unit))}
		if side.X == side.Z {
			slices.Reverse(faces[:])
		}
		for _, face := range faces {
			body := Vec{X: math.Copysign(1, face.X), Z: math.Copysign(1, face.Z)}
			turn := corner.Add(body.Scale(bodyRadius + cornerClearance)).Snap()
			if len(into) == 0 || into[len(into)-1] != turn {
				into = append(into, turn)
			}
		}
	}
	return into
}

// blocksNear yields, in a fixed order, at least the turned obstacles and solids that a body's feet in a box can touch.
func (g *Geometry) blocksNear(b Box) iter.Seq[Block] {
	return func(yield func(Block) bool) {
		for _, set := range [...]*Solids{g.blocks, g.solids} {
			if set.Len() == 0 {
				continue
			}
			for _, block := range set.Under(b.Grow(touchMargin)) {
				if !yield(block) {
					return
				}
			}
		}
	}
}

// hull returns the hull of the upright box around a block.
func (b Block) hull() Box { return newObstacle(b.Bounds()).hull }

// hullsOverlapping yields the hulls of obstacles, and of the upright boxes around blocks, that overlap a box. Some come more than once.
func (g *Geometry) hullsOverlapping(b Box) iter.Seq[Box] {
	return func(yield func(Box) bool) {
		for o := range g.obstacles.under(b) {
			if o.hull.Overlaps(b) && !yield(o.hull) {
				return
			}
		}
		for block := range g.blocksNear(b) {
			if hull := block.hull(); hull.Overlaps(b) && !yield(hull) {
				return
			}
		}
	}
}

// blocksOver yields the blocks that overlap the square of a body at p, as seen from above.
func (g *Geometry) blocksOver(p Vec) iter.Seq[prism] {
	return func(yield func(prism) bool) {
		for block := range g.blocksNear(Box{Vec{p.X, -2 * MaxCoordinate, p.Z}, Vec{p.X, 2 * MaxCoordinate, p.Z}}) {
			if shape := newPrism(block); shape.covers(p) && !yield(shape) {
				return
			}
		}
	}
}
