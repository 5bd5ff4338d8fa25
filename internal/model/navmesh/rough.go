package navmesh

import (
	"slices"

	"github.com/areamesh/areamesh/pkg/motion"
)

// touchesRough reports whether a line may cross ground that was not baked.
func (s *search) touchesRough(from, to motion.Vec) bool {
	if !s.mesh.hasRough {
		return false
	}
	s.near = s.mesh.tree.touching(spanning(flat(from), flat(to)), s.near[:0])
	s.work += lookWork + len(s.near)/4
	return slices.ContainsFunc(s.near, func(i int32) bool { return s.mesh.polygons[i].kind == rough })
}

// crossRough replaces each line of a path that may cross rough ground by a way round what is on it.
// If one is not found, the path ends there.
func (s *search) crossRough(planned []motion.Vec) (waypoints []motion.Vec, ok bool) {
	if !s.mesh.hasRough {
		return planned, true
	}
	plain := s.g.WithNavigator(nil)
	at := s.from
	for i, next := range planned {
		last := i == len(planned)-1
		if s.touchesRough(at, next) {
			if !last && s.touchesRough(next, next) && s.touchesRough(next, planned[i+1]) {
				// A bend on rough ground may be anywhere, even on a cliff.
				continue
			}
			way, ok, work := plain.Search(at, next)
			s.work += work
			waypoints = append(waypoints, way...)
			if !ok || s.work > s.limit && !last {
				return waypoints, false
			}
		} else {
			waypoints = append(waypoints, next)
		}
		at = next
	}
	return waypoints, true
}

// WalkableShare estimates on how much of the ground under a box a body can stand, from a few samples.
func WalkableShare(g *motion.Geometry, b motion.Box) float64 {
	const samples = 64
	size, walkable := b.Max.Sub(b.Min), 0
	for i := range samples {
		// No two share an x or a z, so that they do not fall in step with ridges along an axis.
		u, v := (float64(i)+0.5)/samples, (float64(i*19%samples)+0.5)/samples
		if CanStandOver(g, b.Min.Add(motion.Vec{X: float64(u * size.X), Z: float64(v * size.Z)})) {
			walkable++
		}
	}
	return float64(walkable) / samples
}

// CanStandOver reports whether there is a floor that is not steep, at any height above or below a point.
func CanStandOver(g *motion.Geometry, p motion.Vec) bool {
	var buffer [4]motion.Floor
	return slices.ContainsFunc(g.Floors(p.X, p.Z, buffer[:0]), func(f motion.Floor) bool { return !f.Steep })
}
