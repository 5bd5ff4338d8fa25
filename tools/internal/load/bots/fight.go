package bots

import "github.com/areamesh/areamesh/pkg/motion"

const (
	// A bot aims at the others for one shot's time in every few seconds, and otherwise over their
	// heads. If every shot hit, most of the crowd would be dead, and so cost nothing.
	levelEvery, levelFor = 4, 0.25
	overHeads            = 0.6
)

// fight is crowd with the trigger held.
func fight(p place) (walk, error) {
	walkInCrowd, err := crowd(p)
	seconds := levelEvery * p.random.Float64()
	return func(at motion.Vec) motion.Input {
		in := walkInCrowd(at)
		seconds += p.tick
		if seconds >= levelEvery {
			seconds = 0
		}
		in.Fire = true
		if seconds >= levelFor {
			in.Pitch = overHeads
		}
		return in
	}, err
}
