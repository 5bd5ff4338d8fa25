package wire

import "github.com/areamesh/areamesh/pkg/motion"

// Block returns the box of a solid entity that has this track. Servers and clients both collide with this one,
// and not with a box at the entity's exact position, which clients are not sent.
func (t *Track) Block(size motion.Vec) motion.Block {
	metres := func(axis int) float64 { return float64(t.Position[axis]) / 100 }
	return motion.Block{
		Base: motion.Vec{X: metres(0), Y: metres(1), Z: metres(2)},
		Size: size,
		Yaw:  motion.UnpackAngle(t.Angles[0] << 6),
	}
}

// BlockOf returns the box that clients will make of a solid entity's motion.
func BlockOf(state *motion.State, size motion.Vec) motion.Block {
	track := NewTrack(0, state.Position, motion.Vec{}, state.Pose())
	return track.Block(size)
}
