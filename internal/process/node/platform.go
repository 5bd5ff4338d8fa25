package node

import (
	"context"

	"go.opentelemetry.io/otel/trace"

	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/process/tracing"
)

// Platform is what a real process adds to a node: service discovery, metrics, traces and the storage alarm.
type Platform interface {
	// Serve shares a subject's requests with the service's other copies. accept must not wait, and may refuse one at once.
	Serve(endpoint, subject string, accept func(bus.Message) *refusal.Error) error
	// Answered hears of each request's outcome, and Counted of each call of Count.
	Answered(endpoint string, refused bool)
	Counted(name string, n int)
	// Trace starts a span, and Continue starts one under another process's.
	Trace(ctx context.Context, name string) (context.Context, trace.Span)
	Continue(ctx context.Context, parent, name string) (context.Context, trace.Span)
	// LoopTurned says that the service's loop is running.
	LoopTurned()
	// CompleteHeartbeat adds what only a real process knows to a heartbeat, or says why none may be sent.
	CompleteHeartbeat(beat *pb.Heartbeat) error
	// ReportLoss hears that storage has lost writes which it had acknowledged.
	ReportLoss(finding error)
}

// Bare is the Platform of a node that is not a real process. It serves requests, and observes nothing.
type Bare struct{ Node *Node }

// Serve implements Platform.
func (b Bare) Serve(_, subject string, accept func(bus.Message) *refusal.Error) error {
	_, err := b.Node.Bus.Subscribe(subject, b.Node.Service, func(m bus.Message) {
		if refused := accept(m); refused != nil {
			bus.Respond(b.Node.Bus, m.Reply, nil, refused)
		}
	})
	return err
}

// Answered implements Platform.
func (Bare) Answered(string, bool) {}

// Counted implements Platform.
func (Bare) Counted(string, int) {}

// Trace implements Platform.
func (Bare) Trace(ctx context.Context, _ string) (context.Context, trace.Span) {
	return ctx, tracing.None
}

// Continue implements Platform.
func (Bare) Continue(ctx context.Context, _, _ string) (context.Context, trace.Span) {
	return ctx, tracing.None
}

// LoopTurned implements Platform.
func (Bare) LoopTurned() {}

// CompleteHeartbeat implements Platform.
func (Bare) CompleteHeartbeat(*pb.Heartbeat) error { return nil }

// ReportLoss implements Platform.
func (b Bare) ReportLoss(finding error) {
	b.Node.Log.Error("storage has lost writes", "reason", finding)
}
