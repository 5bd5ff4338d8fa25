// Package tracing carries a trace from one process to the next. It leaves the OpenTelemetry SDK
// to package telemetry, so that tools which only send requests do not link it.
package tracing

import (
	"context"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
	"go.opentelemetry.io/otel/trace/noop"

	"github.com/areamesh/areamesh/internal/model/refusal"
)

const (
	// Header holds a W3C trace context in a NATS message.
	Header = "traceparent"
	// Scope names the source of our spans and metrics.
	Scope = "github.com/areamesh/areamesh"
)

// None is the span of work that is not traced.
var None trace.Span = noop.Span{}

// Parent returns what lets another process continue ctx's trace, or "" if there is none.
// A trace that was not sampled is passed on too, so that nobody samples a part of it.
func Parent(ctx context.Context) string {
	if !trace.SpanContextFromContext(ctx).IsValid() {
		return ""
	}
	carrier := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(ctx, carrier)
	return carrier[Header]
}

// Under is the inverse of Parent. It reports whether parent could be read.
func Under(ctx context.Context, parent string) (context.Context, bool) {
	remote := trace.SpanContextFromContext(propagation.TraceContext{}.Extract(context.Background(), propagation.MapCarrier{Header: parent}))
	return trace.ContextWithRemoteSpanContext(ctx, remote), remote.IsValid()
}

// Request starts the span of a request to another process, if ctx has a trace.
func Request(ctx context.Context, subject string) (context.Context, trace.Span) {
	parent := trace.SpanFromContext(ctx)
	if !parent.IsRecording() {
		return ctx, None
	}
	return parent.TracerProvider().Tracer(Scope).Start(ctx, "request", trace.WithSpanKind(trace.SpanKindClient),
		trace.WithAttributes(attribute.String("messaging.system", "nats"), attribute.String("messaging.destination.name", subject)))
}

// End ends a span. It keeps only an error's code, since its sentence may quote what a player sent.
func End(span trace.Span, err error) {
	if err != nil && span.IsRecording() {
		span.SetStatus(codes.Error, refusal.Code(err))
	}
	span.End()
}
