package admission

import (
	"sync"
	"time"

	"github.com/areamesh/areamesh/internal/protocol/loginqueue"
)

const (
	// The wait before a client asks again grows by a second for each placesPerSecond places, or more slowly while the queue moves fast.
	placesPerSecond = 50
	// peakLife is how long a reading of the room says how fast the queue may move.
	peakLife = 5 * time.Second
)

// Pace remembers the most room that a world has had of late. Any task may use it.
type Pace struct {
	lock   sync.Mutex
	peak   int
	peakAt time.Duration
}

// Note takes a reading of the room.
func (p *Pace) Note(room int, now time.Duration) {
	p.lock.Lock()
	defer p.lock.Unlock()
	if room >= p.peak || now-p.peakAt > peakLife {
		p.peak = room
		p.peakAt = now
	}
}

// Reach returns the last place that may be let in within a second or so.
func (p *Pace) Reach() int {
	p.lock.Lock()
	defer p.lock.Unlock()
	return 2 * p.peak
}

// Retry returns how long a place waits before it asks again, in whole seconds. It asks before its turn
// can have come, since the room that is kept for it would otherwise stand empty.
func (p *Pace) Retry(place int) time.Duration {
	seconds := 1 + place/max(placesPerSecond, p.Reach())
	return min(time.Duration(seconds)*time.Second, loginqueue.LongestRetry)
}
