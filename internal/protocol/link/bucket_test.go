package link

import (
	"math/rand/v2"
	"testing"
	"time"

	"golang.org/x/time/rate"
)

func TestABucketAllowsWhatTheLibraryDoes(t *testing.T) {
	const perSecond, burst = 64, 100
	random := rand.New(rand.NewPCG(1, 1))
	bucket, limiter := NewBucket(burst), rate.NewLimiter(perSecond, burst)
	var now time.Duration
	allowed := map[bool]int{}
	for range 10_000 {
		// Whole tokens accrue, so that rounding decides nothing.
		now += time.Duration(random.IntN(20)) * time.Second / perSecond
		tokens := random.IntN(25)
		got := bucket.Allow(now, float64(tokens), perSecond, burst)
		if got != limiter.AllowN(time.Unix(0, int64(now)), tokens) {
			t.Fatalf("at %v, %d tokens were allowed: %t", now, tokens, got)
		}
		allowed[got]++
	}
	if allowed[true] == 0 || allowed[false] == 0 {
		t.Errorf("every answer was the same: %v", allowed)
	}
}

func BenchmarkBucket(b *testing.B) {
	b.Run("own", func(b *testing.B) {
		bucket := NewBucket(100)
		for now := time.Duration(0); b.Loop(); now += time.Millisecond {
			bucket.Allow(now, 1, 2000, 100)
		}
	})
	b.Run("library", func(b *testing.B) {
		limiter, start := rate.NewLimiter(2000, 100), time.Now()
		for now := time.Duration(0); b.Loop(); now += time.Millisecond {
			limiter.AllowN(start.Add(now), 1)
		}
	})
}
