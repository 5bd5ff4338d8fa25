package view

import (
	"math"
	"slices"

	"github.com/areamesh/areamesh/pkg/motion"
)

const (
	// leastForTree is the largest crowd of one cell that is searched from end to end.
	leastForTree = 256
	leafSize     = 32
)

// crowdTree is a k-d tree of a cell's crowd. Node 0 has all the members. A node i with more than leafSize
// gives the first half of them to node 2i+1, and the rest to node 2i+2.
type crowdTree struct {
	members []number
	// boxes holds each node's bounds.
	boxes []motion.Box
	// builtAt is the room's count of shifts.
	builtAt uint64
	// keys is working memory. Each has a coordinate in its upper half, and a member in its lower.
	keys []uint64
}

// treeOf returns a cell's tree, which the first viewer to need it after a change builds for all.
func (r *Room) treeOf(c *watchedCell) *crowdTree {
	if c.tree == nil {
		c.tree = &crowdTree{}
	}
	t := c.tree
	if t.builtAt == r.shifts {
		return t
	}
	t.builtAt = r.shifts
	t.keys = t.keys[:0]
	for _, n := range c.crowd {
		t.keys = append(t.keys, uint64(n))
	}
	t.build(r.places, 0, t.keys)
	t.members = t.members[:0]
	for _, key := range t.keys {
		t.members = append(t.members, number(key))
	}
	return t
}

func (t *crowdTree) build(places []place, node int, keys []uint64) {
	first := places[number(keys[0])].position
	box := motion.Box{Min: first, Max: first}
	for _, key := range keys[1:] {
		at := &places[number(key)].position
		widen(&box.Min.X, &box.Max.X, at.X)
		widen(&box.Min.Y, &box.Max.Y, at.Y)
		widen(&box.Min.Z, &box.Max.Z, at.Z)
	}
	if node >= len(t.boxes) {
		t.boxes = slices.Grow(t.boxes, node+1-len(t.boxes))[:node+1]
	}
	t.boxes[node] = box
	if len(keys) <= leafSize {
		return
	}
	axis := longestAxis(box.Max.Sub(box.Min))
	for i, key := range keys {
		along := places[number(key)].position.Sub(box.Min).Dot(axis)
		keys[i] = uint64(math.Float32bits(float32(along)))<<32 | uint64(number(key))
	}
	half := len(keys) / 2
	selectSmallest(keys, half)
	t.build(places, 2*node+1, keys[:half])
	t.build(places, 2*node+2, keys[half:])
}

func widen(low, high *float64, to float64) {
	if to < *low {
		*low = to
	}
	if to > *high {
		*high = to
	}
}

func longestAxis(size motion.Vec) motion.Vec {
	switch {
	case size.X >= size.Y && size.X >= size.Z:
		return motion.Vec{X: 1}
	case size.Z >= size.Y:
		return motion.Vec{Z: 1}
	}
	return motion.Vec{Y: 1}
}
