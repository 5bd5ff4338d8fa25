package balance

import "time"

const (
	// EndedAfter is how far apart two probes must find nobody for a host's process to have ended.
	// A host whose connection breaks is back sooner.
	EndedAfter = 500 * time.Millisecond
	// SilentAfter is how far apart two probes must go unanswered for a host to be frozen or cut off.
	// A host whose NATS node falls silent has turned to another by then.
	SilentAfter = 3 * time.Second
	// lostNodePatience replaces both when a NATS node went at the same time. The host is then one of many
	// that are reconnecting, and may try a dead address first.
	lostNodePatience = 6 * time.Second
	// nodeIsLostAfter is how long a NATS node must be silent, despite writes, to count as lost. It is less than EndedAfter.
	nodeIsLostAfter = 350 * time.Millisecond
	// sameTime is how long before a host a node may fall silent, and still be the cause.
	sameTime = 2 * time.Second
	// clockError allows for the difference between two processes' clocks.
	clockError = 100 * time.Millisecond
)

// ProbeResult is what came of asking a host whether it is there.
type ProbeResult int

// The results of a probe.
const (
	Answered ProbeResult = iota
	// Nobody means that NATS knows of no listener.
	Nobody
	Unanswered
	// Unfit means that the host answers, but says that it cannot run areas.
	Unfit
)

// Liveness adds up the probes of one host. It counts the time between probes that failed, never that since
// the last answer, so a prober that was itself held up blames nobody.
type Liveness struct {
	// AnsweredAt is when the latest probe that was answered was sent.
	AnsweredAt time.Time
	Latest     ProbeResult
	latestAt   time.Time
	// failingSince and nobodySince are when the first of an unbroken run of such probes was sent.
	failingSince, nobodySince time.Time
}

// Note takes the result of a probe that was sent at some time.
func (l *Liveness) Note(result ProbeResult, sentAt time.Time) {
	if l.IsReachable() {
		l.failingSince = sentAt
	}
	if l.Latest != Nobody {
		l.nobodySince = sentAt
	}
	l.Latest = result
	l.latestAt = sentAt
	if l.IsReachable() {
		l.AnsweredAt = sentAt
	}
}

// IsReachable reports whether the latest probe came to the host and back.
func (l *Liveness) IsReachable() bool { return l.Latest == Answered || l.Latest == Unfit }

// HasEnded reports whether the host's process seems to be gone. beatAt is when it sent its latest heartbeat.
// One that came after the probes began to fail shows that only the way to the host is broken.
func (l *Liveness) HasEnded(beatAt time.Time) bool {
	return l.Latest == Nobody && l.latestAt.Sub(l.nobodySince) >= EndedAfter && beatAt.Sub(l.failingSince) < clockError
}

// SeemsDead reports whether the host has ended, is unfit, or has long answered no probe and sent no heartbeat.
func (l *Liveness) SeemsDead(beatAt time.Time) bool {
	isSilent := !l.IsReachable() && l.latestAt.Sub(l.failingSince) >= SilentAfter && l.latestAt.Sub(beatAt) >= SilentAfter
	return isSilent || l.Latest == Unfit || l.HasEnded(beatAt)
}

// MayBeReconnecting reports whether the loss of a NATS node could be why the host does not answer.
// silences says how long each node has not been heard from.
func (l *Liveness) MayBeReconnecting(silences []time.Duration, now time.Time) bool {
	if l.IsReachable() || l.latestAt.Sub(l.failingSince) >= lostNodePatience {
		return false
	}
	for _, silence := range silences {
		if silence >= nodeIsLostAfter && silence <= now.Sub(l.failingSince)+sameTime {
			return true
		}
	}
	return false
}
