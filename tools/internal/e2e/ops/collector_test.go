package ops

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	metricspb "go.opentelemetry.io/proto/otlp/metrics/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/process/telemetry"
)

// collector is an OTLP endpoint. Read it once the world is closed, which sends everything.
type collector struct {
	outputs telemetry.Outputs
	lock    sync.Mutex
	raw     []byte
	spans   []span
	metrics map[string]*metricspb.Metric
}

type span struct {
	trace, id, parent, name, failure string
	// attributes includes those of the resource.
	attributes map[string]string
}

func (s span) String() string { return s.attributes["service.name"] + ":" + s.name }

func collect(t *testing.T, sample float64) *collector {
	c := &collector{metrics: map[string]*metricspb.Metric{}}
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err == nil {
			err = c.take(r.URL.Path, body)
		}
		if err != nil {
			t.Errorf("the collector got a bad request: %v", err)
		}
	}))
	t.Cleanup(server.Close)
	c.outputs = telemetry.Outputs{OTLPEndpoint: server.URL, TraceSample: sample}
	return c
}

func (c *collector) take(path string, body []byte) error {
	c.lock.Lock()
	defer c.lock.Unlock()
	c.raw = append(c.raw, body...)
	switch path {
	case "/v1/traces":
		var data tracepb.TracesData
		err := proto.Unmarshal(body, &data)
		for _, from := range data.ResourceSpans {
			for _, scope := range from.ScopeSpans {
				for _, s := range scope.Spans {
					attributes := map[string]string{}
					for _, pair := range slices.Concat(from.Resource.Attributes, s.Attributes) {
						attributes[pair.Key] = pair.Value.GetStringValue()
					}
					c.spans = append(c.spans, span{string(s.TraceId), string(s.SpanId), string(s.ParentSpanId), s.Name, s.Status.GetMessage(), attributes})
				}
			}
		}
		return err
	case "/v1/metrics":
		var data metricspb.MetricsData
		err := proto.Unmarshal(body, &data)
		for _, from := range data.ResourceMetrics {
			for _, scope := range from.ScopeMetrics {
				for _, m := range scope.Metrics {
					c.metrics[m.Name] = m
				}
			}
		}
		return err
	}
	return fmt.Errorf("no such path: %s", path)
}

// matches takes "service:name", then any number of " attribute=value".
func (s span) matches(pattern string) bool {
	parts := strings.Split(pattern, " areamesh.")
	return s.String() == parts[0] && !slices.ContainsFunc(parts[1:], func(pair string) bool {
		key, value, _ := strings.Cut(pair, "=")
		return s.attributes["areamesh."+key] != value
	})
}

// wantTrace requires one trace, in one piece, with a span for each pattern. The first is its root.
func (c *collector) wantTrace(t *testing.T, patterns ...string) {
	t.Helper()
	c.lock.Lock()
	defer c.lock.Unlock()
	var lacks []string
	for _, root := range c.spans {
		if root.parent != "" || !root.matches(patterns[0]) {
			continue
		}
		tree := []span{root}
		for i := 0; i < len(tree); i++ {
			for _, s := range c.spans {
				if s.trace == root.trace && s.parent == tree[i].id {
					tree = append(tree, s)
				}
			}
		}
		missing := slices.DeleteFunc(slices.Clone(patterns), func(pattern string) bool {
			return slices.ContainsFunc(tree, func(s span) bool { return s.matches(pattern) })
		})
		if len(missing) == 0 {
			return
		}
		lacks = append(lacks, fmt.Sprintf("%v lacks %q", tree, missing))
	}
	t.Errorf("of %d spans, no trace from %q is whole: %s", len(c.spans), patterns[0], strings.Join(lacks, "\n"))
}
