package navmesh

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/areamesh/areamesh/pkg/motion"
)

func TestASolidAtADoorwayLeavesAWayIfABodyCanPass(t *testing.T) {
	outside, inside := v(-3, 0, -3), v(2, 0, 3)
	for _, width := range []float64{1, 2} {
		random := rand.New(rand.NewPCG(1, 2))
		empty, shut := bake(t, room(width).Moved(v(0.2, 0, 4.1))), 0
		for range 100 {
			wall := motion.Block{Base: v(5*random.Float64()-2.5, 0, 4*random.Float64()-2), Size: v(2, 2.5, 0.3), Yaw: 3.14 * random.Float64()}
			s := empty.with(wall)
			if _, ok := s.g.Path(outside, inside); ok {
				s.arrives(t, outside, inside)
				continue
			}
			shut++
			if slices.Contains(walkable(s.g, outside, around(point{}, 4), 0.125), inside) {
				t.Errorf("no path leads past %v and through a doorway of %v m", wall, width)
			}
		}
		if shut == 0 {
			t.Errorf("no wall has shut a doorway of %v m", width)
		}
	}
}
