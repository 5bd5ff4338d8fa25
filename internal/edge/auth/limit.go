package auth

import (
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"golang.org/x/time/rate"
)

// maxTracked bounds a limiter's memory. Beyond it, the key that has been quiet longest is forgotten.
const maxTracked = 1 << 16

// Limiter allows each key so many attempts a minute, all at once if it likes.
type Limiter struct {
	perMinute int
	lock      sync.Mutex
	buckets   *simplelru.LRU[string, *rate.Limiter]
}

// NewLimiter returns a limiter, which with 0 allows everything.
func NewLimiter(perMinute int) *Limiter {
	buckets, _ := simplelru.NewLRU[string, *rate.Limiter](maxTracked, nil) // fails only for a size of 0
	return &Limiter{perMinute: perMinute, buckets: buckets}
}

// Take counts an attempt and returns 0, or refuses it at no cost and returns how long to wait.
func (l *Limiter) Take(key string, now time.Time) (wait time.Duration) {
	if l.perMinute <= 0 {
		return 0
	}
	interval := time.Minute / time.Duration(l.perMinute)
	l.lock.Lock()
	defer l.lock.Unlock()
	bucket, known := l.buckets.Get(key)
	if !known {
		bucket = rate.NewLimiter(rate.Every(interval), l.perMinute)
		l.buckets.Add(key, bucket)
	}
	if bucket.AllowN(now, 1) {
		return 0
	}
	// Rounding keeps a float's error from adding a second to a wait that is shown in whole seconds.
	wait = time.Duration((1 - bucket.TokensAt(now)) * float64(interval)).Round(time.Microsecond)
	return max(wait, time.Microsecond)
}

// Charge counts more for an attempt that Take has allowed, even past the limit, so that later ones wait. It counts at most a minute's worth.
func (l *Limiter) Charge(key string, attempts int, now time.Time) {
	l.lock.Lock()
	defer l.lock.Unlock()
	if bucket, known := l.buckets.Peek(key); known {
		bucket.ReserveN(now, min(attempts, l.perMinute))
	}
}
