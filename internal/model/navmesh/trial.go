package navmesh

import (
	"math"
	"slices"

	"github.com/areamesh/areamesh/pkg/motion"
)

// This file makes links of the ways that the flood found, by trying them with the real step.

// walkLink makes a link along a way, in both directions if it can. The link has no points if the way cannot be walked.
func (l *linker) walkLink(way []motion.Vec) link {
	if points := l.pull(way, true); points != nil {
		return link{points, true}
	}
	return link{points: l.pull(way, false)}
}

// dropLink makes a link of a way to a ledge, and one from where a body lands.
func (l *linker) dropLink(before, after []motion.Vec) link {
	// A slow body falls sooner, and must end up in the same place.
	at, landing := before[len(before)-1], after[0]
	for flat(at) != flat(landing) {
		var how outcome
		at, how = l.walk(at, flat(landing), tinyStride)
		if how == stopped {
			return link{}
		}
	}
	if at != landing {
		return link{}
	}
	before, after = l.pull(before, false), l.pull(after, false)
	if before == nil || after == nil {
		return link{}
	}
	return link{points: slices.Concat(before, after)}
}

// pull returns those places of a way between which sure straight walks lead, or nil.
func (l *linker) pull(way []motion.Vec, twoWay bool) []motion.Vec {
	points := []motion.Vec{way[0]}
	for from := 0; from < len(way)-1; {
		to := from
		for length := 0.0; to < len(way)-1 && length < maxLeg; to++ {
			length += flat(way[to]).distance(flat(way[to+1]))
		}
		for to > from && (!l.isSure(way[from], way[to]) || twoWay && !l.isSure(way[to], way[from])) {
			to--
		}
		if to == from || len(points) == maxLinkPoints/2 {
			return nil
		}
		points = append(points, way[to])
		from = to
	}
	return points
}

// isSure reports whether a straight walk arrives at any speed: with any strides, and with no ledge just beside it.
func (l *linker) isSure(from, to motion.Vec) bool {
	if flat(from) == flat(to) || !l.walks(from, to) || !l.walksBy(from, to, tinyStride) {
		return false
	}
	way := flat(to).minus(flat(from))
	if way.x == 0 || way.z == 0 {
		// A walk along an axis is exactly straight, but its longest stride may start anywhere.
		return l.hasEvenRise(from, to)
	}
	side := point{-way.z, way.x}.times(sway / way.length()).snap()
	for _, aside := range [...]point{side, side.times(-1)} {
		start, how := l.stride(from, flat(from).plus(aside))
		if how == arrived {
			_, how = l.walk(start, flat(to).plus(aside), shortStride)
		}
		if how == dropped {
			return false
		}
	}
	return l.hasEvenRise(from, to)
}

// hasEvenRise reports that no long stride on a straight walk rises or sinks by more than a step.
func (l *linker) hasEvenRise(from, to motion.Vec) bool {
	if math.Abs(from.Y-to.Y) <= motion.StepHeight {
		return true
	}
	way := flat(to).minus(flat(from))
	step := way.times(shortStride / max(math.Abs(way.x), math.Abs(way.z)))
	for offset := 1.0; offset < longStride/shortStride; offset++ {
		start, how := l.walk(from, flat(from).plus(step.times(offset)).snap(), shortStride)
		if step.times(offset).length() < way.length() && (how != arrived || !l.walksBy(start, to, longStride)) {
			return false
		}
	}
	return true
}
