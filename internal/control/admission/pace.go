package admission

import (
	"sync"
	"time"

	"github.com/areamesh/areamesh/internal/model/headroom"
	"github.com/areamesh/areamesh/internal/protocol/loginqueue"
)

const (
	// placesPerSecond is the slowest that a queue is taken to move, when a client is told how long to wait.
	placesPerSecond = 50
	// A reading of the room says how fast the queue may move for one or two peakSpans.
	peakSpan = 3 * time.Second
	// longestDelay bounds the wait of a login whose turn has come.
	longestDelay = time.Second
)

// Pace times the logins of one copy of session. Any task may use it. Its times are uptimes.
type Pace struct {
	lock sync.Mutex
	// peak is the most room that was read since spanBeganAt, and earlierPeak that of the span before.
	peak, earlierPeak int
	spanBeganAt       time.Duration
	// nextAt is when the next login may begin.
	nextAt time.Duration
}

// Note takes a reading of the room.
func (p *Pace) Note(room int, now time.Duration) {
	p.lock.Lock()
	defer p.lock.Unlock()
	if age := now - p.spanBeganAt; age > peakSpan {
		p.earlierPeak = p.peak
		if age > 2*peakSpan {
			p.earlierPeak = 0
		}
		p.peak = 0
		p.spanBeganAt = now
	}
	p.peak = max(p.peak, room)
}

// Reach returns the last place that may be let in within a second.
func (p *Pace) Reach() int {
	p.lock.Lock()
	defer p.lock.Unlock()
	return max(p.peak, p.earlierPeak) * int(time.Second/headroom.MeasureEvery)
}

// Retry returns how long a place waits before it asks again, in whole seconds. It asks by the time that its
// turn can have come, since the room that is kept for it would otherwise stand empty.
func (p *Pace) Retry(place int) time.Duration {
	seconds := 1 + place/max(placesPerSecond, p.Reach())
	return min(time.Duration(seconds)*time.Second, loginqueue.LongestRetry)
}

// Delay returns how long a login whose turn has come should wait, so that a room is filled evenly until the next
// measure. A login costs as much as some seconds of play, and a burst of them would take snapshots from those who are in.
func (p *Pace) Delay(room int, now time.Duration) time.Duration {
	p.lock.Lock()
	defer p.lock.Unlock()
	delay := min(max(p.nextAt-now, 0), longestDelay)
	p.nextAt = now + delay + headroom.MeasureEvery/time.Duration(max(room, 1))
	return delay
}
