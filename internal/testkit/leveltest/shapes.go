// Package leveltest builds levels for tests, and writes them as an editor would.
// Its triangles are in the world's axes. The files negate x, so that an import gives the same triangles back.
package leveltest

import (
	"math"
	"slices"

	"github.com/areamesh/areamesh/pkg/motion"
)

// Triangle is three corners.
type Triangle = [3]motion.Vec

// Mesh is a list of triangles. Join several with [slices.Concat].
type Mesh []Triangle

// V is short for a point.
func V(x, y, z float64) motion.Vec { return motion.Vec{X: x, Y: y, Z: z} }

// Quad is two triangles, given the corners in order.
func Quad(a, b, c, d motion.Vec) Mesh { return Mesh{{a, b, c}, {a, c, d}} }

// Floor is a level rectangle.
func Floor(minX, minZ, maxX, maxZ, y float64) Mesh {
	return Quad(V(minX, y, minZ), V(minX, y, maxZ), V(maxX, y, maxZ), V(maxX, y, minZ))
}

// Wall is an upright rectangle without thickness, which stands on the line from a to b.
func Wall(a, b motion.Vec, height float64) Mesh {
	up := motion.Vec{Y: height}
	return Quad(a, b, b.Add(up), a.Add(up))
}

// Box is the twelve triangles of an upright box.
func Box(low, high motion.Vec) Mesh {
	a, b, c, d := low, V(high.X, low.Y, low.Z), V(high.X, low.Y, high.Z), V(low.X, low.Y, high.Z)
	height := high.Y - low.Y
	return slices.Concat(
		Floor(low.X, low.Z, high.X, high.Z, low.Y), Floor(low.X, low.Z, high.X, high.Z, high.Y),
		Wall(a, b, height), Wall(b, c, height), Wall(c, d, height), Wall(d, a, height),
	)
}

// Ramp is a slope without sides that rises along z, from the edge at low.Y and low.Z to that at high.Y and high.Z.
func Ramp(low, high motion.Vec) Mesh {
	return Quad(low, V(low.X, high.Y, high.Z), high, V(high.X, low.Y, low.Z))
}

// Stairs is a flight of solid steps that fills the box from low to high, and rises along z.
func Stairs(low, high motion.Vec, steps int) (mesh Mesh) {
	rise, run := (high.Y-low.Y)/float64(steps), (high.Z-low.Z)/float64(steps)
	for i := range steps {
		start := V(low.X, low.Y, low.Z+run*float64(i))
		end := V(high.X, low.Y+rise*float64(i+1), low.Z+run*float64(i+1))
		mesh = append(mesh, Box(start, end)...)
	}
	return mesh
}

// Places in and before [House].
var (
	Outside    = V(0, 0, -10)
	Downstairs = V(-3, 0, 0)
	Upstairs   = V(-3, 3, 0)
)

// House has two floors, at y = 0 and y = 3, and a flat roof at y = 6 that cannot be reached. It spans −6 to 6 along
// x and z. Its doorway, 2 m wide, is at x = 0 in the wall at z = −6. Its stairs, from x = 3.5 to the wall, rise from
// z = −3 to z = 3, where a landing joins them to the upper floor.
func House() Mesh {
	return slices.Concat(
		Floor(-6, -6, 6, 6, 0),
		// The front wall: each side of the doorway, and above it.
		Box(V(-6, 0, -6), V(-1, 5.8, -5.8)), Box(V(1, 0, -6), V(6, 5.8, -5.8)), Box(V(-1, 2.4, -6), V(1, 5.8, -5.8)),
		// The other walls.
		Box(V(-6, 0, 5.8), V(6, 5.8, 6)), Box(V(-6, 0, -5.8), V(-5.8, 5.8, 5.8)), Box(V(5.8, 0, -5.8), V(6, 5.8, 5.8)),
		Stairs(V(3.5, 0, -3), V(5.8, 3, 3), 12),
		// The upper floor, the landing and the roof.
		Box(V(-5.8, 2.8, -5.8), V(3.5, 3, 5.8)), Box(V(3.5, 2.8, 3), V(5.8, 3, 5.8)), Box(V(-6, 5.8, -6), V(6, 6, 6)),
	)
}

// Rolling is a square of gentle hills around the origin, from y = 0 to y = 4, made of at least so many triangles.
// Its corners are spacing apart, at the heights of [RollingHeight].
func Rolling(triangles int, spacing float64) Mesh {
	side := int(math.Ceil(math.Sqrt(float64(triangles) / 2)))
	corner := func(column, row int) motion.Vec {
		x, z := float64(column-side/2)*spacing, float64(row-side/2)*spacing
		return V(x, RollingHeight(x, z), z)
	}
	mesh := make(Mesh, 0, 2*side*side)
	for row := range side {
		for column := range side {
			mesh = append(mesh, Quad(corner(column, row), corner(column, row+1), corner(column+1, row+1), corner(column+1, row))...)
		}
	}
	return mesh
}

// RollingHeight is the height of a corner of [Rolling].
func RollingHeight(x, z float64) float64 {
	sinX, _ := motion.SinCos(x / 7)
	sinZ, _ := motion.SinCos(z / 11)
	return 2 + sinX + sinZ
}

// Town has about so many triangles: [Rolling] hills with corners 1 m apart, and a grid of turned houses, 32 m apart.
func Town(triangles int) Mesh {
	const plot = 32
	house := House()
	side := int(math.Sqrt(float64(triangles) / float64(2*plot*plot+len(house))))
	mesh := Rolling(triangles-side*side*len(house), 1)
	for i := range side * side {
		x, z := (float64(i%side)-float64(side-1)/2)*plot, (float64(i/side)-float64(side-1)/2)*plot
		mesh = append(mesh, house.Turned(float64(i)).Moved(V(x, RollingHeight(x, z), z))...)
	}
	return mesh
}

// Moved returns a copy that is shifted by an offset.
func (m Mesh) Moved(by motion.Vec) Mesh {
	return m.mapped(func(p motion.Vec) motion.Vec { return p.Add(by) })
}

// Turned returns a copy that is turned about the y axis. A yaw of π/2 turns +z to +x.
func (m Mesh) Turned(yaw float64) Mesh {
	sin, cos := motion.SinCos(yaw)
	return m.mapped(func(p motion.Vec) motion.Vec { return V(p.Dot(V(cos, 0, sin)), p.Y, p.Dot(V(-sin, 0, cos))) })
}

func (m Mesh) mapped(change func(motion.Vec) motion.Vec) Mesh {
	changed := make(Mesh, len(m))
	for i, t := range m {
		changed[i] = Triangle{change(t[0]), change(t[1]), change(t[2])}
	}
	return changed
}
