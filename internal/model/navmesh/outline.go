package navmesh

import (
	"math"
	"slices"

	"github.com/areamesh/areamesh/pkg/motion"
)

// This file has the way past a solid that stands in or near a doorway. A link is only one line through the doorway,
// and the solid may cover that and still leave room. Any such room lies along the solid's outline, so the real step
// follows the outline from where the solid is in the way, and rejoins the mesh wherever it can.

// outlineCost is how far a path goes out of its way, in metres, before the search follows an outline.
// That is much work, so with less a search among many solids would run out.
const outlineCost = 25

// stretch names the part of a solid's outline that is in one cell.
type stretch struct{ solid, cell point }

func stretchAt(h *hull, at point) stretch {
	return stretch{h.centre, point{math.Floor(at.x / cellSize), math.Floor(at.z / cellSize)}}
}

// addOutline adds a node where a line from another meets a hull. The outline is followed if that node's turn comes.
func (s *search) addOutline(from int32, met metHull) {
	n := &s.nodes[from]
	p, h := &s.mesh.polygons[n.polygon], &s.hullsOf(n.polygon)[met.index]
	if p.kind == leg && !s.mesh.isTwoWay(p) || p.kind != leg && p.within(h.bounds) == h.bounds {
		return
	}
	share, _, _ := h.cut(n.at, met.heading, solidClearance)
	next := s.newNode(from, n.at.towards(met.heading, share).snap(), n.polygon)
	next.estimate += outlineCost
	next.meets = h
	s.work++
	s.put(none, next)
}

// followOutline goes both ways round the hull that a node meets.
func (s *search) followOutline(from int32) {
	at, h := s.nodes[from].at, s.nodes[from].meets
	if s.followed[stretchAt(h, at)] {
		return
	}
	s.turns = h.block.Turns(s.turns[:0])
	first := sideNearest(s.turns, at) + 1
	turns := slices.Concat(s.turns[first:], s.turns[:first])
	s.followTurns(from, h, turns)
	slices.Reverse(turns)
	s.followTurns(from, h, turns)
}

// sideNearest returns the index of the turn at which the side of an outline starts that is nearest to a point.
func sideNearest(turns []motion.Vec, at point) (index int) {
	least := math.Inf(1)
	for i, turn := range turns {
		start, end := flat(turn), flat(turns[(i+1)%len(turns)])
		if detour := start.distance(at) + at.distance(end) - start.distance(end); detour < least && start != end {
			index, least = i, detour
		}
	}
	return index
}

// trace is the state of a walk along an outline.
type trace struct {
	// The walk is straight from the node bend, whose place is start, to at.
	bend      int32
	start, at motion.Vec
	// polygon is the last that the walk was in, and offMesh is set while it is in no rectangle.
	polygon int32
	offMesh bool
}

// followTurns walks from a node to one turn after another, until something is in the way.
func (s *search) followTurns(from int32, h *hull, turns []motion.Vec) {
	n := s.nodes[from]
	p := &s.mesh.polygons[n.polygon]
	t := trace{bend: from, at: s.standing(p, n.at), polygon: n.polygon, offMesh: p.kind == leg}
	stridesLeft := maxSqueeze / longStride
	for _, turn := range turns {
		t.start = t.at
		way := flat(turn).minus(flat(t.start))
		strides := math.Ceil(way.length() / longStride)
		for i := 1.0; i <= strides; i++ {
			s.followed[stretchAt(h, flat(t.at))] = true
			var how outcome
			t.at, how = s.stride(t.at, flat(t.start).plus(way.times(i/strides).snap()))
			stridesLeft--
			if how != arrived || stridesLeft < 0 {
				return
			}
			s.rejoin(&t)
		}
		if !s.bendHere(&t) {
			return
		}
	}
}

// bendHere adds a node where a walk along an outline is, and reports whether a path can bend there.
func (s *search) bendHere(t *trace) bool {
	if t.start == t.at {
		return true
	}
	// A waypoint's height is worked out from its polygon.
	if s.standing(&s.mesh.polygons[t.polygon], flat(t.at)) != t.at || !s.walks(t.start, t.at) {
		return false
	}
	n := s.newNode(t.bend, flat(t.at), t.polygon)
	n.tried = true
	n.closed = true
	t.bend = s.put(none, n)
	t.start = t.at
	return true
}

// rejoin adds nodes for a walk along an outline that has come into a rectangle, or is crossing a leg.
func (s *search) rejoin(t *trace) {
	wasOffMesh := t.offMesh
	polygon := s.locate(t.at)
	t.offMesh = polygon == none
	if !t.offMesh {
		t.polygon = polygon
		if wasOffMesh && s.walks(t.start, t.at) {
			s.addTried(t.bend, spot{polygon, flat(t.at)}, false)
		}
		return
	}
	s.near = s.mesh.tree.touching(around(flat(t.at), longStride), s.near[:0])
	for _, index := range s.near {
		p := &s.mesh.polygons[index]
		if p.kind != leg || !s.mesh.isTwoWay(p) {
			continue
		}
		for i, end := range p.ends {
			_, known := s.elsewhere[spot{index, end}]
			if branch := *t; !known && s.walks(t.at, end.at(p.heights[i])) && s.bendHere(&branch) {
				s.addTried(branch.bend, spot{index, end}, false)
			}
		}
	}
}
