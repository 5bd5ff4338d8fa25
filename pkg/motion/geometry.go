package motion

import (
	"fmt"
	"math"
	"sync/atomic"
)

// Geometry is what movement collides with. Goroutines can share it, unless it has [Solids] that change.
// With only Bounds set, the ground is flat at y = 0, or at the bounds' floor if 0 is outside them.
type Geometry struct {
	// Bounds holds every area of the room.
	Bounds Box

	parts
	weightless bool
	// serial tells geometries with a level apart, for a Walker, which must not keep one in memory.
	serial uint64
	// These cache what WithoutPhysics and WithoutSolids return.
	withoutPhysics, withoutSolids atomic.Pointer[Geometry]
}

// parts is what geometries that are made from one another share. Any of it may be nil.
type parts struct {
	obstacles *grid
	terrain   *heightmap
	mesh      *Level
	// blocks holds the turned obstacles, and never changes.
	blocks *Solids
	solids *Solids

	navigator Navigator
}

// NewGeometry copies and indexes obstacles and a terrain, either of which may be nil.
func NewGeometry(bounds Box, obstacles []Box, terrain *Terrain) (*Geometry, error) {
	g := &Geometry{Bounds: bounds}
	for i, b := range obstacles {
		if !b.Min.Valid() || !b.Max.Valid() || !b.Contains(b.Min) {
			return nil, fmt.Errorf("obstacle %d needs min below max on every axis, within ±%d", i, MaxCoordinate)
		}
	}
	if len(obstacles) > 0 {
		g.obstacles = newGrid(obstacles)
	}
	if terrain != nil {
		if err := terrain.check(); err != nil {
			return nil, err
		}
		g.terrain = newHeightmap(terrain, snapUp(bounds.Min.Y), topOf(bounds))
	}
	return g, nil
}

// WithoutPhysics returns the geometry with only its bounds, and no gravity. Only the first call allocates.
func (g *Geometry) WithoutPhysics() *Geometry {
	if g.weightless {
		return g
	}
	if g.withoutPhysics.Load() == nil {
		g.withoutPhysics.CompareAndSwap(nil, &Geometry{Bounds: g.Bounds, weightless: true})
	}
	return g.withoutPhysics.Load()
}

// Raycast returns the share of the way from one point to another at which it first meets
// the ground, an obstacle, a triangle or a solid.
func (g *Geometry) Raycast(from, to Vec) (share float64, hit bool) {
	share = 1
	if g.weightless || !finite(from) || !finite(to) {
		return share, false
	}
	if g.terrain != nil {
		share, hit = g.terrain.raycast(from, to)
	} else if level := g.level(); from.Y < level {
		return 0, true
	} else if to.Y < level {
		share = (from.Y - level) / (from.Y - to.Y)
		hit = true
	}
	for o := range g.obstacles.along(from, to) {
		if s, met := o.box.Raycast(from, to); met {
			share = min(share, s)
			hit = true
		}
	}
	if g.hasShapes() {
		if s, met := g.raycastShapes(from, to); met {
			share = min(share, s)
			hit = true
		}
	}
	return share, hit
}

// Ground returns the height of the highest surface at or below a point, or of the terrain if that is above it.
// An obstacle counts if a character could stand on it there. Without physics, every point is its own ground.
//
// On triangles too, it is where a character would stand. On a slope that is above the surface, since
// the uphill side of the character's box rests on it. A point on the surface has that same ground.
func (g *Geometry) Ground(p Vec) float64 {
	if g.weightless {
		return p.Y
	}
	if g.hasShapes() {
		return g.groundAmongShapes(p)
	}
	return max(g.land(p), topBelow(g.obstacles.near(p), p, snapUp(p.Y)))
}

// Blocked reports whether a box overlaps an obstacle, a solid or a triangle. The ground that it
// stands on does not count: neither terrain, nor a triangle that can be walked on and whose plane
// is at most [StepHeight] above the middle of the box's base.
func (g *Geometry) Blocked(b Box) bool {
	for o := range g.obstacles.under(b) {
		if o.box.Overlaps(b) {
			return true
		}
	}
	return g.hasShapes() && g.shapeBlocks(b)
}

// Free returns a point within a box where a character fits: not in an obstacle nor under the ground.
// It is the nearest to p along one of a few directions, and not behind a level's wall if that can be helped.
// If there is none, it is the point of the box nearest to p.
func (g *Geometry) Free(p Vec, within Box) Vec {
	p = within.Clamp(p.Snap())
	if g.weightless {
		return p
	}
	p.Y = max(p.Y, min(g.land(p), topOf(within)))
	if g.hasShapes() {
		return g.freeAmongShapes(p, within)
	}
	p, _ = g.escape(p, standingHeight, within)
	return p
}

// Stand returns where a character that is put at a point comes to rest: out of any obstacle, on the
// ground or on the obstacle below. Without physics, that is the nearest point within the bounds.
func (g *Geometry) Stand(p Vec) Vec {
	p = g.Free(p, g.Bounds)
	p.Y = g.Ground(p)
	return p
}

var escapeDirections = [...]Vec{{Y: 1}, {X: 1}, {X: -1}, {Z: 1}, {Z: -1}, {Y: -1}}

// escape returns the nearest place along an axis where a body is in no obstacle, or else p.
func (g *Geometry) escape(p Vec, height float64, within Box) (Vec, bool) {
	if fits(g.obstacles.near(p), p, height) {
		return p, true
	}
	best, least := p, math.Inf(1)
	for _, direction := range escapeDirections {
		for q := p; within.Contains(q); {
			next := q
			for _, o := range g.obstacles.near(q) {
				if o.holds(q, height) {
					next = o.beyond(next, direction, height)
				}
			}
			if next == q {
				if way := q.Sub(p); way.Dot(way) < least {
					best, least = q, way.Dot(way)
				}
				break
			}
			land := g.land(next)
			if next.Y < land && direction.Y < 0 {
				break
			}
			q = Vec{next.X, max(next.Y, land), next.Z}
		}
	}
	return best, best != p
}

// land is the height of the ground, leaving obstacles aside.
func (g *Geometry) land(p Vec) float64 {
	if g.terrain == nil {
		return g.level()
	}
	height, _ := g.terrain.at(p)
	return height
}

// level is the height of the flat ground of a geometry without terrain.
func (g *Geometry) level() float64 {
	ground := 0.0
	if g.mesh != nil {
		ground = g.mesh.ground
	}
	if g.Bounds.Min.Y <= ground && g.Bounds.Max.Y > ground {
		return ground
	}
	return snapUp(g.Bounds.Min.Y)
}

// topOf returns the greatest height within a box that is a multiple of [Unit].
func topOf(b Box) float64 { return snapUp(b.Max.Y) - Unit }
