package navmesh

import (
	"math"
	"slices"

	"github.com/areamesh/areamesh/pkg/motion"
)

const (
	// goalBias weights the distance that is left, which saves much work and makes paths slightly longer.
	goalBias = 1.2
	// legCost is what a path goes out of its way, in metres, to spare itself a leg of a link.
	legCost = 0.5

	none = -1
)

// exploration is A* over the mesh. Its nodes are points: one on each edge, and those round solids.
type exploration struct {
	// aim is what the search heads for, and targets the places at which it is done.
	aim     motion.Vec
	targets []entrance
	// direction is outwards, or inwards for a search from the goal back to the start.
	direction ways

	nodes []node
	queue queue
	// onEdge has, for each edge of the mesh, its node. An entry is stale unless that node says the same.
	onEdge []int32
	// elsewhere has the nodes that are not the one node of an edge.
	elsewhere map[spot]int32
	// hulls has the hulls of each polygon that was explored, as parts of allHulls.
	hulls    map[int32][]hull
	allHulls []hull
	// metHulls lists the hulls that were in the way from the node that is being expanded.
	metHulls []metHull
	turns    []motion.Vec
	// inFringe says, of the turns beside polygons that were looked at, whether a body can be there.
	inFringe map[spot]bool
	// followed has the stretches of outlines that were walked along.
	followed map[stretch]bool

	// nearest is the nearest to the aim that the search has come, by way of a node.
	nearest         node
	nearestDistance float64
}

// metHull is the index of a hull that is in the way, and a point that it hides.
type metHull struct {
	index   int
	heading point
}

// spot names a node by its polygon and a point.
type spot struct {
	polygon int32
	at      point
}

// node is a point in a polygon, to which a straight walk leads from the node before it.
type node struct {
	at                point
	walked, estimate  float64
	polygon, previous int32
	// edge is the edge that it lies on, if it could as well lie anywhere on it.
	edge int32
	// entrance is the index of the start, for a node with no previous one, and of the target for a last node.
	entrance int32
	// slot is the edge under which onEdge has it.
	slot   int32
	closed bool
	// tried is set if the real step made the walk to it, and outside if it lies beside its polygon.
	tried, outside bool
	// meets is the hull whose outline is to be followed from it, or nil.
	meets *hull
}

// explore returns the last node of a path from one of the starts to one of the targets, or none.
// It gives up when the search's work passes a limit, and then leaves something in its queue.
func (s *search) explore(starts, targets []entrance, aim motion.Vec, direction ways, limit int) int32 {
	s.aim = aim
	s.targets = targets
	s.direction = direction
	s.nodes = s.nodes[:0]
	s.queue = s.queue[:0]
	s.allHulls = s.allHulls[:0]
	s.nearestDistance = math.Inf(1)
	clear(s.elsewhere)
	clear(s.hulls)
	clear(s.inFringe)
	clear(s.followed)
	for i, start := range starts {
		n := s.newNode(none, flat(start.at), start.polygon)
		n.walked = start.cost
		n.estimate += start.cost
		n.entrance = int32(i)
		s.put(none, n)
	}
	for len(s.queue) > 0 && s.work < limit {
		i := s.queue.pop()
		n := &s.nodes[i]
		if n.previous != none && n.entrance != none {
			return i
		}
		if !n.closed {
			n.closed = true
			s.expand(i)
		}
	}
	return none
}

func (s *search) newNode(previous int32, at point, polygon int32) node {
	n := node{at: at, polygon: polygon, previous: previous, edge: none, entrance: none, slot: none}
	if previous != none {
		n.walked = s.nodes[previous].walked + s.nodes[previous].at.distance(at)
	}
	if p := &s.mesh.polygons[polygon]; p.kind == leg {
		n.walked += legCost + math.Abs(p.heights[0]-p.heights[1])
	}
	n.estimate = n.walked + float64(goalBias*at.distance(flat(s.aim)))
	return n
}

// put adds a node, or lets it replace the one with an index if it is better. It returns the index.
func (s *search) put(index int32, n node) int32 {
	switch {
	case index == none:
		index = int32(len(s.nodes))
		s.nodes = append(s.nodes, n)
	case s.nodes[index].closed || s.nodes[index].estimate <= n.estimate:
		return index
	default:
		s.nodes[index] = n
	}
	s.queue.push(index, n.estimate)
	return index
}

// putAt is put for the node of a spot.
func (s *search) putAt(name spot, n node) {
	index, known := s.elsewhere[name]
	if !known {
		index = none
	}
	s.work++
	s.elsewhere[name] = s.put(index, n)
}

