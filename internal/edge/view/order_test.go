package view

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestAscendingAgreesWithSort(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		keys := make([]uint64, random.IntN(400))
		for i := range keys {
			keys[i] = rank(float32(random.IntN(1+len(keys)/(1+i%3))), i)
		}
		want := slices.Sorted(slices.Values(keys))[:random.IntN(len(keys)+1)]
		var got []uint64
		for key := range ascending(keys) {
			if len(got) == len(want) {
				break
			}
			got = append(got, key)
		}
		if !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	}
}

func TestSelectSmallestAgreesWithSort(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		keys := make([]uint64, 1+random.IntN(400))
		for i := range keys {
			keys[i] = rank(float32(random.IntN(1+len(keys)/(1+i%3))), i)
		}
		want, count := slices.Sorted(slices.Values(keys)), 1+random.IntN(len(keys))
		selectSmallest(keys, count)
		last := keys[count-1]
		slices.Sort(keys[:count])
		slices.Sort(keys[count:])
		if last != want[count-1] || !slices.Equal(keys, want) {
			t.Fatalf("the first %d of %v are not the smallest, or end on %d", count, keys, last)
		}
	}
}
