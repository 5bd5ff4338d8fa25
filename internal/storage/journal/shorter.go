package journal

import (
	"errors"
	"time"

	"github.com/areamesh/areamesh/internal/storage/store"
)

var errShorter = errors.New("the journal is shorter than this host left it")

// maxStreakGap is several times the longest pause between a writer's attempts.
const maxStreakGap = 2 * time.Second

// ShorterStreak tells whether a journal that seems shorter than its writer left it has really lost entries.
// During an election NATS may answer with an old state, so the finding counts only once it has been
// made without a break for longer than an election takes. The zero value is ready to use.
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
	return now-s.first > store.ElectionPatience
}
