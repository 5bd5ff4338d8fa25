package auth

import (
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// maxTracked bounds a limiter's memory. Beyond it, the key that has been quiet longest is forgotten.
const maxTracked = 1 << 16

// Limiter allows each key so many attempts a minute, all at once if it likes.
type Limiter struct {
	cost time.Duration
	lock sync.Mutex
	// repaid is when each key has its whole allowance again.
	repaid *simplelru.LRU[string, time.Time]
}

// NewLimiter returns a limiter, which with 0 allows everything.
func NewLimiter(perMinute int) *Limiter {
	if perMinute <= 0 {
		return &Limiter{}
	}
	repaid, _ := simplelru.NewLRU[string, time.Time](maxTracked, nil)
	return &Limiter{cost: time.Minute / time.Duration(perMinute), repaid: repaid}
}

// Take counts an attempt and returns 0, or refuses it at no cost and returns how long to wait.
func (l *Limiter) Take(key string, now time.Time) (wait time.Duration) {
	if l.cost == 0 {
		return 0
	}
	l.lock.Lock()
	defer l.lock.Unlock()
	repaid, _ := l.repaid.Get(key)
	debt := max(repaid.Sub(now), 0) + l.cost
	if debt > time.Minute {
		return debt - time.Minute
	}
	l.repaid.Add(key, now.Add(debt))
	return 0
}
