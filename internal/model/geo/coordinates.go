package geo

import "github.com/areamesh/areamesh/pkg/motion"

// Coordinates converts to a point of the world file.
func Coordinates(v motion.Vec) [3]float64 { return [3]float64{v.X, v.Y, v.Z} }
