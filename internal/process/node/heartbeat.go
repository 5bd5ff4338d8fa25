package node

import (
	"context"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/storage/store"
)

// BeatInterval is how often a process says that it is alive.
const BeatInterval = time.Second

// StuckAfter is how long a host's loop may go without reporting before the process stops vouching
// for it. Heartbeats come from another task, and would otherwise outlive a hook that hangs.
const StuckAfter = 3 * time.Second

var errStuck = refusal.New(refusal.Unavailable, "the host's tick loop is stuck")

// HostSummary is what a host's heartbeats say of its areas. Package loads carries the figures of each.
type HostSummary struct {
	// Areas leaves the shards out.
	Areas, Shards int
	// TickLoad is the share of time that their ticks take.
	TickLoad float64
	// LoadsVersion rises whenever the load of one changes.
	LoadsVersion uint64
}

// heart is what a node's heartbeats say.
type heart struct {
	lock     sync.Mutex
	counters map[string]uint64
	host     HostSummary
	// reportedAt is when host was set. It is zero in a process that has no areas to report.
	reportedAt        time.Time
	address           string
	beating, draining bool
	build             string
	intake            intake
	// vouchedUntil is when a stuck loop stops the heartbeats again.
	vouchedUntil time.Time
	// hasNews makes the next heartbeat go early, and news wakes the task that sends it.
	hasNews atomic.Bool
	news    task.Signal
}

func (h *heart) beatSoon() {
	h.hasNews.Store(true)
	h.news.Raise()
}

// Count adds to a counter that heartbeats carry and the console sums. It is also a metric.
func (n *Node) Count(name string, by int) {
	n.Platform.Counted(name, by)
	n.heart.lock.Lock()
	defer n.heart.lock.Unlock()
	if n.heart.counters == nil {
		n.heart.counters = map[string]uint64{}
	}
	n.heart.counters[name] += uint64(by)
}

// ReportAreas sets what heartbeats say of a host's areas, and sends one soon.
func (n *Node) ReportAreas(summary HostSummary) {
	n.Platform.LoopTurned()
	n.heart.lock.Lock()
	defer n.heart.lock.Unlock()
	n.heart.host = summary
	n.heart.reportedAt = n.Clock.Now()
	n.heart.beatSoon()
}

// SetDraining makes heartbeats say that the process takes no more work.
func (n *Node) SetDraining() {
	n.heart.lock.Lock()
	defer n.heart.lock.Unlock()
	if !n.heart.draining {
		n.heart.draining = true
		n.heart.beatSoon()
	}
}

// Draining reports whether SetDraining was called.
func (n *Node) Draining() bool {
	n.heart.lock.Lock()
	defer n.heart.lock.Unlock()
	return n.heart.draining
}

func (n *Node) heartbeat() (*pb.Heartbeat, error) {
	h := &n.heart
	h.lock.Lock()
	defer h.lock.Unlock()
	now := n.Clock.Now()
	beat := &pb.Heartbeat{
		Id: n.ID, Service: n.Service, Address: h.address, Counters: maps.Clone(h.counters), Draining: h.draining,
		AreaCount: uint32(h.host.Areas), ShardCount: uint32(h.host.Shards), TickLoad: h.host.TickLoad, LoadsVersion: h.host.LoadsVersion,
		Format: store.Format, Build: h.build, StartedUnixMs: now.Add(-n.Clock.Uptime()).UnixMilli(), SentUnixMs: now.UnixMilli(),
	}
	h.intake.describe(beat)
	if err := n.Platform.CompleteHeartbeat(beat); err != nil {
		return nil, err
	}
	if !h.reportedAt.IsZero() && now.Sub(h.reportedAt) > StuckAfter && now.After(h.vouchedUntil) {
		return nil, errStuck
	}
	return beat, nil
}

// StartHeartbeat tells the world that the service is there. A service calls it once its endpoints are in place.
func (n *Node) StartHeartbeat(ctx context.Context, address string) error {
	n.heart.lock.Lock()
	n.heart.address = address
	n.heart.beating = true
	n.heart.lock.Unlock()
	err := Handle(n, "ping", n.Subjects.Ping(n.ID), func(context.Context, *emptypb.Empty) (*pb.Heartbeat, error) {
		return n.heartbeat()
	})
	if err != nil {
		return err
	}
	if err := n.Await(ctx, "the first heartbeat", func() error { return n.beat(ctx) }); err != nil {
		return err
	}
	n.Go(n.keepBeating)
	return nil
}

func (n *Node) keepBeating(ctx context.Context) {
	var missed missedBeats
	wait := BeatInterval
	for {
		interval, cancel := task.WithTimeout(ctx, wait)
		// The end of the interval is as good a reason to beat as news is.
		_ = n.heart.news.Until(interval, func() bool { return n.heart.hasNews.Swap(false) })
		cancel()
		if ctx.Err() != nil {
			return
		}
		began := n.Clock.Uptime()
		err := n.beat(ctx)
		// One that has waited in vain for storage is followed by the next at once.
		wait = max(0, BeatInterval-(n.Clock.Uptime()-began))
		if ctx.Err() == nil {
			missed.note(n, err)
		}
	}
}

// missedBeats logs a run of heartbeats that were not stored: at its start, once a minute, and at its end.
type missedBeats struct {
	count      int
	quietUntil time.Duration
	logged     bool
}

func (m *missedBeats) note(n *Node, err error) {
	if err == nil {
		if m.logged {
			n.Log.Info("heartbeats are stored again", "missed", m.count)
		}
		*m = missedBeats{}
		return
	}
	m.count++
	n.Count("heartbeats_missed", 1)
	// One that is lost on the way does no harm, but a refusal will not pass by itself.
	if now := n.Clock.Uptime(); now >= m.quietUntil && (m.count > 1 || !store.Transient(err)) {
		n.Log.Warn("a heartbeat was not stored, so this process may be taken for dead", "missed", m.count, "error", err)
		m.logged = true
		m.quietUntil = now + time.Minute
	}
}

// BeatNow stores a heartbeat out of turn, which shows that the process can write.
func (n *Node) BeatNow(ctx context.Context) error { return n.beat(ctx) }

func (n *Node) beat(ctx context.Context) error {
	beat, err := n.heartbeat()
	if err != nil {
		return err
	}
	value, err := proto.MarshalOptions{Deterministic: true}.Marshal(beat)
	if err != nil {
		return err
	}
	ctx, cancel := task.WithTimeout(ctx, BeatInterval)
	defer cancel()
	err = n.Store.Heartbeats.Put(ctx, n.ID, value)
	n.storage.noteBeat(err)
	return err
}

func (n *Node) withdrawHeartbeat() {
	if !n.heart.beating {
		return
	}
	ctx, cancel := task.WithTimeout(context.WithoutCancel(n.life), BeatInterval)
	defer cancel()
	// One that stays behind expires.
	_ = n.Store.Heartbeats.Delete(ctx, n.ID)
}
