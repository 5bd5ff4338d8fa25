package view

import (
	"math"
	"math/bits"
	"slices"
)

// fewKeys are sorted outright.
const fewKeys = 8

// rank packs a score and an index so that sorting puts high scores first, and equals in order.
func rank(score float32, index int) uint64 {
	return uint64(^math.Float32bits(score))<<32 | uint64(index)
}

// ascending yields distinct keys in order, and sorts no further than it is asked to: in a crowd
// a snapshot has room for a tenth of them.
func ascending(keys []uint64) func(yield func(uint64) bool) {
	return func(yield func(uint64) bool) { visitAscending(keys, 2*bits.Len(uint(len(keys))), yield) }
}

func visitAscending(keys []uint64, depth int, yield func(uint64) bool) bool {
	if len(keys) <= fewKeys || depth == 0 {
		slices.Sort(keys)
		return !slices.ContainsFunc(keys, func(key uint64) bool { return !yield(key) })
	}
	below := partition(keys)
	return visitAscending(keys[:below], depth-1, yield) && visitAscending(keys[below:], depth-1, yield)
}

// selectSmallest moves that many of the smallest of distinct keys to the front, with the greatest of them last.
// It does nothing if there are fewer.
func selectSmallest(keys []uint64, count int) {
	if count > len(keys) {
		return
	}
	for depth := 2 * bits.Len(uint(len(keys))); len(keys) > fewKeys && depth > 0; depth-- {
		if below := partition(keys); count <= below {
			keys = keys[:below]
		} else {
			keys = keys[below:]
			count -= below
		}
	}
	slices.Sort(keys)
}

// partition moves the keys that are below a middling one to the front, and counts them.
func partition(keys []uint64) int {
	a, b, c := keys[0], keys[len(keys)/2], keys[len(keys)-1]
	pivot, below := max(min(a, b), min(max(a, b), c)), uint64(0)
	// No branch depends on a key, since half would be mispredicted.
	for i, key := range keys {
		keys[i], keys[below] = keys[below], key
		_, less := bits.Sub64(key, pivot, 0)
		below += less
	}
	return int(below)
}
