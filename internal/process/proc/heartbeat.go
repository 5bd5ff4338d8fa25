package proc

import (
	"context"
	"maps"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/process/usage"
	"github.com/areamesh/areamesh/internal/storage/store"
)

// BeatInterval is how often a process says that it is alive.
const BeatInterval = time.Second

// stuckAfter is how long a host's loop may go without reporting before the process stops vouching
// for it. Heartbeats come from another goroutine, and would otherwise outlive a hook that hangs.
const stuckAfter = 3 * time.Second

var errStuck = refusal.New(refusal.Unavailable, "the host's tick loop is stuck")

type heart struct {
	// reportedAt is zero in a process that has no areas to report.
	reportedAt        time.Time
	lock              sync.Mutex
	counters          map[string]uint64
	areas             []*pb.AreaLoad
	address           string
	beating, draining bool
	meter             usage.Meter
	early             chan struct{}
}

// Count adds to a counter that heartbeats carry and the console sums. It is also a metric.
func (p *Process) Count(name string, n int) {
	p.vitals.events.With(name).Add(int64(n))
	p.lock.Lock()
	defer p.lock.Unlock()
	if p.counters == nil {
		p.counters = map[string]uint64{}
	}
	p.counters[name] += uint64(n)
}

// ReportAreas sets the areas that heartbeats list, and sends one soon.
func (p *Process) ReportAreas(areas []*pb.AreaLoad) {
	p.lock.Lock()
	defer p.lock.Unlock()
	p.areas, p.reportedAt = areas, time.Now()
	p.LoopTurned()
	p.beatSoon()
}

// SetDraining makes heartbeats say that the process takes no more work.
func (p *Process) SetDraining() {
	p.lock.Lock()
	defer p.lock.Unlock()
	if !p.draining {
		p.draining = true
		p.beatSoon()
	}
}

func (p *Process) beatSoon() {
	select {
	case p.early <- struct{}{}:
	default:
	}
}

func (p *Process) heartbeat() (*pb.Heartbeat, error) {
	if alarm := p.storageAlarm(); alarm != nil {
		return nil, refusal.New(refusal.Unavailable, "%v", alarm)
	}
	p.lock.Lock()
	defer p.lock.Unlock()
	if !p.reportedAt.IsZero() && time.Since(p.reportedAt) > stuckAfter {
		return nil, errStuck
	}
	return &pb.Heartbeat{
		Id: p.ID, Service: p.Service, Address: p.address, Counters: maps.Clone(p.counters), Areas: p.areas,
		Cpu: p.meter.CPU(), MemoryBytes: usage.Memory(), Draining: p.draining, Format: store.Format,
		StartedUnixMs: p.Clock.base.UnixMilli(), SentUnixMs: p.Clock.Now().UnixMilli(),
	}, nil
}

// Ready starts the heartbeat. A service calls it once its endpoints are in place.
func (p *Process) Ready(ctx context.Context, address string) error {
	p.lock.Lock()
	p.address, p.beating, p.early = address, true, make(chan struct{}, 1)
	p.lock.Unlock()
	err := Handle(p, "ping", p.Subjects.Ping(p.ID), func(context.Context, *emptypb.Empty) (*pb.Heartbeat, error) {
		return p.heartbeat()
	})
	if err != nil {
		return err
	}
	if err := p.Await(ctx, "the first heartbeat", func() error { return p.beat(ctx) }); err != nil {
		return err
	}
	p.Go(func(ctx context.Context) {
		for {
			select {
			case <-ctx.Done():
				return
			case <-p.early:
			case <-time.After(BeatInterval):
			}
			if err := p.beat(ctx); err != nil {
				p.Log.Debug("a heartbeat was not stored", "error", err)
			}
		}
	})
	p.vitals.ready.Store(true)
	p.Log.Info("ready", "world", string(p.Subjects), "address", address)
	if p.config.Ready != nil {
		p.config.Ready(p.ID, address)
	}
	return nil
}

func (p *Process) beat(ctx context.Context) error {
	beat, err := p.heartbeat()
	if err != nil {
		return err
	}
	value, err := proto.Marshal(beat)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, BeatInterval)
	defer cancel()
	return p.Store.Heartbeats.Put(ctx, p.ID, value)
}

func (p *Process) withdraw() {
	if p.beating {
		ctx, cancel := context.WithTimeout(context.Background(), BeatInterval)
		defer cancel()
		_ = p.Store.Heartbeats.Delete(ctx, p.ID)
	}
}
