package navmesh

import (
	"math"

	"github.com/areamesh/areamesh/pkg/motion"
)

// This file has the way past a solid that leaves a gap only at a wall or a ledge, where there are no
// rectangles. It follows the solid's outline, and the real step tries each part.

const (
	// fringeWidth is how far from a rectangle such a gap is looked for.
	fringeWidth = 0.75
	// maxSqueeze is the longest walk along a side of a solid that is tried.
	maxSqueeze = 16.0
)

// squeezeOut adds a node at a turn round a solid that is beside the polygon of the node before.
func (s *search) squeezeOut(from int32, turn point) {
	n := s.nodes[from]
	p := &s.mesh.polygons[n.polygon]
	name := spot{n.polygon, turn}
	if _, known := s.elsewhere[name]; known || !s.isInFringe(name) {
		return
	}
	way := turn.minus(n.at)
	_, shareX := leaving(n.at.x, way.x, p.min.x, p.max.x)
	_, shareZ := leaving(n.at.z, way.z, p.min.z, p.max.z)
	exit := n.at.towards(turn, min(shareX, shareZ)).snap()
	if exit.distance(turn) > maxSqueeze || !s.walks(s.standing(p, exit), s.standing(p, turn)) {
		return
	}
	onSide := s.newNode(from, exit, n.polygon)
	onSide.closed = true
	s.addTried(s.put(none, onSide), name, true)
}

// isInFringe reports that a body can stand at a spot beside a polygon, and that no other polygon is there.
func (s *search) isInFringe(name spot) bool {
	is, known := s.inFringe[name]
	if !known {
		at, fits := s.floorNear(name.at, s.estimate(&s.mesh.polygons[name.polygon], name.at))
		is = fits && s.locate(at) == none
		s.inFringe[name] = is
	}
	return is
}

func (s *search) addTried(from int32, name spot, outside bool) {
	n := s.newNode(from, name.at, name.polygon)
	n.tried = true
	n.outside = outside
	s.putAt(name, n)
}

// squeezeOn goes from a turn that is beside its polygon to the turns before and after it.
func (s *search) squeezeOn(from int32, hulls []hull) {
	at := s.nodes[from].at
	for i := range hulls {
		if !hulls[i].bounds.grow(resolution).contains(at) {
			continue
		}
		s.turns = hulls[i].block.Turns(s.turns[:0])
		for j, turn := range s.turns {
			if flat(turn) == at {
				s.squeezeAlong(from, flat(s.turns[(j+1)%len(s.turns)]))
				s.squeezeAlong(from, flat(s.turns[(j+len(s.turns)-1)%len(s.turns)]))
			}
		}
	}
}

// squeezeAlong walks from a node that is beside its polygon towards a turn, until it is there or on the mesh again.
func (s *search) squeezeAlong(from int32, turn point) {
	n := s.nodes[from]
	p := &s.mesh.polygons[n.polygon]
	start := s.standing(p, n.at)
	length := n.at.distance(turn)
	strides := math.Ceil(length / longStride)
	at, how := start, arrived
	for i := 1.0; i <= min(strides, maxSqueeze/longStride) && how == arrived; i++ {
		at, how = s.stride(at, n.at.plus(turn.minus(n.at).times(i/strides).snap()))
		if polygon := s.locate(at); polygon != none {
			if s.walks(start, at) {
				s.addTried(from, spot{polygon, flat(at)}, false)
			}
			return
		}
	}
	if flat(at) == turn && math.Abs(at.Y-s.estimate(p, turn)) < motion.StepHeight && s.walks(start, at) {
		s.addTried(from, spot{n.polygon, turn}, true)
	}
}
