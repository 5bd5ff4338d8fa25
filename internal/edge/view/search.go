package view

import (
	"math"

	"github.com/areamesh/areamesh/internal/model/feed"
	"github.com/areamesh/areamesh/pkg/motion"
)

// distanceKey turns a squared distance into a number that sorts the same way.
func distanceKey(squared float64) uint32 { return math.Float32bits(float32(squared)) }

// keyBeyond is the least distanceKey of what is further than a distance.
func keyBeyond(distance float64) uint32 { return distanceKey(distance*distance) + 1 }

// distanceOf returns the distanceKey in the upper half of a key.
func distanceOf(key uint64) uint32 { return uint32(key >> 32) }

// search finds the nearest of the crowd who are not in a viewer's slots.
type search struct {
	viewer *Viewer
	wanted int
	// reach is the distanceKey from which on nobody is wanted. It shrinks once enough have been found.
	reach uint32
	found []uint64
}

// findStrangers returns the keys of the nearest who are within reach, visible and not in view, up to a count.
// A key has a distanceKey in its upper half, and the entity's number in its lower.
func (v *Viewer) findStrangers(wanted int, reach uint32) []uint64 {
	r := v.room
	s := search{viewer: v, wanted: wanted, reach: reach, found: r.found[:0]}
	for _, c := range v.cells {
		switch {
		case len(c.crowd) == 0 || c.gapTo(&v.center) >= s.reach:
		case len(c.crowd) <= leastForTree:
			s.scan(c.crowd)
		default:
			tree := r.treeOf(c)
			s.descend(tree, 0, tree.members)
		}
	}
	s.narrow()
	r.found = s.found
	return s.found
}

func (s *search) scan(members []number) {
	v := s.viewer
	places, mark := v.room.places, v.room.mark
	for _, n := range members {
		p := &places[n]
		distance := distanceKey(squaredDistance(&p.position, &v.center))
		// Most are too far or in view already. The processor can foresee that, but not which of the two.
		if p.mark == mark {
			distance = math.MaxUint32
		}
		if distance < s.reach {
			s.take(n, distance)
		}
	}
}

func (s *search) take(n number, distance uint32) {
	if !s.viewer.maySee(n) {
		return
	}
	s.found = append(s.found, uint64(distance)<<32|uint64(n))
	if len(s.found) == 2*s.wanted {
		s.narrow()
	}
}

// narrow keeps only as many as are wanted.
func (s *search) narrow() {
	if len(s.found) > s.wanted {
		selectSmallest(s.found, s.wanted)
		s.found = s.found[:s.wanted]
		s.reach = distanceOf(s.found[s.wanted-1])
	}
}

// descend searches a node of a tree, the nearer half first.
func (s *search) descend(t *crowdTree, node int, members []number) {
	if len(members) <= leafSize {
		s.scan(members)
		return
	}
	half := len(members) / 2
	nodes, parts := [2]int{2*node + 1, 2*node + 2}, [2][]number{members[:half], members[half:]}
	gaps := [2]uint32{gapTo(&t.boxes[nodes[0]], &s.viewer.center), gapTo(&t.boxes[nodes[1]], &s.viewer.center)}
	nearer := 0
	if gaps[1] < gaps[0] {
		nearer = 1
	}
	for _, i := range [2]int{nearer, 1 - nearer} {
		if gaps[i] < s.reach {
			s.descend(t, nodes[i], parts[i])
		}
	}
}

// gapTo returns the distanceKey of the point of a box that is nearest to another.
func gapTo(box *motion.Box, to *motion.Vec) uint32 {
	x, y, z := gap(box.Min.X, box.Max.X, to.X), gap(box.Min.Y, box.Max.Y, to.Y), gap(box.Min.Z, box.Max.Z, to.Z)
	return distanceKey(x*x + y*y + z*z)
}

func (c *watchedCell) gapTo(to *motion.Vec) uint32 {
	if c.cell == feed.Everywhere {
		return 0
	}
	west, south := float64(c.cell.X)*feed.CellSize, float64(c.cell.Z)*feed.CellSize
	x, z := gap(west, west+feed.CellSize, to.X), gap(south, south+feed.CellSize, to.Z)
	return distanceKey(x*x + z*z)
}

func gap(low, high, to float64) float64 {
	switch {
	case to < low:
		return low - to
	case to > high:
		return to - high
	}
	return 0
}
