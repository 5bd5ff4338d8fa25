package navmesh

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/areamesh/areamesh/internal/testkit/leveltest"
	"github.com/areamesh/areamesh/pkg/motion"
)

// town is rolling ground of so many triangles, 1 km square for a million, with a house every 50 m. It also returns half its width.
func town(triangles int) (mesh leveltest.Mesh, radius float64) {
	mesh = leveltest.Rolling(triangles, 1.414)
	radius = -mesh[0][0].X
	for x := 25 - radius; x < radius-10; x += 50 {
		for z := 25 - radius; z < radius-10; z += 50 {
			mesh = append(mesh, leveltest.House().Turned(x+z).Moved(v(x, leveltest.RollingHeight(x, z), z))...)
		}
	}
	return mesh, radius
}

func BenchmarkBake(b *testing.B) {
	for name, build := range map[string]func() leveltest.Mesh{
		"house":    leveltest.House,
		"town100k": func() leveltest.Mesh { mesh, _ := town(100_000); return mesh },
		"town1M":   func() leveltest.Mesh { mesh, _ := town(1_000_000); return mesh },
	} {
		b.Run(name, func(b *testing.B) {
			s := unbaked(b, &motion.Geometry{Bounds: within(1000)}, build())
			for b.Loop() {
				files, _, err := Bake(s.g, s.plan)
				must(b, err)
				b.ReportMetric(float64(len(slices.Concat(files...))), "file-bytes")
			}
		})
	}
}

func BenchmarkSearch(b *testing.B) {
	mesh, radius := town(100_000)
	s := bakeOn(b, &motion.Geometry{Bounds: within(1000)}, mesh)
	random := rand.New(rand.NewPCG(1, 2))
	ground := func(p point) motion.Vec { return s.g.Stand(p.at(leveltest.RollingHeight(p.x, p.z) + 0.3)) }
	places := make([]motion.Vec, 2500)
	for i := range places {
		places[i] = ground(point{2*random.Float64() - 1, 2*random.Float64() - 1}.times(radius - 20))
	}
	stroll := func(from motion.Vec) motion.Vec {
		sin, cos := motion.SinCos(7 * random.Float64())
		return ground(flat(from).plus(point{sin, cos}.times(10 + 10*random.Float64())))
	}
	anywhere := func(motion.Vec) motion.Vec { return places[random.IntN(len(places))] }
	roof := func(motion.Vec) motion.Vec { return v(25-radius, 50, 25-radius) }
	walled := s.with(scatter(random, 500, places[2000:])...)
	places = places[:2000]
	for _, c := range []struct {
		name string
		g    *motion.Geometry
		goal func(from motion.Vec) motion.Vec
	}{{"stroll", s.g, stroll}, {"across", s.g, anywhere}, {"roof", s.g, roof}, {"strollAmongSolids", walled.g, stroll}, {"acrossAmongSolids", walled.g, anywhere}} {
		b.Run(c.name, func(b *testing.B) {
			var pairs [][2]motion.Vec
			for _, from := range places {
				pairs = append(pairs, [2]motion.Vec{c.g.Stand(from), c.goal(from)})
			}
			b.ReportAllocs()
			searches, found, total := 0, 0, 0
			for b.Loop() {
				pair := pairs[searches%len(pairs)]
				_, ok, work := c.g.Search(pair[0], pair[1])
				searches++
				total += work
				if ok {
					found++
				}
			}
			b.ReportMetric(float64(total)/float64(searches), "work/op")
			b.ReportMetric(float64(found)/float64(searches), "found/op")
		})
	}
}
