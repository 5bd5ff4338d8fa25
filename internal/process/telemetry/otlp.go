package telemetry

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetrichttp"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"golang.org/x/time/rate"
)

// failureLog keeps an exporter's errors from the SDK, which would print each outside the service's log.
type failureLog struct {
	log       *slog.Logger
	what      string
	sometimes *rate.Sometimes
}

func newFailureLog(log *slog.Logger, what string) failureLog {
	return failureLog{log: log, what: what, sometimes: &rate.Sometimes{Interval: time.Minute}}
}

func (f failureLog) note(err error) {
	if err != nil {
		f.sometimes.Do(func() { f.log.Warn("the OTLP collector did not take "+f.what, "error", err) })
	}
}

type spanExporter struct {
	sdktrace.SpanExporter
	failureLog
}

func newSpanExporter(ctx context.Context, endpoint string, log *slog.Logger) (sdktrace.SpanExporter, error) {
	exporter, err := otlptracehttp.New(ctx, otlptracehttp.WithEndpointURL(strings.TrimSuffix(endpoint, "/")+"/v1/traces"))
	if err != nil {
		return nil, fmt.Errorf("AREAMESH_OTLP_ENDPOINT: %w", err)
	}
	return spanExporter{exporter, newFailureLog(log, "spans")}, nil
}

func (e spanExporter) ExportSpans(ctx context.Context, spans []sdktrace.ReadOnlySpan) error {
	e.note(e.SpanExporter.ExportSpans(ctx, spans))
	return nil
}

type metricExporter struct {
	sdkmetric.Exporter
	failureLog
}

func newMetricExporter(ctx context.Context, endpoint string, log *slog.Logger) (sdkmetric.Exporter, error) {
	exporter, err := otlpmetrichttp.New(ctx, otlpmetrichttp.WithEndpointURL(strings.TrimSuffix(endpoint, "/")+"/v1/metrics"))
	if err != nil {
		return nil, fmt.Errorf("AREAMESH_OTLP_ENDPOINT: %w", err)
	}
	return metricExporter{exporter, newFailureLog(log, "metrics")}, nil
}

func (e metricExporter) Export(ctx context.Context, metrics *metricdata.ResourceMetrics) error {
	e.note(e.Exporter.Export(ctx, metrics))
	return nil
}
