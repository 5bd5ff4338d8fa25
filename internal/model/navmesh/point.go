package navmesh

import (
	"math"

	"github.com/areamesh/areamesh/pkg/motion"
)

// point is a place or a direction, as seen from above.
// Each float64(a*b) in this package forbids a fused multiply-add, which rounds differently.
type point struct{ x, z float64 }

func flat(v motion.Vec) point { return point{v.X, v.Z} }

func (p point) at(height float64) motion.Vec { return motion.Vec{X: p.x, Y: height, Z: p.z} }

func (p point) plus(q point) point       { return point{p.x + q.x, p.z + q.z} }
func (p point) minus(q point) point      { return point{p.x - q.x, p.z - q.z} }
func (p point) times(k float64) point    { return point{float64(p.x * k), float64(p.z * k)} }
func (p point) dot(q point) float64      { return float64(p.x*q.x) + float64(p.z*q.z) }
func (p point) cross(q point) float64    { return float64(p.x*q.z) - float64(p.z*q.x) }
func (p point) length() float64          { return math.Sqrt(p.dot(p)) }
func (p point) distance(q point) float64 { return p.minus(q).length() }

// towards returns the point that is a share of the way to q.
func (p point) towards(q point, share float64) point { return p.plus(q.minus(p).times(share)) }

// snap cuts a point to one at which a body can be.
func (p point) snap() point { return flat(p.at(0).Snap()) }

// compass has the eight ways to a square's neighbours, those along the axes first.
var compass = [...]point{{1, 0}, {-1, 0}, {0, 1}, {0, -1}, {1, 1}, {-1, -1}, {1, -1}, {-1, 1}}

// rect is a rectangle that includes its sides. It may be as thin as a line or a point.
type rect struct{ min, max point }

func spanning(a, b point) rect {
	return rect{point{min(a.x, b.x), min(a.z, b.z)}, point{max(a.x, b.x), max(a.z, b.z)}}
}

func around(p point, radius float64) rect { return rect{p, p}.grow(radius) }

func (r rect) grow(by float64) rect {
	return rect{r.min.minus(point{by, by}), r.max.plus(point{by, by})}
}

func (r rect) contains(p point) bool {
	return r.min.x <= p.x && p.x <= r.max.x && r.min.z <= p.z && p.z <= r.max.z
}

func (r rect) touches(s rect) bool {
	return r.min.x <= s.max.x && s.min.x <= r.max.x && r.min.z <= s.max.z && s.min.z <= r.max.z
}

// within returns the part of r that is in s. They must touch.
func (r rect) within(s rect) rect { return rect{s.clamp(r.min), s.clamp(r.max)} }

func (r rect) union(s rect) rect {
	return rect{spanning(r.min, s.min).min, spanning(r.max, s.max).max}
}

// clamp returns the point of the rectangle that is nearest to p.
func (r rect) clamp(p point) point {
	return point{min(max(p.x, r.min.x), r.max.x), min(max(p.z, r.min.z), r.max.z)}
}

func (r rect) centre() point { return r.min.towards(r.max, 0.5) }

func (r rect) area() float64 { return float64((r.max.x - r.min.x) * (r.max.z - r.min.z)) }

// corners returns them in order of z and then of x.
func (r rect) corners() [4]point {
	return [4]point{r.min, {r.max.x, r.min.z}, {r.min.x, r.max.z}, r.max}
}

// between returns the box over the rectangle, from one height to another.
func (r rect) between(low, high float64) motion.Box {
	return motion.Box{Min: r.min.at(low), Max: r.max.at(high)}
}

// column returns the box over the rectangle, at any height.
func (r rect) column() motion.Box { return r.between(-motion.MaxCoordinate, motion.MaxCoordinate) }
