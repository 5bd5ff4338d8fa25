package proc

import (
	"context"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/micro"
	"go.opentelemetry.io/otel/trace"

	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/process/natsbus"
	"github.com/areamesh/areamesh/internal/process/node"
	"github.com/areamesh/areamesh/internal/process/tracing"
	"github.com/areamesh/areamesh/internal/storage/natsstore"
)

// platform is what a process adds to its node. It implements node.Platform.
type platform struct {
	process *Process
	meter   cpuMeter
}

// Serve makes an endpoint that NATS's service discovery lists.
func (p *platform) Serve(endpoint, subject string, accept func(bus.Message) *refusal.Error) error {
	// Both series are exported as 0 until their first request.
	p.process.vitals.requests.With(endpoint, "ok")
	p.process.vitals.requests.With(endpoint, "refused")
	serve := func(r micro.Request) {
		m := bus.Message{Subject: r.Subject(), Reply: r.Reply(), Data: r.Data(), Trace: r.Headers().Get(tracing.Header)}
		if refused := accept(m); refused != nil {
			_ = r.Error(refused.Code, natsbus.HeaderText(refused.Message), nil)
		}
	}
	return p.process.endpoints.AddEndpoint(endpoint, micro.HandlerFunc(serve),
		micro.WithEndpointSubject(subject), micro.WithEndpointPendingLimits(4*node.MaxWorkers, 32<<20))
}

func (p *platform) Answered(endpoint string, refused bool) {
	outcome := "ok"
	if refused {
		outcome = "refused"
	}
	p.process.vitals.requests.With(endpoint, outcome).Add(1)
}

func (p *platform) Counted(name string, n int) { p.process.vitals.events.With(name).Add(int64(n)) }

func (p *platform) Trace(ctx context.Context, name string) (context.Context, trace.Span) {
	return p.process.Telemetry.Trace(ctx, name)
}

func (p *platform) Continue(ctx context.Context, parent, name string) (context.Context, trace.Span) {
	return p.process.Telemetry.Continue(ctx, parent, name)
}

// LoopTurned makes health fail if the calls stop.
func (p *platform) LoopTurned() {
	vitals := &p.process.vitals
	vitals.turnedAt.Store(int64(time.Since(vitals.began)))
}

func (p *platform) CompleteHeartbeat(beat *pb.Heartbeat) error {
	if alarm := p.process.storageAlarm(); alarm != nil {
		return refusal.New(refusal.Unavailable, "%v", alarm)
	}
	beat.Cpu = p.meter.CPU()
	beat.MemoryBytes = heldMemory()
	// The node computes this from two readings of the clock, so its figure can differ from one heartbeat to the next.
	beat.StartedUnixMs = p.process.clock.base.UnixMilli()
	return nil
}

// ReportLoss raises the storage alarm.
func (p *platform) ReportLoss(finding error) {
	p.process.sources.guard.Load().ReportLoss(fmt.Errorf("%w: %w", natsstore.ErrRolledBack, finding))
}
