package proc

import (
	"cmp"
	"context"
	"errors"
	"os"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/areamesh/areamesh/internal/process/node"
	"github.com/areamesh/areamesh/internal/process/telemetry"
	"github.com/areamesh/areamesh/internal/storage/store"
)

// vitals is what a process keeps for its health and metrics.
type vitals struct {
	began time.Time
	// turnedAt is when the service's loop last ran, counted from began. It is 0 in a service without a loop.
	turnedAt       atomic.Int64
	ready, closing atomic.Bool
	// lock guards conns.
	lock             sync.Mutex
	conns            []*nats.Conn
	events, requests *telemetry.Counter
}

// startTelemetry comes before NATS, so that a service which waits is not taken for dead.
// The service counts as stopping once ctx ends.
func (p *Process) startTelemetry(ctx context.Context) (err error) {
	p.vitals.began = time.Now()
	readiness := func() error { return cmp.Or(p.readiness(ctx.Err() != nil), p.storageTrouble()) }
	t, err := telemetry.Start(ctx, p.config.Outputs, telemetry.Service{
		Name: p.Service, ID: p.ID, Version: Version, Log: p.Log, Healthy: p.health,
		Ready: func() error { return p.readiness(ctx.Err() != nil) }, Storage: p.storageTrouble,
	})
	if err != nil {
		return err
	}
	p.Telemetry = t
	p.closers = append(p.closers, t.Close)
	p.vitals.events = t.Counter(telemetry.Metric{Name: "events", Help: "The counters that the console's status sums.", Labels: []string{"event"}})
	p.vitals.requests = t.Counter(telemetry.Metric{Name: "requests", Help: "NATS requests handled.", Labels: []string{"endpoint", "outcome"}})
	t.Gauge(telemetry.Metric{Name: "ready", Help: "1 if /readyz passes."}, func(report telemetry.Report) { report(oneIf(readiness() == nil)) })
	t.Gauge(telemetry.Metric{Name: "healthy", Help: "1 if /healthz passes."}, func(report telemetry.Report) { report(oneIf(p.health() == nil)) })
	t.Gauge(telemetry.Metric{Name: "nats.connected", Help: "1 if every NATS connection is up."}, func(report telemetry.Report) { report(oneIf(p.connected())) })
	t.Total(telemetry.Metric{Name: "nats.reconnects", Help: "Times that a NATS connection came back."}, func(report telemetry.Report) {
		var reconnects uint64
		for _, nc := range p.connections() {
			reconnects += nc.Stats().Reconnects
		}
		report(float64(reconnects))
	})
	t.Total(telemetry.Metric{Name: "cpu", Unit: telemetry.Seconds, Help: "CPU time used by the process."}, func(report telemetry.Report) {
		report(CPUTime().Seconds())
	})
	t.Gauge(telemetry.Metric{Name: "cpu.cores", Help: "Cores that the process may use."}, func(report telemetry.Report) {
		report(usableCores(os.DirFS("/"), runtime.NumCPU()))
	})
	t.Gauge(telemetry.Metric{Name: "memory", Unit: telemetry.Bytes, Help: "Memory held by the Go runtime."}, func(report telemetry.Report) {
		report(float64(heldMemory()))
	})
	t.Gauge(telemetry.Metric{Name: "goroutines", Help: "Goroutines in the process."}, func(report telemetry.Report) {
		report(float64(runtime.NumGoroutine()))
	})
	return nil
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

// Expect makes the named counters of [node.Node.Count] appear in the metrics, as 0, before their first event.
func (p *Process) Expect(names ...string) {
	for _, name := range names {
		p.vitals.events.With(name)
	}
}

func (p *Process) health() error {
	if at := time.Duration(p.vitals.turnedAt.Load()); at != 0 && time.Since(p.vitals.began)-at > node.StuckAfter {
		return errors.New("the tick loop is stuck")
	}
	return nil
}

func (p *Process) readiness(stopping bool) error {
	switch {
	case stopping || p.vitals.closing.Load():
		return errors.New("stopping")
	case p.Draining():
		return errors.New("draining")
	case !p.connected():
		return errors.New("not connected to NATS")
	case !p.vitals.ready.Load():
		return p.whyStarting()
	}
	return p.health()
}

// storageTrouble is the part of readiness that all of a world's processes fail together.
func (p *Process) storageTrouble() error {
	if condition := p.Storage(); condition.State != store.Sound {
		return errors.New(condition.Reason)
	}
	return nil
}

func (p *Process) watchConnection(nc *nats.Conn) {
	p.vitals.lock.Lock()
	defer p.vitals.lock.Unlock()
	p.vitals.conns = append(p.vitals.conns, nc)
}

func (p *Process) connections() []*nats.Conn {
	p.vitals.lock.Lock()
	defer p.vitals.lock.Unlock()
	return slices.Clone(p.vitals.conns)
}

func (p *Process) connected() bool {
	conns := p.connections()
	return len(conns) > 0 && !slices.ContainsFunc(conns, func(nc *nats.Conn) bool { return !nc.IsConnected() })
}

// countMessages adds to the counter of messages received from the connection's own statistics, which costs nothing per message.
func (p *Process) countMessages(nc *nats.Conn) {
	var counted uint64
	p.Every(node.BeatInterval, func(context.Context) {
		received := nc.Stats().InMsgs
		p.Count("messages", int(received-counted))
		counted = received
	})
}
