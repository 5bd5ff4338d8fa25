package proc

import (
	"context"
	"time"

	"github.com/nats-io/nats.go/micro"
	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/process/tracing"
)

const (
	// maxWorkers bounds the requests that one endpoint works on at once.
	maxWorkers = 1024
	// workTimeout bounds each of them.
	workTimeout = 10 * time.Second
)

// Handle serves requests on a subject, sharing them with the service's other copies.
// Handlers run concurrently. An error goes back as a refusal. A request that is part of a trace gets a span.
func Handle[Q any, PQ interface {
	*Q
	proto.Message
}, A proto.Message](p *Process, name, subject string, handle func(context.Context, PQ) (A, error)) error {
	workers := make(chan struct{}, maxWorkers)
	answered, refused := p.vitals.requests.With(name, "ok"), p.vitals.requests.With(name, "refused")
	serve := func(r micro.Request) {
		request := PQ(new(Q))
		if err := proto.Unmarshal(r.Data(), request); err != nil {
			refused.Add(1)
			refuse(r, refusal.New(refusal.Invalid, "the request is not a %s: %v", proto.MessageName(request), err))
			return
		}
		select {
		case workers <- struct{}{}:
		default:
			refused.Add(1)
			refuse(r, refusal.New(refusal.Busy, "%s is working on %d %s requests already", p.Service, maxWorkers, name))
			return
		}
		// micro reads its request after this function returns, so the worker must not touch it.
		reply, parent := r.Reply(), r.Headers().Get(tracing.Header)
		p.handling.Add(1)
		p.Go(func(ctx context.Context) {
			defer func() { <-workers; p.handling.Add(-1) }()
			ctx, cancel := context.WithTimeout(ctx, workTimeout)
			defer cancel()
			ctx, span := p.Telemetry.Continue(ctx, parent, name)
			answer, err := handle(ctx, request)
			if tracing.End(span, err); err == nil {
				answered.Add(1)
			} else {
				refused.Add(1)
			}
			bus.Respond(p.Conn, reply, answer, err)
		})
	}
	return p.endpoints.AddEndpoint(name, micro.HandlerFunc(serve),
		micro.WithEndpointSubject(subject), micro.WithEndpointPendingLimits(4*maxWorkers, 32<<20))
}

func refuse(r micro.Request, why *refusal.Error) {
	_ = r.Error(why.Code, bus.HeaderText(why.Message), nil)
}
