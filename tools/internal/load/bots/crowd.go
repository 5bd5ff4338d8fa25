package bots

import (
	"math"

	"github.com/areamesh/areamesh/pkg/motion"
)

const crowdRadius = 50

// crowd walks from one spot to the next, all near the point where the first bot appeared.
func crowd(p place) (walk, error) {
	var goal motion.Vec
	var secondsLeft float64
	return func(at motion.Vec) motion.Input {
		// Going by time also frees a bot whose way is blocked.
		secondsLeft -= p.tick
		if secondsLeft <= 0 {
			goal = ahead(p.origin, p.anyHeading(), crowdRadius*math.Sqrt(p.random.Float64()))
			if !p.contains(goal) {
				goal = p.origin
			}
			secondsLeft = at.Distance(goal)/motion.WalkSpeed - p.tick
		}
		return forward(headingTo(at, goal))
	}, nil
}
