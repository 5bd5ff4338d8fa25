package motion

import "math"

// Triangle is three corners of a level's surface. It is solid from both sides.
type Triangle [3]Vec

const (
	// quantum is the resolution of a triangle's corners, in metres.
	quantum = 1.0 / 1024
	// steepSquare is the square of the greatest slope of a triangle that can be walked on. It is a
	// little over MaxSlope, so that rounding the corners of a ramp of 45° does not make it too steep.
	steepSquare = 1 + 1.0/32
)

// vertex is a corner, in multiples of quantum.
type vertex struct{ x, y, z int32 }

func (v vertex) vec() Vec { return Vec{metres(v.x), metres(v.y), metres(v.z)} }

func metres(quanta int32) float64 { return float64(float64(quanta) * quantum) }

// face is a triangle as tiles hold it, with its highest corner first and its lowest last.
type face [3]vertex

// corners is a face as seen from some point, which makes that point the origin.
type corners struct{ a, b, c Vec }

func (t *corners) set(f *face, origin Vec) {
	t.a = f[0].vec().Sub(origin)
	t.b = f[1].vec().Sub(origin)
	t.c = f[2].vec().Sub(origin)
}

func (f *face) from(origin Vec) (t corners) {
	t.set(f, origin)
	return t
}

// area returns twice the triangle's signed area, as seen from above. It is 0 for an upright one.
func (t *corners) area() float64 {
	return float64((t.b.X-t.a.X)*(t.c.Z-t.a.Z)) - float64((t.b.Z-t.a.Z)*(t.c.X-t.a.X))
}

// covers reports whether the triangle overlaps a square around the origin, as seen from above.
func (t *corners) covers(radius float64) bool {
	return !isBeside(t.a.X, t.b.X, t.c.X, radius) && !isBeside(t.a.Z, t.b.Z, t.c.Z, radius) && !t.isPastAnEdge(radius)
}

// isPastAnEdge reports whether one of the edges divides the triangle from a square around the origin.
func (t *corners) isPastAnEdge(radius float64) bool {
	p, q, r := &t.a, &t.b, &t.c
	if t.area() < 0 {
		q, r = r, q
	}
	return isOutside(p, q, radius) || isOutside(q, r, radius) || isOutside(r, p, radius)
}

func isBeside(a, b, c, radius float64) bool {
	return a >= radius && b >= radius && c >= radius || a <= -radius && b <= -radius && c <= -radius
}

// isOutside reports whether all of a square around the origin is on the outer side of an edge.
func isOutside(p, q *Vec, radius float64) bool {
	return float64(p.Z*q.X)-float64(p.X*q.Z) > radius*(math.Abs(q.X-p.X)+math.Abs(q.Z-p.Z))
}

// gradient returns the rise of the triangle's plane per metre along x and z. The area must not be 0.
func (t *corners) gradient(area float64) (x, z float64) {
	ab, ac := t.b.Sub(t.a), t.c.Sub(t.a)
	return (float64(ab.Y*ac.Z) - float64(ac.Y*ab.Z)) / area, (float64(ac.Y*ab.X) - float64(ab.Y*ac.X)) / area
}

// top returns the height of the highest part of the triangle that is within a square around the
// origin, which the triangle must cover. That is where a body comes to rest on it: on its highest
// corner, on its plane or on an edge. The slope is how that height changes as the square moves.
// It is zero unless what the body rests on is too steep to walk on.
func (t *corners) top(radius float64) (height float64, slope Vec) {
	height = t.a.Y
	if t.c.Y == height {
		return height, Vec{}
	}
	steep := true
	if area := t.area(); area != 0 {
		x, z := t.gradient(area)
		steep = float64(x*x)+float64(z*z) > steepSquare
		onPlane := t.a.Y - float64(x*t.a.X) - float64(z*t.a.Z) + float64(radius*(math.Abs(x)+math.Abs(z)))
		if onPlane < height {
			height = onPlane
			if steep {
				slope = Vec{X: x, Z: z}
			}
		}
	}
	if math.Abs(t.a.X) > radius {
		if onEdge, rise := t.topAtSide(t.a.X, t.b.X, t.c.X, radius); onEdge < height {
			height = onEdge
			slope = Vec{}
			if steep && rise*rise > steepSquare {
				slope.X = rise
			}
		}
	}
	if math.Abs(t.a.Z) > radius {
		if onEdge, rise := t.topAtSide(t.a.Z, t.b.Z, t.c.Z, radius); onEdge < height {
			height = onEdge
			slope = Vec{}
			if steep && rise*rise > steepSquare {
				slope.Z = rise
			}
		}
	}
	if height < t.c.Y {
		height = t.c.Y
	}
	return height, slope
}

// topAtSide takes the corners' coordinates on one axis, where the highest corner is beyond a side of
// the square. It returns the height at which the highest edge crosses the line of that side, and
// that edge's rise per metre along the axis.
func (t *corners) topAtSide(a, b, c, radius float64) (height, rise float64) {
	sign := 1.0
	if a < 0 {
		sign = -1
		a, b, c = -a, -b, -c
	}
	if b < radius {
		rise = (t.a.Y - t.b.Y) / (a - b)
		height = t.b.Y + float64(rise*(radius-b))
	} else {
		rise = (t.b.Y - t.c.Y) / (b - c)
		height = t.c.Y + float64(rise*(radius-c))
	}
	if c < radius {
		longRise := (t.a.Y - t.c.Y) / (a - c)
		if onLong := t.c.Y + float64(longRise*(radius-c)); onLong > height {
			height, rise = onLong, longRise
		}
	}
	return height, float64(rise * sign)
}

// bottom is like top, for the lowest part.
func (t *corners) bottom(radius float64) float64 {
	upsideDown := corners{Vec{t.c.X, -t.c.Y, t.c.Z}, Vec{t.b.X, -t.b.Y, t.b.Z}, Vec{t.a.X, -t.a.Y, t.a.Z}}
	height, _ := upsideDown.top(radius)
	return -height
}

// gentleHeight returns the height of the triangle's plane at the origin, if it can be walked on.
func (t *corners) gentleHeight() (height float64, gentle bool) {
	area := t.area()
	if area == 0 {
		return 0, false
	}
	x, z := t.gradient(area)
	return t.a.Y - float64(x*t.a.X) - float64(z*t.a.Z), float64(x*x)+float64(z*z) <= steepSquare
}

// raycast returns the share of a way from the origin at which it passes through the triangle.
// Neighbours compute the same number for the edge that they share, so no ray slips between them.
func (t *corners) raycast(way Vec) (share float64, hit bool) {
	u, v, w := cross(t.a, t.b).Dot(way), cross(t.b, t.c).Dot(way), cross(t.c, t.a).Dot(way)
	if (u < 0 || v < 0 || w < 0) && (u > 0 || v > 0 || w > 0) {
		return 1, false
	}
	normal := cross(t.b.Sub(t.a), t.c.Sub(t.a))
	if normal.Y < 0 {
		normal = normal.Scale(-1)
	}
	// A point that is exactly on a floor counts as above it.
	start := 0 - normal.Dot(t.a)
	end := start + normal.Dot(way)
	if (start < 0) == (end < 0) {
		return 1, false
	}
	return start / (start - end), true
}

func cross(v, w Vec) Vec {
	return Vec{float64(v.Y*w.Z) - float64(v.Z*w.Y), float64(v.Z*w.X) - float64(v.X*w.Z), float64(v.X*w.Y) - float64(v.Y*w.X)}
}
