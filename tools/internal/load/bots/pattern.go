package bots

import (
	"cmp"
	"maps"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/areamesh/areamesh/pkg/motion"
)

// A pattern plans one bot's walk, or says why the room does not suit it. It is asked again when
// the map changes. Each has a file of its own.
type pattern func(place) (walk, error)

// A walk gives each tick's input from the bot's predicted position.
type walk func(at motion.Vec) motion.Input

var patterns = map[string]pattern{
	"border": border, "crowd": crowd, "fight": fight, playPattern: stroll, "roam": roam, socialPattern: stroll, "steer": steer,
}

// Patterns returns the names of the patterns, in order.
func Patterns() []string { return slices.Sorted(maps.Keys(patterns)) }

// place is what a pattern knows.
type place struct {
	// areas is never empty.
	areas []motion.Box
	// start is where this bot is. origin is one point of the room that all bots agree on.
	start, origin motion.Vec
	// tick is the seconds from one input to the next.
	tick   float64
	random *rand.Rand
}

func (p place) between(low, high float64) float64 { return low + (high-low)*p.random.Float64() }

func (p place) anyHeading() float64 { return p.between(-math.Pi, math.Pi) }

func (p place) contains(point motion.Vec) bool {
	return slices.ContainsFunc(p.areas, func(area motion.Box) bool { return area.Contains(point) })
}

// turnBack returns heading, or one that leads inwards if the room ends just ahead.
func (p place) turnBack(at motion.Vec, heading float64) float64 {
	const lookAhead = 1
	if p.contains(ahead(at, heading, lookAhead)) {
		return heading
	}
	nearest := slices.MinFunc(p.areas, func(a, b motion.Box) int {
		return cmp.Compare(a.Clamp(at).Distance(at), b.Clamp(at).Distance(at))
	})
	return headingTo(at, nearest.Min.Add(nearest.Max).Scale(0.5)) + p.between(-math.Pi/4, math.Pi/4)
}

func ahead(from motion.Vec, heading, distance float64) motion.Vec {
	sin, cos := math.Sincos(heading)
	return from.Add(motion.Vec{X: sin * distance, Z: cos * distance})
}

func headingTo(from, to motion.Vec) float64 { return math.Atan2(to.X-from.X, to.Z-from.Z) }

func forward(heading float64) motion.Input { return motion.Input{Forward: 1, Yaw: heading} }
