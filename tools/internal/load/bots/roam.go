package bots

import (
	"math/rand/v2"

	"github.com/areamesh/areamesh/pkg/motion"
)

// roam picks a new heading every one to three seconds.
func roam(p place) (walk, error) {
	var heading, secondsLeft float64
	return func(at motion.Vec) motion.Input {
		secondsLeft -= p.tick
		if secondsLeft <= 0 {
			heading = p.anyHeading()
			secondsLeft = p.between(1, 3)
		}
		heading = p.turnBack(at, heading)
		return forward(heading)
	}, nil
}

// Roam gives the inputs of the pattern of that name, within a box, to a player that is not a bot of this package.
func Roam(within motion.Box, tickRate int, random *rand.Rand) func(at motion.Vec) motion.Input {
	// Any room suits this pattern.
	next, _ := roam(place{areas: []motion.Box{within}, tick: 1 / float64(tickRate), random: random})
	return next
}
