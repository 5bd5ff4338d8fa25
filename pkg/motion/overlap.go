package motion

import "math"

// shape is a triangle, a block or an obstacle.
type shape interface {
	// overlap compares the shape with a probe.
	overlap(probe) overlap
}

// probe is an upright box, given by its middle and half its size.
type probe struct{ middle, half Vec }

// probeAt returns the box over a place that reaches from one height to another.
func probeAt(p Vec, radius, low, high float64) probe {
	return probe{Vec{p.X, float64((low + high) / 2), p.Z}, Vec{radius, float64((high - low) / 2), radius}}
}

func probeOf(b Box) probe { return probe{b.Min.Add(b.Max).Scale(0.5), b.Max.Sub(b.Min).Scale(0.5)} }

// edgeWeight makes a way out past a shape's edge count as longer than one out of its face. Where two
// parts of a wall meet, the way past an edge leads into the other part, and is at most √2 times shorter.
const edgeWeight = 1.5

// overlap finds the shortest level move that takes a probe out of a convex shape, by looking at both along several axes.
type overlap struct {
	half Vec
	// apart is set once an axis shows a gap. Otherwise push is the move, depth its length, and cost its weighted length.
	apart       bool
	push        Vec
	depth, cost float64
}

func newOverlap(p probe) overlap { return overlap{half: p.half, cost: math.Inf(1)} }

// along takes an axis of any length, and the range that the shape has on it, measured from the probe's middle.
func (o *overlap) along(axis Vec, low, high, weight float64) {
	if o.apart || axis == (Vec{}) {
		return
	}
	reach := Vec{math.Abs(axis.X), math.Abs(axis.Y), math.Abs(axis.Z)}.Dot(o.half)
	if low >= reach || high <= -reach {
		o.apart = true
		return
	}
	axis.Y = 0
	square := axis.Dot(axis)
	if square == 0 {
		return
	}
	move := high + reach
	if reach-low < move {
		move = low - reach
	}
	if depth := math.Abs(move) / math.Sqrt(square); depth*weight < o.cost {
		o.cost = depth * weight
		o.depth = depth
		o.push = axis.Scale(move / square)
	}
}

func (f *face) overlap(p probe) overlap {
	o, t := newOverlap(p), f.from(p.middle)
	along := func(axis Vec, weight float64) {
		if !o.apart {
			a, b, c := axis.Dot(t.a), axis.Dot(t.b), axis.Dot(t.c)
			o.along(axis, min(a, b, c), max(a, b, c), weight)
		}
	}
	along(Vec{Y: 1}, edgeWeight)
	along(Vec{X: 1}, edgeWeight)
	along(Vec{Z: 1}, edgeWeight)
	along(cross(t.b.Sub(t.a), t.c.Sub(t.a)), 1)
	for _, e := range [...]Vec{t.b.Sub(t.a), t.c.Sub(t.a), t.c.Sub(t.b)} {
		along(Vec{X: e.Z, Z: -e.X}, edgeWeight)
		along(Vec{Y: e.Z, Z: -e.Y}, edgeWeight)
		along(Vec{X: e.Y, Y: -e.X}, edgeWeight)
	}
	return o
}

func (b *prism) overlap(p probe) overlap {
	o := newOverlap(p)
	offset := Vec{X: b.Base.X - p.middle.X, Z: b.Base.Z - p.middle.Z}
	along := func(axis Vec, half, weight float64) {
		middle := axis.Dot(offset)
		o.along(axis, middle-half, middle+half, weight)
	}
	o.along(Vec{Y: 1}, b.bottom-p.middle.Y, b.top-p.middle.Y, 1)
	along(Vec{X: 1}, b.extentX, edgeWeight)
	along(Vec{Z: 1}, b.extentZ, edgeWeight)
	along(Vec{X: b.cos, Z: -b.sin}, b.halfX, 1)
	along(Vec{X: b.sin, Z: b.cos}, b.halfZ, 1)
	return o
}

func (b *obstacle) overlap(p probe) overlap {
	o, low, high := newOverlap(p), b.hull.Min.Sub(p.middle), b.hull.Max.Sub(p.middle)
	o.along(Vec{Y: 1}, low.Y, high.Y, 1)
	o.along(Vec{X: 1}, low.X+bodyRadius, high.X-bodyRadius, 1)
	o.along(Vec{Z: 1}, low.Z+bodyRadius, high.Z-bodyRadius, 1)
	return o
}

// precedes orders level vectors, to choose between equals whatever order shapes come in.
func precedes(v, w Vec) bool { return v.X < w.X || v.X == w.X && v.Z < w.Z }
