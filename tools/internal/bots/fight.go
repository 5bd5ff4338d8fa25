package bots

import "github.com/areamesh/areamesh/pkg/motion"

func init() { patterns["fight"] = fight }

// fight is crowd with the trigger held.
func fight(p place) (walk, error) {
	mill, err := crowd(p)
	return func(at motion.Vec) motion.Input {
		in := mill(at)
		in.Fire = true
		return in
	}, err
}
