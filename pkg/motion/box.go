package motion

import "math"

// Box is the set of points with Min <= p < Max on every axis.
type Box struct {
	Min Vec `json:"min"`
	Max Vec `json:"max"`
}

// Standing returns the box of a size that stands on a position, centred on it.
func Standing(position, size Vec) Box {
	half := Vec{X: size.X, Z: size.Z}.Scale(0.5)
	return Box{position.Sub(half), position.Add(half).Add(Vec{Y: size.Y})}
}

// Spanning returns the smallest box around two points.
func Spanning(a, b Vec) Box {
	return Box{Vec{min(a.X, b.X), min(a.Y, b.Y), min(a.Z, b.Z)}, Vec{max(a.X, b.X), max(a.Y, b.Y), max(a.Z, b.Z)}}
}

// Overlaps reports whether two boxes share more than a face.
func (b Box) Overlaps(c Box) bool {
	return b.Min.X < c.Max.X && c.Min.X < b.Max.X && b.Min.Y < c.Max.Y && c.Min.Y < b.Max.Y && b.Min.Z < c.Max.Z && c.Min.Z < b.Max.Z
}

// Raycast returns the share of the way from one point to another at which it first meets the box.
func (b Box) Raycast(from, to Vec) (share float64, hit bool) {
	enter, exit := 0.0, 1.0
	within := func(start, end, low, high float64) bool {
		if start == end {
			return start >= low && start <= high
		}
		s, t := (low-start)/(end-start), (high-start)/(end-start)
		enter, exit = max(enter, min(s, t)), min(exit, max(s, t))
		return enter <= exit
	}
	hit = within(from.X, to.X, b.Min.X, b.Max.X) && within(from.Z, to.Z, b.Min.Z, b.Max.Z) && within(from.Y, to.Y, b.Min.Y, b.Max.Y)
	return enter, hit
}

// Contains reports whether p is in the box.
func (b Box) Contains(p Vec) bool {
	return p.X >= b.Min.X && p.X < b.Max.X && p.Y >= b.Min.Y && p.Y < b.Max.Y && p.Z >= b.Min.Z && p.Z < b.Max.Z
}

// Grow moves every face outwards by the given distance.
func (b Box) Grow(by float64) Box {
	d := Vec{by, by, by}
	return Box{b.Min.Sub(d), b.Max.Add(d)}
}

// Clamp returns the point of the box that is nearest to p, among multiples of [Unit].
func (b Box) Clamp(p Vec) Vec {
	return Vec{clampAxis(p.X, b.Min.X, b.Max.X), clampAxis(p.Y, b.Min.Y, b.Max.Y), clampAxis(p.Z, b.Min.Z, b.Max.Z)}
}

func clampAxis(x, low, high float64) float64 {
	switch {
	case x < low:
		return float64(math.Ceil(low/Unit)*Unit) + 0
	case x >= high:
		return float64(math.Ceil(high/Unit)*Unit) - Unit
	}
	return x
}
