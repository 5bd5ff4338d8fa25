package navmesh

import (
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/areamesh/areamesh/internal/testkit/leveltest"
	"github.com/areamesh/areamesh/pkg/motion"
)

func TestRubbleTakesTheWorkThatOtherTilesLeaveAndNoMore(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	place := func() motion.Vec { return v(8+16*random.Float64(), 0, 8+16*random.Float64()) }
	// The rubble is in one of 64 tiles.
	triangles := leveltest.Floor(-100, -100, 100, 100, 0)
	for range 30 {
		crate := leveltest.Box(v(-1, 0, -0.5), v(1, 0.2+2*random.Float64(), 0.5))
		triangles = append(triangles, crate.Turned(3*random.Float64()).Moved(place())...)
	}
	s := bake(t, triangles)

	const ample = 1_000_000
	files, _, err := bakeWithin(s.g, s.plan, ample)
	must(t, err)
	if !reflect.DeepEqual(files, s.files) {
		t.Error("a budget that is enough for the whole level changed the mesh")
	}

	files, _, err = bakeWithin(s.g, s.plan, ample/20)
	must(t, err)
	sparse, err := Load(files)
	must(t, err)
	if len(sparse.polygons) >= len(s.mesh.polygons) {
		t.Errorf("a small budget gives %d polygons, and a large one %d", len(sparse.polygons), len(s.mesh.polygons))
	}
	g, found := s.g.WithNavigator(sparse), 0
	for i := range 100 {
		from, to := g.Stand(place()), g.Stand(place())
		if waypoints, ok := g.Path(from, to); ok {
			found++
			if end := follow(g, from, waypoints, paces[i%len(paces)]); end.Distance(to) > 0.01 {
				t.Errorf("the walk from %v to %v ends at %v", from, to, end)
			}
		}
	}
	if found < 20 {
		t.Errorf("only %d paths were found", found)
	}
}
