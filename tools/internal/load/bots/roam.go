package bots

import "github.com/areamesh/areamesh/pkg/motion"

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
