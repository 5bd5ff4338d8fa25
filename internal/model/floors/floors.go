// Package floors tells which places of a level belong together, by a few looks and without a search.
// Its answers are good guesses, for choosing among places. Only a path proves that one can be reached.
package floors

import (
	"math"

	"github.com/areamesh/areamesh/pkg/motion"
)

const (
	// lookSpacing is the distance between two looks along a line. A storey is higher than any slope rises in it.
	lookSpacing = 1.5
	// maxLooks bounds the looks along a line. Those of a longer one are further apart.
	maxLooks = 16
	// eyeHeight keeps a ray clear of the floor that it starts from.
	eyeHeight = 1
)

// Follow goes in a straight line from a place towards another, whose height does not matter. It keeps to the floor that it
// starts on, over slopes and through walls. It returns the last place where a character can stand on that floor, and whether that is the end.
func Follow(g *motion.Geometry, from, to motion.Vec) (last motion.Vec, reached bool) {
	last = from
	last.Y = g.Ground(from)
	if end, found := nearest(g, to, last.Y, motion.StepHeight); found {
		return end, true
	}
	way := motion.Vec{X: to.X - from.X, Z: to.Z - from.Z}
	looks := min(math.Ceil(way.Length()/lookSpacing), maxLooks)
	rise := motion.StepHeight + float64(motion.MaxSlope*way.Length()/looks)
	for i := 1.0; i <= looks; i++ {
		next, found := nearest(g, from.Add(way.Scale(i/looks)), last.Y, rise)
		if found {
			last = next
		}
		reached = found
	}
	return last, reached
}

// nearest returns the place above or below a point where a character can stand, nearest to a height and at most so far from it.
func nearest(g *motion.Geometry, p motion.Vec, height, within float64) (place motion.Vec, found bool) {
	var buffer [8]motion.Floor
	place = p.Snap()
	for _, floor := range g.Floors(place.X, place.Z, buffer[:0]) {
		if apart := math.Abs(floor.Y - height); apart <= within && !floor.Steep {
			place.Y = floor.Y
			within = apart
			found = true
		}
	}
	return place, found
}

// IsCovered reports whether there is anything over the head of a character who stands at a place.
func IsCovered(g *motion.Geometry, p motion.Vec) bool {
	_, covered := g.Raycast(p.Add(motion.Vec{Y: eyeHeight}), motion.Vec{X: p.X, Y: g.Bounds.Max.Y, Z: p.Z})
	return covered
}
