package balancing

import (
	"context"
	"errors"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/control/balance"
	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/process/node"
)

const (
	probeEvery   = balance.EndedAfter / 2
	probeTimeout = 500 * time.Millisecond
	// lateBeat is the age of a heartbeat at which a host that misses a probe is given no more areas.
	lateBeat = node.BeatInterval * 3 / 2
)

// prober is the task that finds out whether one host is alive.
type prober struct {
	*placing
	host string
	stop context.CancelFunc

	// Only the task itself uses these three. hearsProbes is set once the host has answered one, and pong is its latest answer to a ping.
	liveness    balance.Liveness
	hearsProbes bool
	pong        *pb.Heartbeat

	lock     sync.Mutex
	finding  finding
	lastNote []byte
}

// finding is what a prober has made of its host so far.
type finding struct {
	// pong is the host's latest answer to a ping, or nil. It stands in for heartbeats that are being lost.
	pong     *pb.Heartbeat
	doubtful bool
	dead     bool
	// ended is set if it is dead because its process is gone.
	ended bool
	// death is nil unless it is dead, and its areas may be to blame.
	death *balance.Death
}

func (s *placing) startProber(ctx context.Context, host string) *prober {
	p := &prober{placing: s, host: host}
	ctx, p.stop = task.WithCancel(ctx)
	s.node.Go(func(context.Context) { p.run(ctx) })
	return p
}

func (p *prober) run(ctx context.Context) {
	unsubscribe, err := p.node.Bus.Subscribe(p.node.Subjects.RunningNote(p.host), "", p.receiveNote)
	if err != nil {
		p.node.Log.Error("cannot hear which area a host runs", "host", p.host, "error", err)
	} else {
		defer unsubscribe()
	}
	for ctx.Err() == nil {
		sentAt := p.node.Clock.Now()
		p.liveness.Note(p.probe(ctx), sentAt)
		p.judge(ctx)
		_ = task.Sleep(ctx, max(0, sentAt.Add(probeEvery).Sub(p.node.Clock.Now())))
	}
}

func (p *prober) receiveNote(m bus.Message) {
	p.lock.Lock()
	defer p.lock.Unlock()
	p.lastNote = m.Data
}

// probe asks whether the host's process is there. If that leaves a doubt, a ping decides.
func (p *prober) probe(ctx context.Context) balance.ProbeResult {
	_, result := p.ask(ctx, p.node.Subjects.Probe(p.host), probeTimeout)
	p.hearsProbes = p.hearsProbes || result == balance.Answered
	switch {
	case result == balance.Nobody && !p.hearsProbes:
		// A host that NATS does not allow to listen for probes must not be taken for one that has ended.
		return p.ping(ctx)
	case result == balance.Answered && p.node.Clock.Now().Sub(p.beatAt()) > catalog.SilenceLimit:
		// Either its heartbeats are being lost, or it sends none because its loop is stuck.
		if p.ping(ctx) == balance.Unfit {
			return balance.Unfit
		}
	}
	return result
}

func (p *prober) ping(ctx context.Context) balance.ProbeResult {
	reply, result := p.ask(ctx, p.node.Subjects.Ping(p.host), probeTimeout)
	if result != balance.Answered {
		return result
	}
	pong := &pb.Heartbeat{}
	if reply.Refusal != nil || proto.Unmarshal(reply.Data, pong) != nil || catalog.IsOutdated(pong) {
		return balance.Unfit
	}
	p.pong = pong
	return balance.Answered
}

func (p *prober) ask(ctx context.Context, subject string, timeout time.Duration) (bus.Message, balance.ProbeResult) {
	ctx, cancel := task.WithTimeout(ctx, timeout)
	defer cancel()
	reply, err := p.node.Bus.Request(ctx, bus.Message{Subject: subject})
	switch {
	case errors.Is(err, bus.ErrNoResponders):
		return reply, balance.Nobody
	case err != nil:
		return reply, balance.Unanswered
	}
	return reply, balance.Answered
}

// beatAt returns when the host sent its stored heartbeat, or a time long ago if it has none.
func (p *prober) beatAt() time.Time { return time.UnixMilli(p.beats.Get(p.host).GetSentUnixMs()) }

// judge brings the finding up to date with the latest probe.
func (p *prober) judge(ctx context.Context) {
	before := p.latestFinding()
	found := finding{pong: p.pong}
	if p.liveness.Latest != balance.Answered {
		found.doubtful = p.liveness.Latest != balance.Unanswered || p.node.Clock.Now().Sub(p.beatAt()) > lateBeat
	}
	switch {
	case before.dead && p.liveness.Latest != balance.Answered:
		return
	case p.liveness.SeemsDead(p.beatAt()) && p.isNotNATS(ctx):
		found.dead = true
		found.ended = p.liveness.HasEnded(p.beatAt())
		found.death = p.describeDeath()
	}
	p.lock.Lock()
	p.finding = found
	p.lock.Unlock()
	if found.dead != before.dead {
		p.verdicts.Add(1)
		p.changed.Raise()
	}
}

// isNotNATS makes sure that it is the host that has failed, and not the way to it.
func (p *prober) isNotNATS(ctx context.Context) bool {
	if !p.link.provesSound(ctx) {
		return false
	}
	// The write just made was sent to every node, so one that is still silent is lost.
	silences, err := p.config.NATS.Silences(ctx)
	if err != nil {
		// This must not stop a failover for good, and what kept the answer away usually fails the next write too.
		p.node.Log.Warn("cannot tell whether a NATS node is lost", "error", err)
		silences = []time.Duration{balance.EndedAfter}
	}
	return !p.liveness.MayBeReconnecting(silences, p.node.Clock.Now())
}

// describeDeath returns nil for a host that was stopping in order, or has withdrawn its heartbeat.
func (p *prober) describeDeath() *balance.Death {
	beat := p.beats.Get(p.host)
	if beat == nil || beat.Draining || catalog.IsOutdated(beat) {
		return nil
	}
	death := &balance.Death{At: time.UnixMilli(beat.SentUnixMs), Build: beat.Build, WorldFile: p.worldDigest(), LastNote: &pb.RunningNote{}}
	if p.liveness.AnsweredAt.After(death.At) {
		death.At = p.liveness.AnsweredAt
	}
	p.lock.Lock()
	defer p.lock.Unlock()
	if proto.Unmarshal(p.lastNote, death.LastNote) != nil {
		death.LastNote = nil
	}
	return death
}

func (p *prober) latestFinding() finding {
	p.lock.Lock()
	defer p.lock.Unlock()
	return p.finding
}
