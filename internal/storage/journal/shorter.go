package journal

import (
	"errors"
	"time"

	"github.com/areamesh/areamesh/internal/storage/store"
)

var errShorter = errors.New("the journal is shorter than this host left it")

// maxStreakGap is several times the longest pause between a writer's attempts.
const maxStreakGap = 2 * time.Second

// ShorterStreak tells a journal that has lost acknowledged entries from a stale read of one, which
// looks the same but ends with the election that caused it. The zero value is ready to use.
type ShorterStreak struct {
	begun       bool
	first, last time.Duration
}

// Note takes each reason that Writer.Stalled hears, and reports whether entries are lost for certain.
func (s *ShorterStreak) Note(reason error, now time.Duration) bool {
	if !errors.Is(reason, errShorter) {
		s.begun = false
		return false
	}
	if !s.begun || now-s.last > maxStreakGap {
		s.begun = true
		s.first = now
	}
	s.last = now
	return now-s.first > store.DoubtPatience
}
