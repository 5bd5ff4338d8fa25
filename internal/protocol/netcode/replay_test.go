package netcode

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestReplayWindowAgreesWithASet(t *testing.T) {
	const span = 5000
	for _, base := range []uint64{0, 1<<63 - span/2, math.MaxUint64 - span} {
		random := rand.New(rand.NewPCG(1, base))
		var window replayWindow
		arrived, newest := map[int]bool{}, 0
		for range 20000 {
			offset := newest + 4 - random.IntN(300)
			if random.IntN(400) == 0 {
				offset = newest + random.IntN(600)
			}
			offset = min(max(offset, 0), span)
			sequence, want := base+uint64(offset), arrived[offset] || newest-offset >= replayWindowSize
			if window.seen(sequence) != want {
				t.Fatalf("seen(%d) is %v with newest %d", sequence, !want, window.newest)
			}
			if !want {
				window.mark(sequence)
				arrived[offset] = true
				newest = max(newest, offset)
			}
		}
		if newest != span {
			t.Fatalf("the walk ended at %d, short of the top", newest)
		}
	}
}
