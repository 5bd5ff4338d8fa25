package host

import (
	"context"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/areamesh/areamesh/internal/control/migration"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/process/tracing"
	"github.com/areamesh/areamesh/internal/sim/area"
)

const (
	maxOpenSpans = 4096
	// spanLife is longer than any caller waits.
	spanLife = 3 * time.Second
)

var errUnanswered = refusal.New(refusal.Timeout, "the area did not answer")

// openSpans holds the traced calls that areas have yet to answer, by reply subject.
// An area answers only after its next append, so a span includes the journal's time.
type openSpans map[string]openSpan

type openSpan struct {
	trace.Span
	began time.Duration
}

// traceCall opens a span, if a call is part of a trace.
func (h *Host) traceCall(a *hostedArea, call *pb.HolderCall, m bus.Message) {
	if m.Trace == "" || len(h.spans) >= maxOpenSpans {
		return
	}
	_, span := h.Platform.Continue(context.Background(), m.Trace, callName(call))
	if span.IsRecording() {
		span.SetAttributes(a.attributes()...)
		h.spans[m.Reply] = openSpan{span, h.Clock.Uptime()}
	}
}

func callName(call *pb.HolderCall) string {
	message := call.ProtoReflect()
	if field := message.WhichOneof(message.Descriptor().Oneofs().ByName("kind")); field != nil {
		return string(field.Name())
	}
	return "call"
}

func (a *hostedArea) attributes() []attribute.KeyValue {
	return []attribute.KeyValue{attribute.String("areamesh.area", a.id), attribute.String("areamesh.room", a.room)}
}

func (spans openSpans) answered(answer area.Answer) {
	if span, open := spans[answer.ReplyTo]; open {
		delete(spans, answer.ReplyTo)
		tracing.End(span, migration.RefusalIn(answer.Answer))
	}
}

// expire ends the spans of areas that have stopped or are cut off from their journals.
func (spans openSpans) expire(now time.Duration) {
	for reply, span := range spans {
		if now-span.began > spanLife {
			delete(spans, reply)
			tracing.End(span, errUnanswered)
		}
	}
}
