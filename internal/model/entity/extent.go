package entity

import "github.com/areamesh/areamesh/pkg/motion"

// leastSize stands in for the size of a type that has none, in metres.
const leastSize = 0.5

// Extent returns the space that the entity takes up: the volume that it has claimed, or else a box of its type's size.
func (e *Entity) Extent(size motion.Vec) motion.Box {
	if e.Volume != nil {
		return *e.Volume
	}
	if size == (motion.Vec{}) {
		size = motion.Vec{X: leastSize, Y: leastSize, Z: leastSize}
	}
	return motion.Standing(e.Motion.Position, size)
}
