package telemetry

import (
	"bytes"
	"io"
	"log/slog"
	"math"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/process/tracing"
)

func start(t *testing.T, outputs Outputs, log io.Writer) *Telemetry {
	t.Helper()
	started, err := Start(t.Context(), outputs, Service{Name: "test", ID: "test-1", Log: slog.New(slog.NewTextHandler(log, nil))})
	if err != nil {
		t.Fatal(err)
	}
	return started
}

func TestBadSettingsAreNamedAndCredentialsAreNot(t *testing.T) {
	for _, c := range []struct {
		outputs  Outputs
		variable string
	}{
		{Outputs{AdminListen: "9090"}, "AREAMESH_ADMIN_LISTEN"},
		{Outputs{Pprof: true}, "AREAMESH_PPROF"},
		{Outputs{TraceSample: 1.5}, "AREAMESH_TRACE_SAMPLE"},
		{Outputs{TraceSample: math.NaN()}, "AREAMESH_TRACE_SAMPLE"},
		{Outputs{OTLPEndpoint: "localhost:4318"}, "AREAMESH_OTLP_ENDPOINT"},
		{Outputs{OTLPEndpoint: "https://me:sesame@localhost"}, "AREAMESH_OTLP_ENDPOINT"},
	} {
		if err := c.outputs.Validate(); err == nil || !strings.HasPrefix(err.Error(), c.variable) || strings.Contains(err.Error(), "sesame") {
			t.Errorf("%+v gives %v, want an error about %s", c.outputs, err, c.variable)
		}
	}
}

func TestATakenPortIsNamed(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	if _, err := Start(t.Context(), Outputs{AdminListen: taken.Addr().String()}, Service{}); err == nil || !strings.Contains(err.Error(), "AREAMESH_ADMIN_LISTEN") {
		t.Fatalf("got %v", err)
	}
}

func TestAScrapeHasBucketsAndBoundedLabels(t *testing.T) {
	tel := start(t, Outputs{AdminListen: "127.0.0.1:0"}, io.Discard)
	defer tel.Close()
	waits := tel.Histogram("wait", "Waits.")
	for _, d := range []time.Duration{time.Millisecond, time.Millisecond + 1, time.Minute} {
		waits.Record(d)
	}
	things := tel.Counter(Metric{Name: "things", Help: "Things.", Labels: []string{"kind"}})
	for i := range maxSeries + 7 {
		things.With(strconv.Itoa(i)).Add(1)
	}
	scrape := httptest.NewRecorder()
	(&admin{members: []*Telemetry{tel}}).routes(false).ServeHTTP(scrape, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/metrics", nil))
	text := strings.ReplaceAll(scrape.Body.String(), `service_instance_id="test-1",service_name="test"`, "")
	for _, line := range []string{
		`areamesh_wait_seconds_bucket{,le="0.0005"} 0`, `areamesh_wait_seconds_bucket{,le="0.001"} 1`, `areamesh_wait_seconds_bucket{,le="10"} 2`,
		`areamesh_wait_seconds_count{} 3`, `areamesh_wait_seconds_sum{} 60.002000001`, `areamesh_things_total{kind="other",} 7`,
	} {
		if !strings.Contains(text, line+"\n") {
			t.Errorf("the scrape lacks %s", line)
		}
	}
}

func TestAFailingCollectorIsLogged(t *testing.T) {
	collector := httptest.NewServer(http.NotFoundHandler())
	defer collector.Close()
	var log bytes.Buffer
	tel := start(t, Outputs{OTLPEndpoint: collector.URL + "/", TraceSample: 1}, &log)
	_, span := tel.Trace(t.Context(), "work")
	span.End()
	tel.Close()
	if !strings.Contains(log.String(), "did not take spans") || !strings.Contains(log.String(), "404") {
		t.Fatalf("the log holds %q", log.String())
	}
}

func TestRecordingAndUntracedWorkAllocateNothing(t *testing.T) {
	tel := start(t, Outputs{TraceSample: 1}, io.Discard)
	defer tel.Close()
	waits, things := tel.Histogram("wait", "Waits."), tel.Counter(Metric{Name: "things", Labels: []string{"kind"}})
	if allocations := testing.AllocsPerRun(100, func() {
		waits.Record(time.Millisecond)
		things.With("one").Add(1)
		ctx, span := tel.Trace(t.Context(), "work")
		ctx, request := tracing.Request(ctx, "subject")
		_, handler := tel.Continue(ctx, tracing.Parent(ctx), "handler")
		tracing.End(handler, nil)
		tracing.End(request, nil)
		tracing.End(span, nil)
	}); allocations != 0 {
		t.Fatalf("%v allocations", allocations)
	}
}
