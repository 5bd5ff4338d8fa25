package motion_test

import (
	"maps"
	"math"
	"slices"
	"testing"

	"github.com/areamesh/areamesh/pkg/motion"
)

type mesh = []motion.Triangle

func quad(a, b, c, d vec) mesh { return mesh{{a, b, c}, {a, c, d}} }

// profile returns a strip that is 100 m wide along x, and runs through points that are each a z and a y.
// No triangle is longer than cell.
func profile(cell float64, points ...[2]float64) (m mesh) {
	for i := 1; i < len(points); i++ {
		from, to := vec{X: -50, Y: points[i-1][1], Z: points[i-1][0]}, vec{X: -50, Y: points[i][1], Z: points[i][0]}
		m = append(m, sheet(from, vec{X: 100}, to.Sub(from), cell)...)
	}
	return m
}

// sheet returns the parallelogram with a corner and two sides, cut into pieces that are no longer than cell.
func sheet(corner, u, v vec, cell float64) (m mesh) {
	columns, rows := math.Ceil(u.Length()/cell), math.Ceil(v.Length()/cell)
	at := func(i, j float64) vec { return corner.Add(u.Scale(i / columns)).Add(v.Scale(j / rows)) }
	for i := 0.0; i < columns; i++ {
		for j := 0.0; j < rows; j++ {
			m = append(m, quad(at(i, j), at(i+1, j), at(i+1, j+1), at(i, j+1))...)
		}
	}
	return m
}

func cuboid(b motion.Box) mesh {
	size := b.Max.Sub(b.Min)
	x, y, z := vec{X: size.X}, vec{Y: size.Y}, vec{Z: size.Z}
	const whole = 1e9
	return slices.Concat(
		sheet(b.Min, x, y, whole), sheet(b.Min, x, z, whole), sheet(b.Min, y, z, whole),
		sheet(b.Min.Add(z), x, y, whole), sheet(b.Min.Add(y), x, z, whole), sheet(b.Min.Add(x), y, z, whole))
}

func turn(p vec, yaw float64) vec {
	sin, cos := math.Sincos(yaw)
	return vec{X: p.X*cos + p.Z*sin, Y: p.Y, Z: p.Z*cos - p.X*sin}
}

