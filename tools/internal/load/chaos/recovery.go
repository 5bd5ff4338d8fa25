package chaos

import (
	"slices"
	"sync"
	"time"
)

// inFlight is how long after a kill a snapshot may still be the dead host's work.
const inFlight = 500 * time.Millisecond

// Recovery is the time from a host's kill until each of its bots has an input acknowledged again.
type Recovery struct {
	P50     int64 `json:"p50"`
	Max     int64 `json:"max"`
	Samples int   `json:"samples"`
}

type position struct {
	area string
	at   time.Time
}

// recoveryTimer times recoveries. Its methods are safe for concurrent use.
type recoveryTimer struct {
	lock    sync.Mutex
	last    map[int]position
	waiting map[int]position
	samples []time.Duration
}

func newRecoveryTimer() *recoveryTimer {
	return &recoveryTimer{last: map[int]position{}, waiting: map[int]position{}}
}

// begin starts the clock for the bots that are playing in the given areas.
func (s *recoveryTimer) begin(now time.Time, areas []string) {
	s.lock.Lock()
	defer s.lock.Unlock()
	for bot, seen := range s.last {
		if slices.Contains(areas, seen.area) && now.Sub(seen.at) < inFlight {
			s.waiting[bot] = position{seen.area, now}
		}
	}
}

func (s *recoveryTimer) moved(now time.Time, bot int, area string) {
	s.lock.Lock()
	defer s.lock.Unlock()
	s.last[bot] = position{area, now}
	switch since, waits := s.waiting[bot]; {
	case !waits:
	case now.Sub(since.at) > inFlight:
		s.samples = append(s.samples, now.Sub(since.at))
		delete(s.waiting, bot)
	case area != since.area:
		// It had left just in time.
		delete(s.waiting, bot)
	}
}

// movedSince counts the bots that have played since then.
func (s *recoveryTimer) movedSince(then time.Time) (bots int) {
	s.lock.Lock()
	defer s.lock.Unlock()
	for _, seen := range s.last {
		if seen.at.After(then) {
			bots++
		}
	}
	return bots
}

func (s *recoveryTimer) result() Recovery {
	s.lock.Lock()
	defer s.lock.Unlock()
	n := len(s.samples)
	if n == 0 {
		return Recovery{}
	}
	slices.Sort(s.samples)
	return Recovery{s.samples[n/2].Milliseconds(), s.samples[n-1].Milliseconds(), n}
}
