package meshfile

import (
	"math"

	"github.com/areamesh/areamesh/pkg/motion"
)

// Transform is an affine map, given by where it takes the three axes and the origin.
// It calculates only with motion.Vec's methods, which never fuse a multiplication with an addition.
type Transform struct{ X, Y, Z, Origin motion.Vec }

var identity = Transform{X: motion.Vec{X: 1}, Y: motion.Vec{Y: 1}, Z: motion.Vec{Z: 1}}

// Triangle returns where the map takes a triangle.
func (t Transform) Triangle(corners Triangle) Triangle {
	return Triangle{t.point(corners[0]), t.point(corners[1]), t.point(corners[2])}
}

func (t Transform) point(p motion.Vec) motion.Vec { return t.direction(p).Add(t.Origin) }

func (t Transform) direction(d motion.Vec) motion.Vec {
	return t.X.Scale(d.X).Add(t.Y.Scale(d.Y)).Add(t.Z.Scale(d.Z))
}

// after returns the map that applies inner first, and then t.
func (t Transform) after(inner Transform) Transform {
	return Transform{t.direction(inner.X), t.direction(inner.Y), t.direction(inner.Z), t.point(inner.Origin)}
}

// pose is a glTF node's or instance's placement: scaled, then turned, then moved.
type pose struct {
	translation [3]float64
	// rotation is a quaternion: x, y, z and w.
	rotation [4]float64
	scale    [3]float64
}

var unmoved = pose{rotation: [4]float64{3: 1}, scale: [3]float64{1, 1, 1}}

func (p pose) transform() Transform {
	axis, w := vec(p.rotation[:]), p.rotation[3]
	// Quaternions that were rounded or quantised are not quite of length 1. One of length 0 turns nothing.
	if length := math.Sqrt(axis.Dot(axis) + float64(w*w)); length > 0 {
		axis = axis.Scale(1 / length)
		w /= length
	}
	turn := func(v motion.Vec) motion.Vec {
		twice := cross(axis, v).Scale(2)
		return v.Add(twice.Scale(w)).Add(cross(axis, twice))
	}
	return Transform{
		X: turn(identity.X).Scale(p.scale[0]), Y: turn(identity.Y).Scale(p.scale[1]), Z: turn(identity.Z).Scale(p.scale[2]),
		Origin: vec(p.translation[:]),
	}
}

func vec(numbers []float64) motion.Vec {
	return motion.Vec{X: numbers[0], Y: numbers[1], Z: numbers[2]}
}

func cross(a, b motion.Vec) motion.Vec {
	return motion.Vec{
		X: float64(a.Y*b.Z) - float64(a.Z*b.Y),
		Y: float64(a.Z*b.X) - float64(a.X*b.Z),
		Z: float64(a.X*b.Y) - float64(a.Y*b.X),
	}
}

func isFinite(p motion.Vec) bool { return p.Dot(p) <= math.MaxFloat64 }

// IsDegenerate reports whether a triangle's corners are exactly in line.
func IsDegenerate(t Triangle) bool { return cross(t[1].Sub(t[0]), t[2].Sub(t[0])) == motion.Vec{} }
