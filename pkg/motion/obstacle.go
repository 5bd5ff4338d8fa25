package motion

import "math"

// obstacle is a box and its hull: the box rounded outwards to multiples of [Unit] and widened by a
// character's radius. A character is then a vertical line, and every comparison with it is exact.
type obstacle struct{ box, hull Box }

func newObstacle(b Box) obstacle {
	return obstacle{b, Box{
		Vec{snapDown(b.Min.X) - bodyRadius, snapDown(b.Min.Y), snapDown(b.Min.Z) - bodyRadius},
		Vec{snapUp(b.Max.X) + bodyRadius, snapUp(b.Max.Y), snapUp(b.Max.Z) + bodyRadius},
	}}
}

// covers reports whether p is inside the hull as seen from above.
func (o *obstacle) covers(p Vec) bool {
	return o.hull.Min.X < p.X && p.X < o.hull.Max.X && o.hull.Min.Z < p.Z && p.Z < o.hull.Max.Z
}

// spans reports whether any of the hull lies between two heights.
func (o *obstacle) spans(low, high float64) bool { return o.hull.Max.Y > low && o.hull.Min.Y < high }

// holds reports whether a body of that height, with its feet at p, is inside the hull.
func (o *obstacle) holds(p Vec, height float64) bool { return o.covers(p) && o.spans(p.Y, p.Y+height) }

// beyond moves a body along an axis until it is past the obstacle.
func (o *obstacle) beyond(p, direction Vec, height float64) Vec {
	switch {
	case direction.X > 0:
		p.X = max(p.X, o.hull.Max.X)
	case direction.X < 0:
		p.X = min(p.X, o.hull.Min.X)
	case direction.Z > 0:
		p.Z = max(p.Z, o.hull.Max.Z)
	case direction.Z < 0:
		p.Z = min(p.Z, o.hull.Min.Z)
	case direction.Y > 0:
		p.Y = max(p.Y, o.hull.Max.Y)
	default:
		p.Y = min(p.Y, o.hull.Min.Y-height)
	}
	return p
}

// fits reports whether a body of that height, with its feet at p, is clear of the obstacles.
func fits(near []*obstacle, p Vec, height float64) bool {
	for _, o := range near {
		if o.holds(p, height) {
			return false
		}
	}
	return true
}

// topBelow returns the highest top that covers p and is not above a limit, or −∞.
func topBelow(near []*obstacle, p Vec, limit float64) float64 {
	top := math.Inf(-1)
	for _, o := range near {
		if o.hull.Max.Y <= limit && o.covers(p) {
			top = max(top, o.hull.Max.Y)
		}
	}
	return top
}

// sweep moves along x and then along z, stopping at obstacles that reach between two heights.
func sweep(near []*obstacle, from, to Vec, low, high float64) Vec {
	for _, o := range near {
		if h := &o.hull; o.spans(low, high) && h.Min.Z < from.Z && from.Z < h.Max.Z {
			to.X = stopAt(from.X, to.X, h.Min.X, h.Max.X)
		}
	}
	for _, o := range near {
		if h := &o.hull; o.spans(low, high) && h.Min.X < to.X && to.X < h.Max.X {
			to.Z = stopAt(from.Z, to.Z, h.Min.Z, h.Max.Z)
		}
	}
	return to
}

// stopAt shortens a move along one axis so that it does not enter the range from low to high.
func stopAt(from, to, low, high float64) float64 {
	switch {
	case from <= low:
		return min(to, low)
	case from >= high:
		return max(to, high)
	}
	return to
}
