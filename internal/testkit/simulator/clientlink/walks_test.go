package clientlink

import (
	"math"

	"github.com/areamesh/areamesh/pkg/motion"
)

// walk gives a player's input for one tick.
type walk func(at motion.Vec) motion.Input

func stand(motion.Vec) motion.Input { return motion.Input{} }

func east(motion.Vec) motion.Input { return motion.Input{Forward: 1, Yaw: math.Pi / 2} }

// roam picks a new heading every 1 to 3 s, and stays within reach of the centre on each axis.
func (s *sim) roam(reach float64) walk {
	var heading float64
	var left int
	return func(at motion.Vec) motion.Input {
		left--
		if left <= 0 {
			heading = 2 * math.Pi * s.random.Float64()
			left = tickRate + s.random.IntN(2*tickRate)
		}
		heading = s.turnBack(at, heading, reach)
		return motion.Input{Forward: 1, Yaw: heading}
	}
}

// steer turns on every input, at a rate that wanders within half a turn a second.
func (s *sim) steer(reach float64) walk {
	heading, rate := 2*math.Pi*s.random.Float64(), math.Pi*(2*s.random.Float64()-1)
	return func(at motion.Vec) motion.Input {
		rate += s.random.NormFloat64() * math.Pi / math.Sqrt(tickRate)
		rate = math.Copysign(min(max(math.Abs(rate), math.Pi/90), math.Pi), rate)
		heading = s.turnBack(at, heading+rate/tickRate, reach)
		return motion.Input{Forward: 1, Yaw: heading}
	}
}

func (s *sim) turnBack(at motion.Vec, heading, reach float64) float64 {
	sin, cos := math.Sincos(heading)
	at = at.Sub(s.centre)
	if (math.Abs(at.X+sin) < reach || at.X*sin < 0) && (math.Abs(at.Z+cos) < reach || at.Z*cos < 0) {
		return heading
	}
	return math.Atan2(-at.X, -at.Z) + math.Pi/2*(s.random.Float64()-0.5)
}
