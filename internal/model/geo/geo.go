// Package geo converts between the forms that points and boxes take, and answers where they lie.
package geo

import (
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
)

// Vec converts a message, which may be nil.
func Vec(v *schemas.Vector) motion.Vec { return motion.Vec{X: v.GetX(), Y: v.GetY(), Z: v.GetZ()} }

// Point converts a point of the world file.
func Point(p [3]float64) motion.Vec { return motion.Vec{X: p[0], Y: p[1], Z: p[2]} }

// Vector converts to a message.
func Vector(v motion.Vec) *schemas.Vector { return &schemas.Vector{X: v.X, Y: v.Y, Z: v.Z} }

// Box converts a message, which may be nil.
func Box(b *schemas.Box) motion.Box { return motion.Box{Min: Vec(b.GetMin()), Max: Vec(b.GetMax())} }

// BoxMessage converts to a message.
func BoxMessage(b motion.Box) *schemas.Box {
	return &schemas.Box{Min: Vector(b.Min), Max: Vector(b.Max)}
}

// Inside returns p if the box holds it, or else the nearest point a metre clear of the box's sides.
func Inside(box motion.Box, p motion.Vec) motion.Vec {
	if !box.Contains(p) {
		size := box.Max.Sub(box.Min)
		inset := motion.Vec{X: min(1, size.X/4), Z: min(1, size.Z/4)}
		box = motion.Box{Min: box.Min.Add(inset), Max: box.Max.Sub(inset)}
	}
	return box.Clamp(p.Snap())
}

// Coordinates converts to a point of the world file.
func Coordinates(v motion.Vec) [3]float64 { return [3]float64{v.X, v.Y, v.Z} }