func turned(m mesh, yaw float64) (result mesh) {
	for _, t := range m {
		result = append(result, motion.Triangle{turn(t[0], yaw), turn(t[1], yaw), turn(t[2], yaw)})
	}
	return result
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// levelOf loads all of a mesh, with the flat ground at 0 or at its lowest point.
func levelOf(t testing.TB, m mesh) *motion.Level {
	t.Helper()
	tiles := must(motion.EncodeTiles(slices.Values(m)))
	plan := motion.LevelPlan{Tiles: slices.Collect(maps.Keys(tiles))}
	for _, triangle := range m {
		plan.Ground = min(plan.Ground, triangle[0].Y, triangle[1].Y, triangle[2].Y)
	}
	level := must(motion.NewLevel(plan))
	for id, data := range tiles {
		if err := level.AddTile(id, data); err != nil {
			t.Fatal(err)
		}
	}
	return level
}

func meshed(t testing.TB, meshes ...mesh) *motion.Geometry {
	return build(t, nil).WithLevel(levelOf(t, slices.Concat(meshes...)))
}

func TestOneSecondOnTriangles(t *testing.T) {
	type line = [2]float64
	ahead, aslant := motion.Input{Forward: 1}, motion.Input{Forward: 0.8, Right: 0.6}
	wall, beam := profile(0.7, line{2, 0}, line{2, 3}), cuboid(box(-9, 1.3, 2, 9, 2, 9))
	for _, c := range []struct {
		name     string
		mesh     mesh
		from, to vec
		in       motion.Input
		stance   motion.Stance
		flies    bool
	}{
		{name: "floor of small triangles", mesh: profile(0.9, line{-2, 3}, line{7, 3}), from: vec{Y: 3}, in: ahead, to: vec{Y: 3, Z: 5}},
		{name: "wall", mesh: wall, in: ahead, to: vec{Z: 1.6}},
		{name: "along a wall", mesh: wall, in: aslant, to: vec{X: 3, Z: 1.6}},
		{name: "along a wall that leans away", mesh: profile(0.7, line{2, 0}, line{2.2, 3}), in: aslant, to: vec{X: 3, Z: 1.6}},
		{name: "along a wall that overhangs", mesh: profile(0.7, line{2.6, 0}, line{1.6, 3}), in: aslant, to: vec{X: 3, Z: 1.6}},
		{name: "along pieces that do not quite line up", mesh: slices.Concat(cuboid(box(-9, 0, 2, 2.2, 3, 3)), cuboid(box(2.2, 0, 1.995, 9, 3, 3))), in: aslant, to: vec{X: 3, Z: 1.59}},
		{name: "up steps", mesh: profile(9, line{1, 0}, line{1, 0.5}, line{2, 0.5}, line{2, 1}, line{9, 1}), in: ahead, to: vec{Y: 1, Z: 5}},
		{name: "up a bevelled step", mesh: profile(9, line{1, 0}, line{1.2, 0.45}, line{9, 0.45}), in: ahead, to: vec{Y: 0.45, Z: 5}},
		{name: "down a step", mesh: cuboid(box(-9, 0, -9, 9, 0.5, 1)), from: vec{Y: 0.5}, in: ahead, to: vec{Z: 5}},
		{name: "high step", mesh: cuboid(box(-9, 0, 2, 9, 0.51, 9)), in: ahead, to: vec{Z: 1.6}},
		{name: "high bank", mesh: profile(9, line{2, 0}, line{2.2, 0.8}, line{9, 0.8}), in: aslant, to: vec{X: 3, Z: 1.6}},
		{name: "step without headroom", mesh: slices.Concat(cuboid(box(-9, 0, 2, 9, 0.5, 9)), cuboid(box(-9, 2, -9, 9, 3, 9))), in: aslant, to: vec{X: 3, Z: 1.6}},
		{name: "off a ledge", mesh: cuboid(box(-9, 0, -9, 9, 2, 1)), from: vec{Y: 2}, in: ahead, to: vec{Z: 5}, flies: true},
		{name: "beam, upright", mesh: beam, in: ahead, to: vec{Z: 1.6}},
		{name: "beam, crouched", mesh: beam, in: motion.Input{Forward: 1, Crouch: true}, to: vec{Z: 5}, stance: motion.Crouched},
		{name: "no room to stand", mesh: beam, from: vec{Z: 5}, to: vec{Z: 5}, stance: motion.Crouched},
		{name: "up 45°", mesh: profile(1.5, line{3, 0}, line{9, 6}), in: ahead, to: vec{Y: 2.4, Z: 5}},
		{name: "down 45°", mesh: profile(1.5, line{-1, 6}, line{2, 6}, line{8, 0}), from: vec{Y: 6}, in: ahead, to: vec{Y: 3.4, Z: 5}},
		{name: "along a cliff", mesh: profile(0.4, line{2, 0}, line{4, 2.2}), in: aslant, to: vec{X: 3, Z: 1.6}},
		{name: "slipping", mesh: profile(0.4, line{2, 0}, line{5, 3.3}), from: vec{Y: 1.1, Z: 3}, to: vec{Z: 1.6}},
		{name: "along a gully", mesh: profile(1, line{-2, 4}, line{0, 0}, line{2, 4}), from: vec{Y: 0.8}, in: motion.Input{Right: 1}, to: vec{X: 5, Y: 0.8}},
		{name: "between a cliff and a wall", mesh: profile(1, line{-0.41, 4}, line{-0.41, 0}, line{1.59, 4}), from: vec{Y: 1.62}, in: motion.Input{Right: 1}, to: vec{X: 5, Y: 1.62}},
		{name: "sunk in a floor", mesh: profile(9, line{-9, 3}, line{9, 3}), from: vec{Y: 2.1}, to: vec{Y: 3}},
		{name: "in a wall", mesh: wall, from: vec{Z: 1.85}, to: vec{Z: 1.6}},
	} {
		for _, yaw := range []float64{0, 0.3, math.Pi / 4, 2} {
			g := meshed(t, turned(c.mesh, yaw))
			// The body does not turn with the level, so it reaches further towards what is turned.
			slack := 0.02
			if yaw != 0 {
				slack = 0.4
			}
			for _, rate := range []int{10, 60, 240} {
				s, flew, in := motion.State{Position: turn(c.from, yaw)}.Snap(), false, c.in
				in.Yaw = yaw
				for tick := range rate {
					s = motion.Step(s, in, rate, g)
					flew = flew || tick > rate/4 && s.Stance&motion.Airborne != 0
				}
				end := turn(s.Position, -yaw)
				if yaw != 0 && c.in.Right == 1 {
					// A wider body sits higher in a crease.
					end.Y = c.to.Y
				}
				if end.Distance(c.to) > slack+5/float64(rate) || s.Stance != c.stance || flew != c.flies {
					t.Errorf("%s, turned by %v, at %d ticks a second: ended at %v with stance %d, flew: %v", c.name, yaw, rate, end, s.Stance, flew)
				}
			}
		}
	}
}

func TestACliffThatEndsAtTheBoundsHoldsNobody(t *testing.T) {
	// The crease between the two falls by 2 cm a metre.
	level := levelOf(t, sheet(vec{X: -20, Z: -2}, vec{X: 40, Y: 0.8}, vec{Y: 9, Z: 6}, 2))
	g := must(motion.NewGeometry(box(-20, -9, 0, 20, 20, 20), nil, nil)).WithLevel(level)
	for _, right := range []float64{-1, 0, 1} {
		s := motion.State{Position: g.Stand(vec{Y: 9})}
		for range 60 {
			s = motion.Step(s, motion.Input{Right: right}, 60, g)
		}
		if math.Abs(s.Position.X-5*right) > 0.01 {
			t.Errorf("going right by %v for a second ends at %v", right, s.Position)
		}
	}
}
