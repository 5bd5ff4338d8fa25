package navmesh

import (
	"cmp"
	"math"
	"slices"

	"github.com/areamesh/areamesh/pkg/motion"
)

const (
	// solidMargin is how far a path stays from a solid, and solidClearance how far from it a path turns.
	solidMargin    = 1.0 / 256
	solidClearance = 1.0 / 32
	// touching is the margin of a solid that a path's end touches, which would otherwise be shut in by it.
	touching = -1.0 / 1024
)

// hull is where a solid keeps a body's centre from being, as seen from above. It is the solid's
// rectangle widened by the body's square: an octagon, with two sides across each of four axes.
type hull struct {
	block  motion.Block
	centre point
	axes   [4]point
	// reach is how far the sides across each axis are from the centre.
	reach  [4]float64
	margin float64
	bounds rect
}

func newHull(b motion.Block) hull {
	sin, cos := motion.SinCos(b.Yaw)
	h := hull{block: b, centre: flat(b.Base), margin: solidMargin}
	h.axes = [4]point{{1, 0}, {0, 1}, {cos, -sin}, {sin, cos}}
	for i, axis := range h.axes {
		solid := float64(b.Size.X/2*math.Abs(axis.dot(h.axes[2]))) + float64(b.Size.Z/2*math.Abs(axis.dot(h.axes[3])))
		h.reach[i] = solid + float64(motion.CharacterRadius*(math.Abs(axis.x)+math.Abs(axis.z)))
	}
	extent := point{h.reach[0], h.reach[1]}
	h.bounds = rect{h.centre.minus(extent), h.centre.plus(extent)}.grow(solidClearance)
	return h
}

// cut returns the shares of a line at which it enters and leaves the hull, widened by a margin.
func (h *hull) cut(from, to point, margin float64) (enter, exit float64, met bool) {
	start, way := from.minus(h.centre), to.minus(from)
	enter, exit = 0, 1
	for i, axis := range h.axes {
		at, change, reach := start.dot(axis), way.dot(axis), h.reach[i]+margin
		if change == 0 {
			if math.Abs(at) >= reach {
				return 0, 0, false
			}
			continue
		}
		s, t := (-reach-at)/change, (reach-at)/change
		enter = max(enter, min(s, t))
		exit = min(exit, max(s, t))
		if enter >= exit {
			return 0, 0, false
		}
	}
	return enter, exit, true
}

func (h *hull) covers(p point, margin float64) bool {
	_, _, met := h.cut(p, p, margin)
	return met
}

// hullsIn appends the hulls of the solids that are in a body's way in a part of a polygon, in order of id.
func (s *search) hullsIn(p *polygon, part rect, into []hull) []hull {
	if s.solids == nil || p.kind == rough {
		return into
	}
	s.work += 2
	for _, b := range s.solids.Under(part.grow(motion.CharacterRadius + solidClearance).column()) {
		h := newHull(b)
		if !h.bounds.touches(part) {
			continue
		}
		s.work += 2
		low, high := s.floorRange(p, h.bounds.within(part))
		top := b.Base.Y + b.Size.Y
		if top <= low+resolution || b.Base.Y >= high+motion.CharacterHeight+resolution {
			continue
		}
		mayPass := top <= high+motion.StepHeight || b.Base.Y >= low+motion.CharacterHeight
		if mayPass && s.leavesOut(&h) {
			continue
		}
		if h.covers(flat(s.from), solidMargin) || h.covers(flat(s.goal), solidMargin) {
			h.margin = touching
		}
		into = append(into, h)
	}
	return into
}

// floorRange returns the least and the greatest height of the floor in a part of a polygon.
func (s *search) floorRange(p *polygon, part rect) (low, high float64) {
	if p.kind == leg {
		return min(p.heights[0], p.heights[1]) - p.slack, max(p.heights[0], p.heights[1]) + p.slack
	}
	low, high = math.Inf(1), math.Inf(-1)
	for _, corner := range part.corners() {
		height := s.estimate(p, corner)
		low = min(low, height-p.slack)
		high = max(high, height+p.slack)
	}
	return low, high
}

// firstHit returns the index of the hull that a line enters first, or −1, and the share of the line before it.
func (s *search) firstHit(hulls []hull, from, to point) (index int, share float64) {
	index, share = -1, 1
	line := spanning(from, to)
	s.work += len(hulls) / 8
	for i := range hulls {
		if h := &hulls[i]; h.bounds.touches(line) {
			if enter, _, met := h.cut(from, to, h.margin); met && enter < share {
				index, share = i, enter
			}
		}
	}
	return index, share
}

// isClear reports whether no solid is in the way of a line within a polygon.
func (s *search) isClear(p *polygon, from, to point) bool {
	s.fewHulls = s.hullsIn(p, spanning(from, to), s.fewHulls[:0])
	hit, _ := s.firstHit(s.fewHulls, from, to)
	return hit < 0
}

// freeParts returns the parts of an edge that no hull covers. They last until the next call.
func (s *search) freeParts(hulls []hull, gate rect) []rect {
	covered := s.covered[:0]
	s.work += len(hulls) / 8
	for i := range hulls {
		if h := &hulls[i]; h.bounds.touches(gate) {
			if enter, exit, met := h.cut(gate.min, gate.max, solidClearance/2); met {
				covered = append(covered, [2]float64{enter, exit})
			}
		}
	}
	slices.SortFunc(covered, func(a, b [2]float64) int { return cmp.Compare(a[0], b[0]) })
	s.covered = append(covered, [2]float64{1, 1})
	s.parts = s.parts[:0]
	free := 0.0
	for _, span := range s.covered {
		if span[0] > free {
			s.parts = append(s.parts, rect{gate.min.towards(gate.max, free), gate.min.towards(gate.max, span[0])})
		}
		free = max(free, span[1])
	}
	return s.parts
}
