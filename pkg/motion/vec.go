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
func (v Vec) Valid() bool { return inRange(v.X) && inRange(v.Y) && inRange(v.Z) }

func inRange(x float64) bool { return x >= -MaxCoordinate && x <= MaxCoordinate }

// Snap cuts v, towards zero, to multiples of [Unit].
func (v Vec) Snap() Vec { return Vec{snap(v.X), snap(v.Y), snap(v.Z)} }

// snap rounds towards zero to a multiple of [Unit]. Adding 0 turns −0 into 0, so that equal states have equal bits.
func snap(x float64) float64 { return float64(math.Trunc(x/Unit)*Unit) + 0 }

// snapUp rounds up to a multiple of [Unit].
func snapUp(x float64) float64 { return float64(math.Ceil(x/Unit)*Unit) + 0 }

// snapDown rounds down to a multiple of [Unit].
func snapDown(x float64) float64 { return float64(math.Floor(x/Unit)*Unit) + 0 }

func finite(v Vec) bool { return v.Dot(v) <= math.MaxFloat64 }
