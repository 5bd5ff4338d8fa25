package admission

import (
	"slices"
	"time"
)

const (
	progressSpan = 20 * time.Second
	// wholeSpans are compared for an estimate. Each needs leastPerSpan logins, and none may have
	// more than unevenness times those of another.
	wholeSpans   = 3
	leastPerSpan = 3
	unevenness   = 3
)

// progress counts the logins that have left the queue for the world, in spans of time that follow each other.
type progress struct {
	// counts has the span under way first.
	counts [1 + wholeSpans]int
	span   int64
}

func (p *progress) advance(now time.Duration) {
	span := int64(now / progressSpan)
	passed := int(min(span-p.span, int64(len(p.counts))))
	p.span = span
	copy(p.counts[passed:], p.counts[:])
	clear(p.counts[:passed])
}

func (p *progress) note(now time.Duration) {
	p.advance(now)
	p.counts[0]++
}

// estimate returns the wait of a place at the pace of the last minute. It returns 0 unless that pace was steady,
// since a burst or a standstill says nothing of what is to come.
func (p *progress) estimate(place int, now time.Duration) time.Duration {
	p.advance(now)
	whole := p.counts[1:]
	least := slices.Min(whole)
	if least < leastPerSpan || slices.Max(whole) > unevenness*least {
		return 0
	}
	sum := 0
	for _, count := range whole {
		sum += count
	}
	return time.Duration(place) * wholeSpans * progressSpan / time.Duration(sum)
}
