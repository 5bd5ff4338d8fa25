package proc

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go"
	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/process/bus"
)

// clock is the world's time. It is set once and then only counts, so a step of any machine's
// wall clock disturbs neither ticks nor sessions.
type clock struct {
	// base is the world's time at the moment started, which is on this machine's monotonic clock.
	base    time.Time
	started time.Time
}

// Now returns the world's time.
func (c *clock) Now() time.Time { return c.base.Add(c.Uptime()) }

// Uptime returns how long ago the clock was set.
func (c *clock) Uptime() time.Duration { return time.Since(c.started) }

// setClock takes NATS's time, and then that of another process of the world if the two differ:
// NATS's wall clock may have been stepped since the others started.
func (p *Process) setClock(ctx context.Context) error {
	now, err := p.Streams.Now(ctx)
	if err != nil {
		return err
	}
	if p.config.WallClock != nil {
		now = p.config.WallClock()
	}
	p.clock = clock{base: now.Round(0), started: time.Now()}
	// One peer that is slow or suspended must not leave this process with a time of its own.
	for timeout := 250 * time.Millisecond; timeout <= time.Second; timeout += 250 * time.Millisecond {
		if err := p.followPeer(ctx, timeout); err == nil || errors.Is(err, nats.ErrNoResponders) {
			break
		}
	}
	return nil
}

// followPeer asks any process for its time, and adopts that if it differs by more than the round trip explains.
func (p *Process) followPeer(ctx context.Context, timeout time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	asked := p.Clock.Uptime()
	reply, err := p.Conn.RequestWithContext(ctx, p.Subjects.Clock(), nil)
	if err != nil {
		return err
	}
	roundTrip := p.Clock.Uptime() - asked
	var peer pb.Time
	if err := proto.Unmarshal(reply.Data, &peer); err != nil {
		return err
	}
	theirs := time.Unix(0, peer.UnixNs).Add(-asked - roundTrip/2)
	if theirs.Sub(p.clock.base).Abs() > roundTrip+10*time.Millisecond {
		p.clock.base = theirs
	}
	return nil
}

// shareClock answers the processes that start later.
func (p *Process) shareClock() error {
	_, err := p.Conn.QueueSubscribe(p.Subjects.Clock(), "q", func(m *nats.Msg) {
		bus.Publish(p.Bus, m.Reply, &pb.Time{UnixNs: p.Clock.Now().UnixNano()})
	})
	return err
}
