package proc

import (
	"context"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/areamesh/areamesh/internal/bus"
	"github.com/areamesh/areamesh/internal/pb"
)

// Clock is the world's time. It is set once and then only counts, so a step of any machine's
// wall clock disturbs neither ticks nor sessions.
type Clock struct {
	base    time.Time
	started time.Time
}

// Now returns the world's time.
func (c *Clock) Now() time.Time { return c.base.Add(c.Uptime()) }

// Uptime returns how long ago the clock was set.
func (c *Clock) Uptime() time.Duration { return time.Since(c.started) }

// setClock takes NATS's time, unless that has been stepped since the world's other processes took it.
func (p *Process) setClock(ctx context.Context) error {
	now, err := p.Store.Now(ctx)
	if err != nil {
		return err
	}
	if p.config.WallClock != nil {
		now = p.config.WallClock()
	}
	p.Clock = &Clock{base: now.Round(0), started: time.Now()}
	var peer pb.Time
	if bus.Call(ctx, p.Conn, p.Subjects.Clock(), 250*time.Millisecond, nil, &peer) == nil {
		roundTrip := p.Clock.Uptime()
		theirs := time.Unix(0, peer.UnixNs).Add(-roundTrip / 2)
		if theirs.Sub(now).Abs() > roundTrip+10*time.Millisecond {
			p.Clock.base = theirs
		}
	}
	return nil
}

func (p *Process) shareClock() error {
	_, err := p.Conn.QueueSubscribe(p.Subjects.Clock(), "q", func(m *nats.Msg) {
		bus.Publish(p.Conn, m.Reply, &pb.Time{UnixNs: p.Clock.Now().UnixNano()})
	})
	return err
}
