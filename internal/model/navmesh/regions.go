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
	s.markReached()
	regions := map[int]bool{}
	for region := range s.reached {
		regions[int(region)] = true
	}
	return regions
}

// findRegions numbers the sets of polygons that are joined both ways, and notes which lead to which.
func (m *Mesh) findRegions() {
	for i := range m.polygons {
		m.polygons[i].region = none
	}
	var waiting []int32
	for seed := range m.polygons {
		if m.polygons[seed].region != none {
			continue
		}
		region := int32(len(m.exits))
		m.exits = append(m.exits, nil)
		m.polygons[seed].region = region
		waiting = append(waiting[:0], int32(seed))
		for i := 0; i < len(waiting); i++ {
			for _, e := range m.edgesOf(&m.polygons[waiting[i]]) {
				if e.ways == bothWays && m.polygons[e.to].region == none {
					m.polygons[e.to].region = region
					waiting = append(waiting, e.to)
				}
			}
		}
	}
	for i := range m.polygons {
		p := &m.polygons[i]
		for _, e := range m.edgesOf(p) {
			if e.ways == outwards {
				m.exits[p.region] = append(m.exits[p.region], m.polygons[e.to].region)
			}
		}
	}
}

// markReached fills s.reached.
func (s *search) markReached() {
	clear(s.reached)
	regions := s.near[:0]
	for _, start := range s.starts {
		regions = append(regions, s.mesh.polygons[start.polygon].region)
	}
	for i := 0; i < len(regions) && s.work < s.limit; i++ {
		if !s.reached[regions[i]] {
			s.reached[regions[i]] = true
			exits := s.mesh.exits[regions[i]]
			regions = append(regions, exits...)
			s.work += 1 + len(exits)/8
		}
	}
	s.near = regions
}

func (s *search) isOutOfReach(e entrance) bool { return !s.reached[s.mesh.polygons[e.polygon].region] }

// nearestInReach returns the nearest place to a point in the regions that were reached.
func (s *search) nearestInReach(p motion.Vec) entrance {
	best := s.starts[0]
	least := best.at.Distance(p)
	limit := s.work + s.limit/4
	s.mesh.tree.nearest(1, flat(p), least, func(index int32) float64 {
		s.work++
		if s.work > limit {
			return 0
		}
		if near := &s.mesh.polygons[index]; near.kind != leg && s.reached[near.region] {
			at := near.clamp(flat(p))
			if there := at.at(s.estimate(near, at)); there.Distance(p) < least {
				best = entrance{polygon: index, at: there}
				least = there.Distance(p)
			}
		}
		return least
	})
	return best
}
