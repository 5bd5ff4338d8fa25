package navmesh

import (
	"cmp"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/areamesh/areamesh/internal/testkit/leveltest"
	"github.com/areamesh/areamesh/pkg/motion"
)

var v = leveltest.V

// scene is a baked level.
type scene struct {
	g     *motion.Geometry
	plan  motion.LevelPlan
	mesh  *Mesh
	files [][]byte
	area  float64
}

func within(radius float64) motion.Box {
	return motion.Box{Min: v(-radius, -100, -radius), Max: v(radius, 200, radius)}
}

func unbaked(t testing.TB, base *motion.Geometry, triangles leveltest.Mesh) *scene {
	t.Helper()
	var s scene
	tiles, err := motion.EncodeTiles(func(yield func(motion.Triangle) bool) {
		for _, triangle := range triangles {
			s.plan.Ground = min(s.plan.Ground, triangle[0].Y, triangle[1].Y, triangle[2].Y)
			if !yield(triangle) {
				return
			}
		}
	})
	must(t, err)
	s.plan.Tiles = slices.SortedFunc(maps.Keys(tiles), func(a, b motion.TileID) int { return cmp.Or(cmp.Compare(a.Z, b.Z), cmp.Compare(a.X, b.X)) })
	level, err := motion.NewLevel(s.plan)
	must(t, err)
	for id, data := range tiles {
		must(t, level.AddTile(id, data))
	}
	s.g = base.WithLevel(level)
	return &s
}

func bakeOn(t testing.TB, base *motion.Geometry, triangles leveltest.Mesh) *scene {
	t.Helper()
	s := unbaked(t, base, triangles)
	var err error
	s.files, s.area, err = Bake(s.g, s.plan)
	must(t, err)
	s.mesh, err = Load(s.files)
	must(t, err)
	s.g = s.g.WithNavigator(s.mesh)
	return s
}

func bake(t testing.TB, parts ...leveltest.Mesh) *scene {
	t.Helper()
	return bakeOn(t, &motion.Geometry{Bounds: within(motion.MaxCoordinate)}, slices.Concat(parts...))
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (s *scene) with(blocks ...motion.Block) *scene {
	solids := motion.NewSolids()
	for i, b := range blocks {
		solids.Set(uint64(i+1), b)
	}
	changed := *s
	changed.g = s.g.WithSolids(solids)
	return &changed
}

// pace is a speed and a tick rate.
type pace struct {
	speed float64
	rate  int
}

var paces = []pace{{1, 60}, {3.7, 30}, {8, 20}, {23, 10}, {100, 30}, {100, 1}}

// follow walks a path as an area does, and returns where that ends.
func follow(g *motion.Geometry, from motion.Vec, waypoints []motion.Vec, p pace) motion.Vec {
	state := motion.State{Position: from}
	for _, to := range waypoints {
		ticks := int(2*(state.Position.Distance(to)/p.speed+10)) * p.rate
		for range ticks {
			next, arrived := motion.Walk(state, to, p.speed, p.rate, g)
			stuck := next.Position == state.Position
			state = next
			if stuck || arrived && state.Stance&motion.Airborne == 0 {
				break
			}
		}
	}
	return state.Position
}

func isAt(p, goal motion.Vec) bool {
	return flat(p) == flat(goal.Snap()) && math.Abs(p.Y-goal.Y) <= floorReach
}

// arrives checks that there is a path, and that it is walked to its end at every pace. It returns the path's length.
func (s *scene) arrives(t *testing.T, from, to motion.Vec) (length float64) {
	t.Helper()
	waypoints, ok := s.g.Path(from, to)
	if !ok {
		t.Fatalf("no path from %v to %v, only %v", from, to, waypoints)
	}
	for _, p := range paces {
		if end := follow(s.g, from, waypoints, p); !isAt(end, to) {
			t.Fatalf("at %v, the walk from %v along %v ends at %v", p, from, waypoints, end)
		}
	}
	for _, next := range waypoints {
		length += flat(from).distance(flat(next))
		from = next
	}
	return length
}

// fallsShort checks that there is no path, and returns where the partial one leads and the work of finding it.
func (s *scene) fallsShort(t *testing.T, from, to motion.Vec) (end motion.Vec, work int) {
	t.Helper()
	waypoints, ok, work := s.g.Search(from, to)
	if ok {
		t.Fatalf("from %v to %v there is the path %v", from, to, waypoints)
	}
	end = follow(s.g, from, waypoints, paces[1])
	if !isAt(end, waypoints[len(waypoints)-1]) {
		t.Fatalf("the walk along %v ends at %v", waypoints, end)
	}
	return end, work
}

// walkable returns the places on a lattice to which a body can walk from one, and back, by the real step.
func walkable(g *motion.Geometry, from motion.Vec, area rect, spacing float64) []motion.Vec {
	w := walker{g: g}
	places := []motion.Vec{from}
	seen := map[motion.Vec]bool{from: true}
	for i := 0; i < len(places); i++ {
		for _, way := range compass[:4] {
			next := flat(places[i]).plus(way.times(spacing))
			if !area.contains(next) || seen[next.at(places[i].Y)] {
				continue
			}
			if to, how := w.stride(places[i], next); how == arrived && !seen[to] && w.walksBy(to, places[i], spacing) {
				seen[to] = true
				places = append(places, to)
			}
		}
	}
	return places
}

// tryPairs searches between random places, checks that each path is walked to its end, and returns how many there were.
func (s *scene) tryPairs(t *testing.T, random *rand.Rand, pairs int, pick func() motion.Vec) (found int) {
	t.Helper()
	for range pairs {
		from, to := pick(), pick()
		p := pace{math.Pow(100, random.Float64()), 1 + random.IntN(60)}
		waypoints, ok := s.g.Path(from, to)
		if !ok {
			continue
		}
		found++
		if end := follow(s.g, from, waypoints, p); !isAt(end, to) {
			t.Errorf("at %v, the walk from %v along %v ends at %v", p, from, waypoints, end)
		}
	}
	return found
}
