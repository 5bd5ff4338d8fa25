package bots

import (
	"math"

	"github.com/areamesh/areamesh/pkg/motion"
)

// Turn rates, in radians a second.
const (
	maxTurnRate = math.Pi
	// minTurnRate is enough for each tick's turn to survive the rounding of angles.
	minTurnRate = math.Pi / 90
)

// steer turns on every input, as with a mouse, at a rate that wanders.
func steer(p place) (walk, error) {
	heading, rate := p.anyHeading(), p.between(-maxTurnRate, maxTurnRate)
	return func(at motion.Vec) motion.Input {
		// The square root makes the wandering the same at any tick rate.
		rate += p.random.NormFloat64() * maxTurnRate * math.Sqrt(p.tick)
		rate = math.Copysign(min(max(math.Abs(rate), minTurnRate), maxTurnRate), rate)
		heading = p.turnBack(at, math.Remainder(heading+rate*p.tick, 2*math.Pi))
		return forward(heading)
	}, nil
}
