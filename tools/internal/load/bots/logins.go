package bots

import (
	"sync"

	"github.com/areamesh/areamesh/pkg/client"
)

// logins holds a bot's latest client, and the figures of those before it.
type logins struct {
	lock    sync.Mutex
	current *client.Client
	earlier client.Stats
	// returning is set while the bot has logged out and means to come back.
	returning bool
}

func (l *logins) begin(next *client.Client) {
	l.lock.Lock()
	defer l.lock.Unlock()
	if l.current != nil {
		sum, last := &l.earlier, l.current.Stats()
		sum.Inputs += last.Inputs
		sum.Snapshots += last.Snapshots
		sum.Corrections += last.Corrections
		sum.Handoffs += last.Handoffs
		sum.BytesDown += last.BytesDown
		sum.BytesUp += last.BytesUp
	}
	l.current = next
}

func (l *logins) client() *client.Client {
	l.lock.Lock()
	defer l.lock.Unlock()
	return l.current
}

// Close logs out.
func (l *logins) Close() { l.client().Close() }

func (l *logins) setReturning(returning bool) {
	l.lock.Lock()
	defer l.lock.Unlock()
	l.returning = returning
}

func (l *logins) addTo(s *sample) {
	l.lock.Lock()
	defer l.lock.Unlock()
	stats := l.current.Stats()
	s.count(l.earlier)
	s.count(stats)
	if l.returning || l.current.Err() == nil {
		s.running++
		s.seeing++
		s.visible += max(0, stats.Visible-1)
	}
}
