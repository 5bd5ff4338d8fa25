package balancing

import (
	"context"
	"sync"
	"time"

	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/process/node"
)

// ownBeatLimit is how old the balancer's own heartbeat may be before it counts itself as cut off.
const ownBeatLimit = 2 * node.BeatInterval

// NATS tells the balancer of the failures that can make a live host seem dead.
type NATS interface {
	// Reconnects counts the times that the balancer's own connection has come back.
	Reconnects() uint64
	// Silences returns how long the leader of the heartbeats has not heard from each other node that keeps them.
	Silences(ctx context.Context) ([]time.Duration, error)
}

// steadyNATS is one server to which the connection never breaks.
type steadyNATS struct{}

func (steadyNATS) Reconnects() uint64                                { return 0 }
func (steadyNATS) Silences(context.Context) ([]time.Duration, error) { return nil, nil }

// link follows the balancer's own way to storage. While that is broken, and for a while after, a host's silence
// shows nothing: what silenced the balancer may have silenced the host too.
type link struct {
	node  *node.Node
	beats *catalog.Heartbeats
	nats  NATS

	lock       sync.Mutex
	reconnects uint64
	// troubleAt is when the link was last seen to fail.
	troubleAt time.Time
}

// isSound must be called often, since it is what notices trouble.
func (l *link) isSound() bool {
	reconnects := l.nats.Reconnects()
	own := l.beats.Get(l.node.ID)
	now := l.node.Clock.Now()
	isCutOff := own == nil || now.Sub(time.UnixMilli(own.SentUnixMs)) > ownBeatLimit
	l.lock.Lock()
	defer l.lock.Unlock()
	if reconnects > l.reconnects || isCutOff && l.node.Clock.Uptime() > ownBeatLimit {
		l.reconnects = max(l.reconnects, reconnects)
		l.troubleAt = now
	}
	return !isCutOff && now.Sub(l.troubleAt) >= catalog.SilenceLimit
}

// provesSound is isSound, and a write that shows it to be so just now.
func (l *link) provesSound(ctx context.Context) bool {
	if !l.isSound() {
		return false
	}
	if err := l.node.BeatNow(ctx); err != nil {
		l.lock.Lock()
		defer l.lock.Unlock()
		l.troubleAt = l.node.Clock.Now()
		return false
	}
	return l.isSound()
}
