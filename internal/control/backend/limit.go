package backend

import (
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/areamesh/areamesh/internal/model/refusal"
)

// limit bounds one kind of request: how many begin in a second, and how many are under way.
// Commands and reads have one each, so that neither can starve the other.
type limit struct {
	what     string
	rate     *rate.Limiter
	most     int64
	underWay atomic.Int64
}

func newLimit(what string, perSecond int, atOnce int64) *limit {
	return &limit{what: what, rate: rate.NewLimiter(rate.Limit(perSecond), perSecond), most: atOnce}
}

// enter admits a request, which must then call leave, or refuses it at once.
func (l *limit) enter(now time.Time) error {
	if !l.rate.AllowN(now, 1) {
		return refusal.New(refusal.RateLimited, "one session service takes at most %d %s a second", l.rate.Burst(), l.what)
	}
	underWay := l.underWay.Add(1)
	if underWay > l.most {
		l.leave()
		return refusal.New(refusal.Busy, "one session service works on at most %d %s at once", l.most, l.what)
	}
	return nil
}

func (l *limit) leave() { l.underWay.Add(-1) }
