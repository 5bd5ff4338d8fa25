package main

import (
	"math"
	"math/rand/v2"

	"github.com/areamesh/areamesh/pkg/motion"
)

type dice struct{ *rand.Rand }

func pick[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

// between forbids a fused multiply-add by its conversion.
func (d dice) between(low, high float64) float64 { return low + float64((high-low)*d.Float64()) }

func (d dice) around(most float64) float64 { return d.between(-most, most) }

func (d dice) vec(x, y, z float64) motion.Vec {
	return motion.Vec{X: d.around(x), Y: d.around(y), Z: d.around(z)}
}

func (d dice) yaw() float64 {
	return motion.UnpackAngle(motion.PackAngle(pick(d, d.around(4), d.around(4), 0, math.Pi/2)))
}

func (d dice) place(s *scene) motion.Vec {
	return s.center.Add(motion.Vec{X: d.around(s.half), Y: pick(d, -1, 0, 0, 1.3, 2.2), Z: d.around(s.half)})
}

// block returns a kerb, a wall or a slab.
func (d dice) block(base motion.Vec, longest float64) motion.Block {
	size := motion.Vec{X: d.between(0.01, longest), Y: pick(d, 0.3, 0.5, 1, 4, 12), Z: d.between(0.01, longest)}
	return motion.Block{Base: base, Size: size, Yaw: d.yaw()}
}
