package proc

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/process/bus"
)

const (
	// clockCheckInterval is how often a process compares its clock with another's.
	clockCheckInterval = time.Second
	// clockTolerance is how far two processes' clocks may differ.
	clockTolerance = 10 * time.Millisecond
)

// clock is the world's time. It is set once and then counts, so a step of any machine's
// wall clock disturbs neither ticks nor sessions.
type clock struct {
	// base is the world's time at the moment started, which is on this machine's monotonic clock.
	base    time.Time
	started time.Time
	// missed is the time, in nanoseconds, that the monotonic clock has failed to count.
	missed atomic.Int64
}

// Now returns the world's time.
func (c *clock) Now() time.Time { return c.base.Add(c.Uptime()) }

// Uptime returns how long ago the clock was set.
func (c *clock) Uptime() time.Duration { return time.Since(c.started) + time.Duration(c.missed.Load()) }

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
	p.clock.base = now.Round(0)
	p.clock.started = time.Now()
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
	asked := p.Clock.Uptime()
	answer, err := p.askPeerTheTime(ctx, timeout)
	if err != nil {
		return err
	}
	roundTrip := p.Clock.Uptime() - asked
	theirs := answer.Add(-asked - roundTrip/2)
	if theirs.Sub(p.clock.base).Abs() > roundTrip+clockTolerance {
		p.clock.base = theirs
	}
	return nil
}

// catchUpWithPeer moves the clock on if it has fallen behind another process's. A monotonic clock stands still
// while its machine is suspended, and no two run at quite the same rate. To the service, a jump looks like a pause.
//
// The clock moves only to a time that the peer has passed already, so processes cannot drive each other ahead.
func (p *Process) catchUpWithPeer(ctx context.Context) {
	theirs, err := p.askPeerTheTime(ctx, clockCheckInterval)
	behind := theirs.Sub(p.Clock.Now())
	if err != nil || behind <= clockTolerance {
		return
	}
	p.clock.missed.Add(int64(behind))
	if behind > time.Second {
		p.Log.Warn("the clock was behind the other processes' and has caught up; was this machine suspended?", "by", behind.Round(time.Millisecond))
	}
}

// askPeerTheTime returns the time of one of the world's processes, which NATS picks at random.
func (p *Process) askPeerTheTime(ctx context.Context, timeout time.Duration) (time.Time, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	reply, err := p.Conn.RequestWithContext(ctx, p.Subjects.Clock(), nil)
	if err != nil {
		return time.Time{}, err
	}
	var peer pb.Time
	err = proto.Unmarshal(reply.Data, &peer)
	return time.Unix(0, peer.UnixNs), err
}

// shareClock answers the other processes.
func (p *Process) shareClock() error {
	_, err := p.Conn.QueueSubscribe(p.Subjects.Clock(), "q", func(m *nats.Msg) {
		bus.Publish(p.Bus, m.Reply, &pb.Time{UnixNs: p.Clock.Now().UnixNano()})
	})
	return err
}
