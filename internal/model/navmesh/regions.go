package navmesh

import (
	"math"

	"github.com/areamesh/areamesh/pkg/motion"
)

// RegionsFrom returns the regions that a character who is put at a point can walk or drop to.
// There are none if it cannot get onto the mesh.
func (m *Mesh) RegionsFrom(g *motion.Geometry, from motion.Vec) map[int]bool {
	s := m.newSearch(g)
	defer m.release(s)
	s.limit = math.MaxInt
	s.from = g.Stand(from)
	s.starts = s.entrances(s.from, outwards, s.starts[:0])
	s.findRegions()
	regions := map[int]bool{}
	for region := range s.reached {
		regions[int(region)] = true
	}
	return regions
}
