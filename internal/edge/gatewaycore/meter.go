package gatewaycore

import (
	"time"

	"github.com/areamesh/areamesh/internal/process/node"
)

// smoothing is the newest span's part in a meter's average, which so covers the last eight or so.
const smoothing = 1.0 / 8

// loopMeter measures the share of time in which the loop is working, or is late for its work. Its times are uptimes.
type loopMeter struct {
	clock node.Clock
	// working is set from beganAt until endedAt.
	working          bool
	beganAt, endedAt time.Duration
	// spent is of the span that began at since.
	since, spent time.Duration
	average      float64
}

// begin starts work that was due at a time. If that has passed, the loop has been waiting for a core, which counts too.
func (m *loopMeter) begin(dueAt time.Duration) {
	m.working = true
	m.beganAt = min(m.clock.Uptime(), max(dueAt, m.endedAt))
}

func (m *loopMeter) end() {
	m.working = false
	m.endedAt = m.clock.Uptime()
	m.spent += m.endedAt - m.beganAt
}

// count measures the handling of a message, which may come between two turns.
func (m *loopMeter) count(receive func([]byte), data []byte) {
	if !m.working {
		m.begin(m.clock.Uptime())
		defer m.end()
	}
	receive(data)
}

// read starts a new span. One quiet span is no sign of room, but one busy span is a reason to hold back.
// It counts by half: logins themselves make a span busy, and would otherwise come in bursts, with pauses between.
func (m *loopMeter) read() (busy float64) {
	now := m.clock.Uptime()
	// A long turn belongs to the span in which it ran, or the span after it would be taken for the busy one.
	if m.working {
		m.spent += now - m.beganAt
		m.beganAt = now
	}
	latest := min(1, float64(m.spent)/float64(now-m.since))
	m.since = now
	m.spent = 0
	m.average += (latest - m.average) * smoothing
	return max(m.average, (latest+m.average)/2)
}
