// Package telemetry is what one service tells its operator: metrics, traces and health.
// It uses none of OpenTelemetry's globals, because several services may share a process.
package telemetry

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.opentelemetry.io/otel/attribute"
	prometheusexporter "go.opentelemetry.io/otel/exporters/prometheus"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/metric/noop"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/areamesh/areamesh/internal/process/tracing"
)

// flushTimeout is how long a collector that does not answer can hold a service's end up.
const flushTimeout = 2 * time.Second

// Outputs is the part of a service's configuration that says where its telemetry goes.
type Outputs struct {
	AdminListen  string  `split_words:"true" desc:"The address of /healthz, /readyz and /metrics; none if empty"`
	Pprof        bool    `desc:"Also serve /debug/pprof/ there"`
	OTLPEndpoint string  `split_words:"true" desc:"The URL of a collector that takes traces and metrics as OTLP over HTTP"`
	TraceSample  float64 `split_words:"true" default:"1" desc:"The share of logins, migrations and room entries to trace, from 0 to 1"`
}

// Validate names the first setting that is wrong.
func (o Outputs) Validate() error {
	if _, _, err := net.SplitHostPort(o.AdminListen); err != nil && o.AdminListen != "" {
		return fmt.Errorf("AREAMESH_ADMIN_LISTEN: %q is not an address such as 127.0.0.1:9090", o.AdminListen)
	}
	if o.Pprof && o.AdminListen == "" {
		return errors.New("AREAMESH_PPROF needs AREAMESH_ADMIN_LISTEN, the address to serve it on")
	}
	if inRange := o.TraceSample >= 0 && o.TraceSample <= 1; !inRange {
		return fmt.Errorf("AREAMESH_TRACE_SAMPLE: %v is not from 0 to 1", o.TraceSample)
	}
	if o.OTLPEndpoint == "" {
		return nil
	}
	// The value is not quoted, since it may hold a credential.
	switch u, err := url.Parse(o.OTLPEndpoint); {
	case err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https":
		return errors.New("AREAMESH_OTLP_ENDPOINT is not a URL such as http://127.0.0.1:4318")
	case u.User != nil || u.RawQuery != "":
		return errors.New("AREAMESH_OTLP_ENDPOINT takes no user or query; put credentials in OTEL_EXPORTER_OTLP_HEADERS")
	}
	return nil
}

// Service describes one run of a service.
type Service struct {
	Name, ID, Version string
	Log               *slog.Logger
	// Healthy says why the service should be restarted, and Ready why it should get no work.
	Healthy, Ready func() error
	// Storage, if not nil, says why the world's storage takes no changes. That fails readiness too, unless the prober leaves it out.
	Storage func() error
}

// Telemetry belongs to one service. Its methods work, and export nothing, if no output is set.
type Telemetry struct {
	service    Service
	registry   *prometheus.Registry
	meter      metric.Meter
	histograms histograms
	// tracer is nil while tracing is off.
	tracer     trace.Tracer
	leaveAdmin func()
	flushers   []func(context.Context) error
}

// Start opens outputs that have passed Validate.
func Start(ctx context.Context, outputs Outputs, service Service) (_ *Telemetry, err error) {
	t := &Telemetry{service: service, meter: noop.Meter{}, histograms: histograms{since: time.Now()}, leaveAdmin: func() {}}
	defer func() {
		if err != nil {
			t.Close()
		}
	}()
	identity := resource.NewSchemaless(
		attribute.String("service.namespace", "areamesh"), attribute.String("service.name", service.Name),
		attribute.String("service.instance.id", service.ID), attribute.String("service.version", service.Version))
	if err := t.startMetrics(ctx, outputs, identity); err != nil {
		return nil, err
	}
	if outputs.OTLPEndpoint != "" && outputs.TraceSample > 0 {
		exporter, err := newSpanExporter(ctx, outputs.OTLPEndpoint, service.Log)
		if err != nil {
			return nil, err
		}
		provider := sdktrace.NewTracerProvider(sdktrace.WithResource(identity), sdktrace.WithBatcher(exporter),
			sdktrace.WithSampler(sdktrace.ParentBased(sdktrace.TraceIDRatioBased(outputs.TraceSample))))
		t.tracer = provider.Tracer(tracing.Scope)
		t.flushers = append(t.flushers, provider.Shutdown)
	}
	if outputs.AdminListen != "" {
		err = t.joinAdmin(outputs)
	}
	return t, err
}

func (t *Telemetry) startMetrics(ctx context.Context, outputs Outputs, identity *resource.Resource) error {
	var readers []sdkmetric.Option
	if outputs.AdminListen != "" {
		t.registry = prometheus.NewRegistry()
		reader, err := prometheusexporter.New(
			prometheusexporter.WithRegisterer(t.registry), prometheusexporter.WithProducer(&t.histograms), prometheusexporter.WithoutScopeInfo(),
			prometheusexporter.WithResourceAsConstantLabels(attribute.NewAllowKeysFilter("service.name", "service.instance.id")))
		if err != nil {
			return err
		}
		readers = append(readers, sdkmetric.WithReader(reader))
	}
	if outputs.OTLPEndpoint != "" {
		exporter, err := newMetricExporter(ctx, outputs.OTLPEndpoint, t.service.Log)
		if err != nil {
			return err
		}
		readers = append(readers, sdkmetric.WithReader(sdkmetric.NewPeriodicReader(exporter, sdkmetric.WithProducer(&t.histograms))))
	}
	if len(readers) > 0 {
		provider := sdkmetric.NewMeterProvider(append(readers, sdkmetric.WithResource(identity))...)
		t.meter = provider.Meter(tracing.Scope)
		t.flushers = append(t.flushers, provider.Shutdown)
	}
	return nil
}

// Close sends what is left to the collector.
func (t *Telemetry) Close() {
	t.leaveAdmin()
	ctx, cancel := context.WithTimeout(context.Background(), flushTimeout)
	defer cancel()
	var flushing sync.WaitGroup
	for _, flush := range t.flushers {
		flushing.Go(func() { _ = flush(ctx) })
	}
	flushing.Wait()
}

// Trace starts a span in ctx's trace, or a new trace if ctx has none. End it with tracing.End.
func (t *Telemetry) Trace(ctx context.Context, name string) (context.Context, trace.Span) {
	if t.tracer == nil {
		return ctx, tracing.None
	}
	return t.tracer.Start(ctx, name)
}

// Continue starts a span under what tracing.Parent gave. Without a parent it traces nothing.
func (t *Telemetry) Continue(ctx context.Context, parent, name string) (context.Context, trace.Span) {
	if t.tracer != nil && parent != "" {
		if under, ok := tracing.Under(ctx, parent); ok {
			return t.tracer.Start(under, name, trace.WithSpanKind(trace.SpanKindServer))
		}
	}
	return ctx, tracing.None
}
