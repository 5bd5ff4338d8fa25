package navmesh

import (
	"math"
	"slices"
)

// bend is a point at which a path may turn, in the polygon in which the path goes on.
type bend struct {
	spot
	// fixed is set at the ends of legs and other tried walks, which are only sure to succeed if walked as they were tried.
	fixed bool
}

// straighten returns the bends of a short path by way of the nodes that lead to one, and the first of those nodes.
func (s *search) straighten(last int32) (bends []bend, first *node) {
	s.chain = s.chain[:0]
	for i := last; i != none; i = s.nodes[i].previous {
		s.chain = append(s.chain, &s.nodes[i])
	}
	slices.Reverse(s.chain)
	s.work += len(s.chain)

	s.bends = s.bends[:0]
	for i := 0; i < len(s.chain); i = s.nextBend(i) {
		n := s.chain[i]
		startsTried := s.mesh.polygons[n.polygon].kind == leg || i+1 < len(s.chain) && s.chain[i+1].tried
		endsTried := n.tried || i > 0 && s.mesh.polygons[s.chain[i-1].polygon].kind == leg
		fixed := startsTried || endsTried
		s.bends = append(s.bends, bend{spot{n.polygon, n.at}, fixed})
	}
	// The shortest way through these polygons may still be longer than one through their neighbours.
	kept := s.bends[:1]
	for i := 1; i < len(s.bends); i++ {
		if b := s.bends[i]; b.fixed || i == len(s.bends)-1 || !s.inSight(kept[len(kept)-1].spot, s.bends[i+1].spot) {
			kept = append(kept, b)
		}
	}
	return kept, s.chain[0]
}

// nextBend pulls a string from a node of the chain through the gates after it, and returns the node
// at which it first bends, having moved that node to where it does.
func (s *search) nextBend(from int) int {
	apex := s.chain[from].at
	// What can be seen through all gates so far lies between left and right, which are ends of these nodes' gates.
	var left, right point
	leftNode, rightNode := none, none
	for i := from + 1; i < len(s.chain); i++ {
		newLeft, newRight := s.sidesOf(s.chain[i])
		pinned := newLeft == newRight
		if leftNode == none && spanning(newLeft, newRight).contains(apex) && !pinned {
			continue
		}
		if leftNode == none && !pinned && newRight.minus(apex).cross(newLeft.minus(apex)) == 0 {
			// The gate is seen end on, so the way to its nearer end runs along a side of the polygon.
			s.chain[i].at = spanning(newLeft, newRight).clamp(apex)
			return i
		}
		isLeftOf := func(p, q point) bool { return q.minus(apex).cross(p.minus(apex)) > 0 }
		switch {
		case leftNode == none:
		case isLeftOf(newRight, left) && isLeftOf(newLeft, left):
			s.chain[leftNode].at = left
			return leftNode
		case isLeftOf(right, newLeft) && isLeftOf(right, newRight):
			s.chain[rightNode].at = right
			return rightNode
		}
		if pinned {
			return i
		}
		if leftNode == none || !isLeftOf(newLeft, left) {
			left, leftNode = newLeft, i
		}
		if rightNode == none || !isLeftOf(right, newRight) {
			right, rightNode = newRight, i
		}
	}
	return len(s.chain)
}

// sidesOf returns the ends of a node's gate as seen by one who crosses it, or twice the node if it cannot move.
func (s *search) sidesOf(n *node) (left, right point) {
	if n.edge == none || len(s.hulls[n.polygon]) > 0 {
		return n.at, n.at
	}
	gate := s.mesh.edges[n.edge].gate()
	ahead := s.mesh.polygons[n.polygon].centre().minus(gate.min)
	if ahead.cross(gate.max.minus(gate.min)) > 0 {
		return gate.max, gate.min
	}
	return gate.min, gate.max
}

// inSight reports whether a straight walk leads from one spot to another, over rectangles and past all solids.
func (s *search) inSight(from, to spot) bool {
	p := &s.mesh.polygons[from.polygon]
	way := to.at.minus(from.at)
	entered := from.at
	for p.kind != leg {
		s.work++
		if p.contains(to.at) {
			return p.meets(&s.mesh.polygons[to.polygon], to.at) && s.isClear(p, entered, to.at)
		}
		sideX, shareX := leaving(from.at.x, way.x, p.min.x, p.max.x)
		sideZ, shareZ := leaving(from.at.z, way.z, p.min.z, p.max.z)
		exit := p.clamp(from.at.plus(way.times(min(shareX, shareZ))))
		if shareX <= shareZ {
			exit.x = sideX
		} else {
			exit.z = sideZ
		}
		next := p
		for _, e := range s.mesh.edgesOf(p) {
			onSide := shareX <= shareZ && e.min.z < e.max.z && e.min.x == sideX || shareZ <= shareX && e.min.x < e.max.x && e.min.z == sideZ
			if onSide && e.contains(exit) {
				next = &s.mesh.polygons[e.to]
				break
			}
		}
		if next == p || !s.isClear(p, entered, exit) {
			return false
		}
		p = next
		entered = exit
	}
	return false
}

// leaving returns the end of a range at which a changing value leaves it, and after what share of the change.
func leaving(start, change, low, high float64) (side, share float64) {
	switch {
	case change > 0:
		return high, (high - start) / change
	case change < 0:
		return low, (low - start) / change
	}
	return start, math.Inf(1)
}
