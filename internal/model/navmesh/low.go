package navmesh

import (
	"math"
	"slices"

	"github.com/areamesh/areamesh/pkg/motion"
)

// This file has the solids that may be no obstacle: those low enough to step on, and on a slope those
// that may be under the floor or over one's head. A search first leaves them out, and the real step tries
// the path where it crosses them. If that fails, the search is made again, round the ones in the way.

// maxLowTries is how many paths are tried before all such solids count as obstacles.
const maxLowTries = 3

// lowSolids is what a search knows of them.
type lowSolids struct {
	// leftOut has those that the search took to be no obstacle, some more than once.
	leftOut []hull
	// stops has the places at which a path was stopped.
	stops []point
}

// leavesOut reports whether the search should try to cross such a solid, and notes it if so.
func (l *lowSolids) leavesOut(h *hull) bool {
	if len(l.stops) == maxLowTries || slices.ContainsFunc(l.stops, h.bounds.grow(longStride).contains) {
		return false
	}
	l.leftOut = append(l.leftOut, *h)
	return true
}

// findAmongLowSolids is find, until the path crosses no solid that stops it.
func (s *search) findAmongLowSolids(to motion.Vec) (waypoints []motion.Vec, ok bool) {
	s.stops = s.stops[:0]
	for {
		s.leftOut = s.leftOut[:0]
		waypoints, ok = s.find(to)
		stop, stopped := s.firstStop(waypoints)
		if !stopped {
			return waypoints, ok
		}
		s.stops = append(s.stops, stop)
	}
}

// firstStop walks the lines of a path that cross solids which were left out, and returns where one fails.
func (s *search) firstStop(waypoints []motion.Vec) (stop point, stopped bool) {
	from := s.from
	for _, to := range waypoints {
		s.work += len(s.leftOut) / 8
		s.fewHulls = s.fewHulls[:0]
		for i := range s.leftOut {
			if _, _, met := s.leftOut[i].cut(flat(from), flat(to), solidMargin); met {
				s.fewHulls = append(s.fewHulls, s.leftOut[i])
			}
		}
		if len(s.fewHulls) > 0 {
			if flat(from).distance(flat(to)) > maxTriedLine {
				return s.fewHulls[0].centre, true
			}
			if at, ok := s.walkOver(s.fewHulls, from, to); !ok {
				return at, true
			}
		}
		from = to
	}
	return point{}, false
}

// maxTriedLine is the longest line that is walked to see whether a solid on it is in the way.
const maxTriedLine = 200

// walkOver tries a straight walk, with short strides too where it is near solids. If it fails, it returns where.
func (s *search) walkOver(hulls []hull, from, to motion.Vec) (stop point, ok bool) {
	way := flat(to).minus(flat(from))
	strides := math.Ceil(max(math.Abs(way.x), math.Abs(way.z)) / longStride)
	at := from
	for i := 1.0; i <= strides; i++ {
		next, how := s.stride(at, flat(from).plus(way.times(i/strides).snap()))
		isNear := slices.ContainsFunc(hulls, func(h hull) bool { return h.covers(flat(at), 2*longStride) })
		if how == stopped || how == dropped && i < strides || isNear && how == arrived && !s.walks(at, next) {
			return flat(at), false
		}
		at = next
	}
	return flat(at), at == to
}