// expand adds the nodes that can be walked to from one, within its polygon.
func (s *search) expand(from int32) {
	at, here := s.nodes[from].at, s.nodes[from].polygon
	p := &s.mesh.polygons[here]
	hulls := s.hullsOf(here)
	if s.nodes[from].outside {
		s.squeezeOn(from, hulls)
		return
	}
	if s.nodes[from].meets != nil {
		s.followOutline(from)
		return
	}
	s.metHulls = s.metHulls[:0]
	s.work += 2 + int(p.lastEdge-p.firstEdge)/2
	s.noteNearest(from, hulls)

	for i, target := range s.targets {
		if target.polygon == here && !s.isWrongWay(p, at, flat(target.at)) && s.sees(hulls, at, flat(target.at)) {
			n := s.newNode(from, flat(target.at), here)
			n.estimate = n.walked + target.cost
			n.entrance = int32(i)
			s.put(none, n)
		}
	}
	for i := p.firstEdge; i < p.lastEdge; i++ {
		e := &s.mesh.edges[i]
		switch {
		case e.ways&s.direction == 0:
		case len(hulls) > 0:
			s.crossAmongSolids(from, e, hulls)
		case s.nodes[from].edge == none || e.to != s.nodes[s.nodes[from].previous].polygon:
			n := s.newNode(from, crossing(e.gate(), at, flat(s.aim)), e.to)
			n.edge = i
			n.slot = i
			index := s.onEdge[i]
			if int(index) >= len(s.nodes) || s.nodes[index].slot != i {
				index = none
			}
			s.onEdge[i] = s.put(index, n)
		case len(s.hullsOf(e.to)) > 0:
			// Going back can lead to the other side of a solid.
			s.crossAmongSolids(from, e, s.hullsOf(e.to))
		}
	}
	// The way to one hull's corner may meet another, which then joins the list.
	for i := 0; i < len(s.metHulls) && p.kind != leg && s.work < s.limit; i++ {
		s.turns = hulls[s.metHulls[i].index].block.Turns(s.turns[:0])
		for _, place := range s.turns {
			turn := flat(place)
			switch {
			case turn == at || !p.grow(fringeWidth).contains(turn) || !s.sees(hulls, at, turn):
			case p.contains(turn):
				s.putAt(spot{here, turn}, s.newNode(from, turn, here))
			default:
				s.squeezeOut(from, turn)
			}
		}
	}
	for _, met := range s.metHulls {
		s.addOutline(from, met)
	}
}

// isWrongWay reports that a walk within a polygon would go backwards along a leg that is one way, as up a drop.
func (s *search) isWrongWay(p *polygon, from, to point) bool {
	if s.direction == inwards {
		from, to = to, from
	}
	return p.kind == leg && !s.mesh.isTwoWay(p) && from == p.ends[1] && to == p.ends[0]
}

// crossAmongSolids adds a node for each part of an edge that solids leave free and that is in sight.
func (s *search) crossAmongSolids(from int32, e *edge, hulls []hull) {
	at := s.nodes[from].at
	own := s.hullsOf(s.nodes[from].polygon)
	parts := s.freeParts(hulls, e.rect)
	if len(parts) == 0 {
		// What covers the whole edge is in the way too, and may leave a gap beside it.
		s.sees(own, at, e.centre())
	}
	for _, part := range parts {
		for _, to := range [...]point{crossing(part, at, flat(s.aim)), part.min, part.max} {
			if s.sees(own, at, to) {
				s.putAt(spot{e.to, part.centre()}, s.newNode(from, to, e.to))
				break
			}
		}
	}
}

// sees reports whether no hull is in the way of a line, and otherwise notes the first that is.
func (s *search) sees(hulls []hull, from, to point) bool {
	hit, _ := s.firstHit(hulls, from, to)
	if hit >= 0 && !slices.ContainsFunc(s.metHulls, func(met metHull) bool { return met.index == hit }) {
		s.metHulls = append(s.metHulls, metHull{hit, to})
	}
	return hit < 0
}

func (s *search) hullsOf(index int32) []hull {
	if s.solids == nil {
		return nil
	}
	hulls, known := s.hulls[index]
	if !known {
		p := &s.mesh.polygons[index]
		first := len(s.allHulls)
		s.allHulls = s.hullsIn(p, p.rect, s.allHulls)
		hulls = s.allHulls[first:]
		s.hulls[index] = hulls
	}
	return hulls
}

// noteNearest keeps the place where a path would end if no target were reached.
func (s *search) noteNearest(from int32, hulls []hull) {
	n := &s.nodes[from]
	p := &s.mesh.polygons[n.polygon]
	to := n.at
	if p.kind != leg {
		to = p.clamp(flat(s.aim))
	} else if n.previous != none {
		return
	}
	if to.distance(flat(s.aim)) >= s.nearestDistance {
		return
	}
	if hit, share := s.firstHit(hulls, n.at, to); hit >= 0 {
		to = n.at.towards(to, max(share-solidClearance/(n.at.distance(to)+motion.Unit), 0))
	}
	if distance := to.at(s.estimate(p, to)).Distance(s.aim); distance < s.nearestDistance {
		s.nearest = s.newNode(from, to, n.polygon)
		s.nearestDistance = distance
	}
}
