package navmesh

import (
	"math"

	"github.com/areamesh/areamesh/pkg/motion"
)

type kind uint8

const (
	// baked is a rectangle of a floor, in which a body can walk straight from any point to any other.
	baked kind = iota
	// open is such a rectangle of the ground, with nothing on it or over it. Its heights are the geometry's.
	open
	// rough is a rectangle of the ground with obstacles or steep slopes, which was too large to bake.
	// A way across it is left to the search that scenes without a level use.
	rough
	// leg is a straight piece of a link.
	leg
)

const (
	// maxSlack is the most by which a baked rectangle's heights may be wrong.
	maxSlack = 0.375
	// floorGap tells floors apart: heights on one floor differ by less, and on two by more, since a body fits between.
	floorGap = motion.CharacterHeight / 2
)

// polygon is a convex piece of the mesh: a rectangle, or a leg, which is a line.
type polygon struct {
	rect
	// heights are those at the corners. A leg has only two, at its ends.
	heights [4]float64
	// slack is how far the floor can be from what the heights say.
	slack float64
	// ends are set for a leg.
	ends [2]point
	kind kind
	// Within a region there is a way from each polygon to each other.
	region int32
	// Its edges are Mesh.edges[firstEdge:lastEdge].
	firstEdge, lastEdge int32
}

// isLand reports that the polygon is the only floor where it lies, and that its heights are only good for a picture.
func (p *polygon) isLand() bool { return p.kind == open || p.kind == rough }

// height estimates the floor's height at a point of the polygon.
func (p *polygon) height(at point) float64 {
	if p.kind == leg {
		return mix(p.heights[0], p.heights[1], min(at.distance(p.ends[0])/p.ends[1].distance(p.ends[0]), 1))
	}
	u := (at.x - p.min.x) / (p.max.x - p.min.x)
	v := (at.z - p.min.z) / (p.max.z - p.min.z)
	return mix(mix(p.heights[0], p.heights[1], u), mix(p.heights[2], p.heights[3], u), v)
}

// holds reports whether a place at which a body stands is in this rectangle, and not on another floor.
func (p *polygon) holds(at motion.Vec) bool {
	return p.kind != leg && p.contains(flat(at)) && (p.isLand() || math.Abs(p.height(flat(at))-at.Y) < floorGap)
}

// meets reports whether two polygons that both have a point are on the same floor there.
func (p *polygon) meets(q *polygon, at point) bool {
	return p.isLand() || q.isLand() || math.Abs(p.height(at)-q.height(at)) < floorGap
}

func mix(a, b, share float64) float64 { return a + float64((b-a)*share) }

// link is a walk that rectangles cannot show: through a narrow place, into a nook, or off a ledge.
// It starts in a rectangle and, but for a nook, ends in one.
type link struct {
	points []motion.Vec
	twoWay bool
}

// ways says in which directions an edge can be crossed.
type ways uint8

const (
	outwards ways = 1 << iota
	inwards
	bothWays = outwards | inwards
)

// edge is where a polygon meets another: a line along an axis, or a point.
type edge struct {
	rect
	to   int32
	ways ways
}

// cornerMargin keeps paths off the ends of edges, where the corners of walls are.
const cornerMargin = 1.0 / 8

// gate returns the part of the edge that paths use.
func (e *edge) gate() rect {
	inner := e.rect
	if inner.min.x < inner.max.x {
		inner.min.x += cornerMargin
		inner.max.x -= cornerMargin
	}
	if inner.min.z < inner.max.z {
		inner.min.z += cornerMargin
		inner.max.z -= cornerMargin
	}
	return inner
}

// crossing returns the point of a gate by way of which it is shortest from one point to another.
func crossing(gate rect, from, to point) point {
	before, after := math.Abs(from.x-gate.min.x), math.Abs(to.x-gate.min.x)
	if gate.min.x < gate.max.x {
		before, after = math.Abs(from.z-gate.min.z), math.Abs(to.z-gate.min.z)
	}
	if before == 0 {
		return gate.clamp(from)
	}
	return gate.clamp(from.towards(to, before/(before+after)))
}
