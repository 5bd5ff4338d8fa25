package telemetry

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/sdk/instrumentation"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/areamesh/areamesh/internal/process/tracing"
)

// bounds are in seconds. They include the length of a tick at 60, 30, 20 and 10 Hz.
var bounds = [...]float64{0.0001, 0.00025, 0.0005, 0.001, 0.002, 0.004, 0.008, 0.0167, 0.0334, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10}

// Histogram counts durations. Unlike the SDK's, it is exported while still empty, so that an
// operator can tell a quiet service from a missing metric.
type Histogram struct {
	name, help string
	buckets    [len(bounds) + 1]atomic.Uint64
	sum        atomic.Int64
}

// Histogram defines a histogram of seconds.
func (t *Telemetry) Histogram(name, help string) *Histogram {
	h := &Histogram{name: prefix + name, help: help}
	t.histograms.lock.Lock()
	defer t.histograms.lock.Unlock()
	t.histograms.all = append(t.histograms.all, h)
	return h
}

// Record neither locks nor allocates.
func (h *Histogram) Record(d time.Duration) {
	bucket, _ := slices.BinarySearch(bounds[:], d.Seconds())
	h.buckets[bucket].Add(1)
	h.sum.Add(int64(d))
}

// Since records the time that has passed since began.
func (h *Histogram) Since(began time.Time) { h.Record(time.Since(began)) }

type histograms struct {
	since time.Time
	lock  sync.Mutex
	all   []*Histogram
}

// Produce implements the SDK's metric.Producer.
func (hs *histograms) Produce(context.Context) ([]metricdata.ScopeMetrics, error) {
	hs.lock.Lock()
	defer hs.lock.Unlock()
	if len(hs.all) == 0 {
		return nil, nil
	}
	scope := metricdata.ScopeMetrics{Scope: instrumentation.Scope{Name: tracing.Scope}}
	for _, h := range hs.all {
		point := metricdata.HistogramDataPoint[float64]{
			StartTime: hs.since, Time: time.Now(), Bounds: slices.Clone(bounds[:]), Sum: time.Duration(h.sum.Load()).Seconds(),
		}
		for i := range h.buckets {
			count := h.buckets[i].Load()
			point.BucketCounts = append(point.BucketCounts, count)
			point.Count += count
		}
		scope.Metrics = append(scope.Metrics, metricdata.Metrics{
			Name: h.name, Description: h.help, Unit: Seconds,
			Data: metricdata.Histogram[float64]{Temporality: metricdata.CumulativeTemporality, DataPoints: []metricdata.HistogramDataPoint[float64]{point}},
		})
	}
	return []metricdata.ScopeMetrics{scope}, nil
}
