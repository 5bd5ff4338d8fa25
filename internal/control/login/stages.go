package login

import (
	"maps"
	"slices"
	"sync"

	"github.com/areamesh/areamesh/internal/model/pb"
)

// stages sorts the sessions as they change, so that periodic work need not look at the many that are playing.
type stages struct {
	lock sync.Mutex
	// playing and others hold the sessions' keys.
	playing, others map[string]bool
}

func newStages() *stages { return &stages{playing: map[string]bool{}, others: map[string]bool{}} }

// note takes a session, or nil if it has ended.
func (s *stages) note(key string, session *pb.Session) {
	s.lock.Lock()
	defer s.lock.Unlock()
	delete(s.playing, key)
	delete(s.others, key)
	if session != nil && session.Stage == pb.Session_PLAYING {
		s.playing[key] = true
	} else if session != nil {
		s.others[key] = true
	}
}

func (s *stages) countPlaying() int {
	s.lock.Lock()
	defer s.lock.Unlock()
	return len(s.playing)
}

// notPlaying returns keys, in order.
func (s *stages) notPlaying() []string {
	s.lock.Lock()
	defer s.lock.Unlock()
	return slices.Sorted(maps.Keys(s.others))
}
