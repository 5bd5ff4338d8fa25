package host

import (
	"context"
	"maps"
	"slices"
	"strconv"

	"go.opentelemetry.io/otel/attribute"
	"google.golang.org/protobuf/types/known/emptypb"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/areamesh/areamesh/internal/process/tracing"
	"github.com/areamesh/areamesh/internal/sim/holder"
)

// serveOutboxNames lets session tell a misspelt outbox from an empty one.
func (h *Host) serveOutboxNames(ctx context.Context, _ *emptypb.Empty) (*structpb.ListValue, error) {
	names := &structpb.ListValue{}
	err := h.onLoop(ctx, func() {
		for _, name := range slices.Sorted(maps.Keys(h.build.Rules.Outboxes)) {
			names.Values = append(names.Values, structpb.NewStringValue(name))
		}
	})
	if err != nil {
		return nil, err
	}
	return names, nil
}

// traceCommands adds a span to a command's trace for each run of its hook. An area has no clock to time that with,
// so the span only marks the moment.
func (h *Host) traceCommands(a *hostedArea, runs []holder.TracedCommand) {
	for _, run := range runs {
		_, span := h.Platform.Continue(context.Background(), run.Parent, "command hook")
		span.SetAttributes(a.attributes()...)
		span.SetAttributes(
			attribute.String("areamesh.command", run.Name), attribute.String("areamesh.type", run.Type),
			attribute.String("areamesh.entity", strconv.FormatUint(run.Entity, 10)))
		tracing.End(span, run.Err)
	}
}
