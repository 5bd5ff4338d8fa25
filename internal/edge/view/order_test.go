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
