package motion

import (
	"cmp"
	"math"
)

// This file has the straight legs of the search in path.go: how one is tried, and their queue.

// walkStraight walks a body in a straight line until it arrives or is turned aside.
func (s *search) walkStraight(b body, to Vec) (end body, reached bool) {
	from := b.at
	way := Vec{X: to.X - from.X, Z: to.Z - from.Z}
	strides := math.Ceil(max(math.Abs(way.X), math.Abs(way.Z)) / maxStride)
	after := func(i float64) Vec { return from.Add(way.Scale(i / strides).Snap()) }
	for i, nextSkipCheck := 0.0, 0.0; i < strides; i++ {
		s.work--
		if s.work < 0 {
			return b, false
		}
		if i >= nextSkipCheck && !s.g.steep() {
			// Open ground needs no strides.
			if skip := math.Floor(float64(s.g.openShare(b.at, to)*(strides-i))) - 1; skip > 0 {
				i += skip
				b.at = after(i)
				b.at.Y = s.g.land(b.at)
			}
			nextSkipCheck = i + 16
		}
		next, moved := after(i+1), b
		moved.try(Vec{X: next.X - b.at.X, Z: next.Z - b.at.Z})
		if moved.at.X != next.X || moved.at.Z != next.Z {
			return b, false
		}
		if s.g.mesh != nil && s.g.terrain.startsToSlip(b.at, moved.at) {
			return b, false
		}
		if !moved.grounded {
			moved.at.Y = moved.floor()
			moved.grounded = true
		}
		b = moved
	}
	return b, true
}

// openShare returns the share of a line that comes before any hull, as seen from above.
func (g *Geometry) openShare(from, to Vec) float64 {
	share := 1.0
	for o := range g.obstacles.along(from, to) {
		from.Y, to.Y = o.hull.Min.Y, o.hull.Min.Y
		if s, met := o.hull.Raycast(from, to); met {
			share = min(share, s)
		}
	}
	if !g.hasShapes() {
		return share
	}
	passed := Spanning(from, to)
	passed.Min.Y, passed.Max.Y = -2*MaxCoordinate, 2*MaxCoordinate
	if g.mesh != nil {
		for range g.mesh.under(passed) {
			return 0
		}
	}
	for block := range g.blocksNear(passed) {
		hull := block.hull()
		from.Y, to.Y = hull.Min.Y, hull.Min.Y
		if s, met := hull.Raycast(from, to); met {
			share = min(share, s)
		}
	}
	return share
}

// legs is a heap. Its order is total, so the order of obstacles cannot change a path.
type legs []leg

func (l legs) Len() int      { return len(l) }
func (l legs) Swap(i, j int) { l[i], l[j] = l[j], l[i] }
func (l legs) Less(i, j int) bool {
	a, b := &l[i], &l[j]
	if a.estimate != b.estimate {
		return a.estimate < b.estimate
	}
	return cmp.Or(cmp.Compare(a.x, b.x), cmp.Compare(a.z, b.z), cmp.Compare(a.from, b.from)) < 0
}
func (l *legs) Push(x any) { *l = append(*l, x.(leg)) }
func (l *legs) Pop() any {
	last := (*l)[len(*l)-1]
	*l = (*l)[:len(*l)-1]
	return last
}
