package motion

import "math"

// Vec is a point or a direction, in metres. Y is up.
type Vec struct {
	X float64 `json:"x"`
	Y float64 `json:"y"`
	Z float64 `json:"z"`
}

// Add returns v + w.
func (v Vec) Add(w Vec) Vec { return Vec{v.X + w.X, v.Y + w.Y, v.Z + w.Z} }

// Sub returns v − w.
func (v Vec) Sub(w Vec) Vec { return Vec{v.X - w.X, v.Y - w.Y, v.Z - w.Z} }

// Scale returns v × k.
func (v Vec) Scale(k float64) Vec {
	// The conversions forbid fused multiply-add, which rounds differently on arm64.
	return Vec{float64(v.X * k), float64(v.Y * k), float64(v.Z * k)}
}

// Dot returns the dot product.
func (v Vec) Dot(w Vec) float64 { return float64(v.X*w.X) + float64(v.Y*w.Y) + float64(v.Z*w.Z) }

// Length returns how long v is.
func (v Vec) Length() float64 { return math.Sqrt(v.Dot(v)) }

// Distance returns how far apart two points are.
func (v Vec) Distance(w Vec) float64 { return v.Sub(w).Length() }

// Valid reports whether every component is a number within ±[MaxCoordinate].
func (v Vec) Valid() bool {
	return math.Abs(v.X) <= MaxCoordinate && math.Abs(v.Y) <= MaxCoordinate && math.Abs(v.Z) <= MaxCoordinate
}

// Snap cuts v, towards zero, to multiples of [Unit].
func (v Vec) Snap() Vec { return Vec{snap(v.X), snap(v.Y), snap(v.Z)} }

// Adding 0 turns −0 into 0, so that equal states have equal bits.
func snap(x float64) float64 { return float64(math.Trunc(x/Unit)*Unit) + 0 }

// Box is the set of points with Min <= p < Max on every axis.
type Box struct {
	Min Vec `json:"min"`
	Max Vec `json:"max"`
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
