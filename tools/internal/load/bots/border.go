package bots

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"github.com/areamesh/areamesh/internal/sim/area"
	"github.com/areamesh/areamesh/pkg/motion"
)

const (
	// borderDepth is how far past the border a bot turns round.
	borderDepth = area.Margin + 2
	// borderSpread is how far along the border, either way, bots spread from where they meet it.
	borderSpread = 100
	// borderPatience is the seconds past the border after which a bot that is held turns round.
	borderPatience = 3
)

// edge is the stretch that two areas share, at the bot's height.
type edge struct {
	start motion.Vec
	// along and across are unit vectors.
	along, across motion.Vec
	length        float64
}

// offset returns how far along the edge its nearest point to at is.
func (e edge) offset(at motion.Vec) float64 {
	return min(max(at.Sub(e.start).Dot(e.along), 0), e.length)
}

func (e edge) point(offset float64) motion.Vec { return e.start.Add(e.along.Scale(offset)) }

func (e edge) distance(at motion.Vec) float64 { return at.Distance(e.point(e.offset(at))) }

func edges(areas []motion.Box, y float64) (all []edge) {
	x, z := motion.Vec{X: 1}, motion.Vec{Z: 1}
	for _, a := range areas {
		for _, b := range areas {
			low := motion.Vec{X: max(a.Min.X, b.Min.X), Y: y, Z: max(a.Min.Z, b.Min.Z)}
			width, depth := min(a.Max.X, b.Max.X)-low.X, min(a.Max.Z, b.Max.Z)-low.Z
			switch {
			case y < max(a.Min.Y, b.Min.Y) || y >= min(a.Max.Y, b.Max.Y):
			case a.Max.X == b.Min.X && depth > 0:
				all = append(all, edge{start: low, along: z, across: x, length: depth})
			case a.Max.Z == b.Min.Z && width > 0:
				all = append(all, edge{start: low, along: x, across: z, length: width})
			}
		}
	}
	return all
}

func nearestEdge(all []edge, at motion.Vec) edge {
	return slices.MinFunc(all, func(a, b edge) int { return cmp.Compare(a.distance(at), b.distance(at)) })
}

// border crosses the nearest border back and forth, drifting along it to a lane of its own.
func border(p place) (walk, error) {
	if len(p.areas) == 1 {
		return nil, errors.New("the border pattern needs two areas that touch, and this room has one area")
	}
	all := edges(p.areas, p.start.Y)
	if len(all) == 0 {
		return nil, errors.New("the border pattern needs two areas that touch, and none in this room do at the bots' height")
	}
	e := nearestEdge(all, p.start)
	met := e.offset(p.start)
	lane := p.between(max(0, met-borderSpread), min(e.length, met+borderSpread))
	// Bots with further to go drift faster, so that they spread evenly from the start.
	drift := max(math.Abs(lane-met)/borderSpread, 0.1)
	side := -math.Copysign(1, p.start.Sub(e.start).Dot(e.across))
	secondsPast := 0.0
	return func(at motion.Vec) motion.Input {
		if e.distance(at) > 2*borderDepth {
			return forward(headingTo(at, e.point(e.offset(at))))
		}
		depth := side * at.Sub(e.start).Dot(e.across)
		if depth > 0 {
			secondsPast += p.tick
		}
		if depth >= borderDepth || secondsPast > borderPatience {
			side = -side
			secondsPast = 0
		}
		sideways := min(max(lane-e.offset(at), -drift), drift)
		return forward(headingTo(motion.Vec{}, e.across.Scale(side).Add(e.along.Scale(sideways))))
	}, nil
}
