// Package spatial finds things by position.
package spatial

import (
	"math"

	"github.com/areamesh/areamesh/pkg/motion"
)

// bucketSize is a bucket's side in metres.
const bucketSize = 16

type key struct{ x, z int32 }

func keyOf(p motion.Vec) key {
	return key{int32(math.Floor(p.X / bucketSize)), int32(math.Floor(p.Z / bucketSize))}
}

// Grid holds items in square buckets. The zero value is empty.
type Grid[T any] struct {
	buckets map[key]*bucket[T]
}

type bucket[T any] struct{ spots []*Spot[T] }

// Spot is an item's place in a grid. It must not be copied once it is placed.
type Spot[T any] struct {
	Item   T
	bucket *bucket[T]
	key    key
	index  int
}

// Place adds an item, or moves it.
func (g *Grid[T]) Place(s *Spot[T], at motion.Vec) {
	k := keyOf(at)
	if s.bucket != nil && s.key == k {
		return
	}
	g.Remove(s)
	b := g.buckets[k]
	if b == nil {
		if g.buckets == nil {
			g.buckets = map[key]*bucket[T]{}
		}
		b = &bucket[T]{}
		g.buckets[k] = b
	}
	s.bucket = b
	s.key = k
	s.index = len(b.spots)
	b.spots = append(b.spots, s)
}

// Remove takes an item out, if it is in.
func (g *Grid[T]) Remove(s *Spot[T]) {
	b := s.bucket
	if b == nil {
		return
	}
	last := len(b.spots) - 1
	b.spots[last].index = s.index
	b.spots[s.index] = b.spots[last]
	b.spots[last] = nil
	b.spots = b.spots[:last]
	s.bucket = nil
	if last == 0 {
		delete(g.buckets, s.key)
	}
}

// Visit calls visit, in no order, with every item above or below a box and some more around it.
func (g *Grid[T]) Visit(box motion.Box, visit func(T)) {
	low, high := keyOf(box.Min), keyOf(box.Max)
	each := func(b *bucket[T]) {
		for _, s := range b.spots {
			visit(s.Item)
		}
	}
	// The keys of a box that is not finite are arbitrary, and counting in integers could overflow.
	columns, rows := float64(high.x)-float64(low.x)+1, float64(high.z)-float64(low.z)+1
	if columns < 1 || rows < 1 {
		return
	}
	if columns*rows > float64(len(g.buckets)) || max(high.x, high.z) == math.MaxInt32 {
		for k, b := range g.buckets {
			if k.x >= low.x && k.x <= high.x && k.z >= low.z && k.z <= high.z {
				each(b)
			}
		}
		return
	}
	for x := low.x; x <= high.x; x++ {
		for z := low.z; z <= high.z; z++ {
			if b := g.buckets[key{x, z}]; b != nil {
				each(b)
			}
		}
	}
}
