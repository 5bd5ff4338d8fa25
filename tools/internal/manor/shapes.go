package main

import "slices"

const (
	wallThickness = 0.4
	railHeight    = 1
	railThickness = 0.2
)

// solid adds a closed shape over a convex outline, whose corners go from east towards north. Each has its own top.
func (f frame) solid(outline []point, bottom float64, tops ...float64) {
	var lower, upper []int
	for i, p := range outline {
		lower = append(lower, f.corner(p, bottom))
		upper = append(upper, f.corner(p, tops[i]))
	}
	for i := range outline {
		next := (i + 1) % len(outline)
		f.face(lower[i], lower[next], upper[next], upper[i])
	}
	f.face(upper...)
	slices.Reverse(lower)
	f.face(lower...)
}

func (f frame) prism(outline []point, bottom, top float64) {
	f.solid(outline, bottom, slices.Repeat([]float64{top}, len(outline))...)
}

func (f frame) box(west, east, south, north, bottom, top float64) {
	f.prism(rectangle(west, east, south, north), bottom, top)
}

// spire adds a roof that rises from a convex outline to one point.
func (f frame) spire(outline []point, eaves float64, tip point, top float64) {
	var rim []int
	for _, p := range outline {
		rim = append(rim, f.corner(p, eaves))
	}
	apex := f.corner(tip, top)
	for i := range rim {
		f.face(rim[i], rim[(i+1)%len(rim)], apex)
	}
	slices.Reverse(rim)
	f.face(rim...)
}

func rectangle(west, east, south, north float64) []point {
	return []point{{west, south}, {east, south}, {east, north}, {west, north}}
}

// octagon has a side that faces east, from its last corner to its first.
func octagon(centre point, radius float64) (corners []point) {
	for i := range 8 {
		corners = append(corners, centre.plus(towards(between(22.5, 382.5, i, 8)).times(radius)))
	}
	return corners
}

// opening is a gap in a wall, whose middle is `at` metres along it. Its heights count from the wall's floor.
type opening struct{ at, width, sill, head float64 }

// doorway is a little larger than the stock game's door.
func doorway(at float64) opening { return opening{at, 2.1, 0, 2.6} }

func archway(at float64) opening { return opening{at, 3, 0, 3} }

func window(at float64) opening { return opening{at, 1.2, 1, 2.8} }

// along returns a frame whose x axis runs from one point to another, and the distance between them.
func (f frame) along(from, to point) (frame, float64) {
	way := to.minus(from)
	return frame{f.model, f.origin.plus(f.direction(from)), f.direction(way.times(1 / way.length()))}, way.length()
}

// wall adds a wall with openings, which must be in order. It reaches past both ends, to close the corners.
func (f frame) wall(from, to point, floor, top float64, openings ...opening) {
	const half = wallThickness / 2
	w, length := f.along(from, to)
	start := -half
	for _, o := range openings {
		near, far := o.at-float64(o.width/2), o.at+float64(o.width/2)
		w.box(start, near, -half, half, floor, top)
		if o.sill > 0 {
			w.box(near, far, -half, half, floor, floor+o.sill)
		}
		w.box(near, far, -half, half, floor+o.head, top)
		start = far
	}
	w.box(start, length+half, -half, half, floor, top)
}

// rail adds a low wall through some points.
func (f frame) rail(floor float64, path ...point) {
	const half = railThickness / 2
	for i := range len(path) - 1 {
		r, length := f.along(path[i], path[i+1])
		r.box(-half, length+half, -half, half, floor, floor+railHeight)
	}
}

// stairs adds solid steps that climb from the middle of the lowest one's edge to the middle of the highest one's back.
func (f frame) stairs(foot, head point, width, bottom, top float64, steps int) {
	s, length := f.along(foot, head)
	for i := range steps {
		s.box(between(0, length, i, steps), between(0, length, i+1, steps), -width/2, width/2, bottom, between(bottom, top, i+1, steps))
	}
}

func (f frame) column(at point, floor, top float64) { f.prism(octagon(at, 0.35), floor, top) }
