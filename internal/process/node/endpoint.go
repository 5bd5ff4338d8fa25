package node

import (
	"context"
	"strings"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/process/tracing"
)

const (
	// MaxWorkers bounds the requests that one endpoint works on at once.
	MaxWorkers = 1024
	// workTimeout bounds each of them.
	workTimeout = 10 * time.Second
)

// Bounds says how many requests an endpoint works on at once, and for how long on each.
type Bounds struct {
	Workers int64
	Timeout time.Duration
}

// Handle serves requests on a subject, sharing them with the service's other copies.
// Handlers run concurrently. An error goes back as a refusal. A request that is part of a trace gets a span.
func Handle[Q any, PQ interface {
	*Q
	proto.Message
}, A proto.Message](n *Node, name, subject string, handle func(context.Context, PQ) (A, error)) error {
	return HandleWithin(n, name, subject, Bounds{Workers: MaxWorkers, Timeout: workTimeout}, handle)
}

// HandleWithin is Handle with bounds of the caller's choice.
func HandleWithin[Q any, PQ interface {
	*Q
	proto.Message
}, A proto.Message](n *Node, name, subject string, bounds Bounds, handle func(context.Context, PQ) (A, error)) error {
	var workers atomic.Int64
	work := func(ctx context.Context, m bus.Message, request PQ) {
		ctx, cancel := task.WithTimeout(ctx, bounds.Timeout)
		defer cancel()
		ctx, span := n.Platform.Continue(ctx, m.Trace, name)
		answer, err := handle(ctx, request)
		if strings.HasPrefix(subject, n.Subjects.Console("")) {
			err = n.NameFullStorage(err)
		}
		tracing.End(span, err)
		n.Platform.Answered(name, err != nil)
		bus.Respond(n.Bus, m.Reply, answer, err)
	}
	// One subscription's messages come one at a time, so workers cannot rise between the check and the Add.
	return n.Platform.Serve(name, subject, func(m bus.Message) *refusal.Error {
		request := PQ(new(Q))
		if err := proto.Unmarshal(m.Data, request); err != nil {
			n.Platform.Answered(name, true)
			return refusal.New(refusal.Invalid, "the request is not a %s: %v", proto.MessageName(request), err)
		}
		if workers.Load() >= bounds.Workers {
			n.Platform.Answered(name, true)
			return refusal.New(refusal.Busy, "%s is working on %d %s requests already", n.Service, bounds.Workers, name)
		}
		workers.Add(1)
		n.handling.Add(1)
		n.Go(func(ctx context.Context) {
			defer n.handling.Add(-1)
			defer workers.Add(-1)
			work(ctx, m, request)
		})
		return nil
	})
}
