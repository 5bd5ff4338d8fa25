package telemetry

import (
	"context"
	"sync"
	"sync/atomic"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
)

const (
	prefix = "areamesh."
	// maxSeries bounds one counter's combinations of labels. Any beyond it count as "other".
	maxSeries = 256
	maxLabels = 2
)

// Units that Prometheus adds to a metric's name.
const (
	Seconds = "s"
	Bytes   = "By"
)

// Metric describes a counter or a gauge.
type Metric struct {
	Name, Unit, Help string
	// Labels names up to two labels. Their values are given in the same order.
	Labels []string
}

// Report gives the present value of one series.
type Report func(value float64, labels ...string)

// Gauge has read called, on another goroutine, whenever metrics are collected.
func (t *Telemetry) Gauge(m Metric, read func(Report)) {
	_, err := t.meter.Float64ObservableGauge(prefix+m.Name, metric.WithUnit(m.Unit), metric.WithDescription(m.Help), m.callback(read))
	t.noteUndefined(m, err)
}

// Total is Gauge for a value that only rises.
func (t *Telemetry) Total(m Metric, read func(Report)) {
	_, err := t.meter.Float64ObservableCounter(prefix+m.Name, metric.WithUnit(m.Unit), metric.WithDescription(m.Help), m.callback(read))
	t.noteUndefined(m, err)
}

func (t *Telemetry) noteUndefined(m Metric, err error) {
	if err != nil {
		t.service.Log.Error("a metric could not be defined", "metric", m.Name, "error", err)
	}
}

func (m Metric) callback(read func(Report)) metric.Float64ObservableOption {
	return metric.WithFloat64Callback(func(_ context.Context, observer metric.Float64Observer) error {
		read(func(value float64, labels ...string) {
			attributes := make([]attribute.KeyValue, len(m.Labels))
			for i, name := range m.Labels {
				attributes[i] = attribute.String(name, labels[i])
			}
			observer.Observe(value, metric.WithAttributes(attributes...))
		})
		return nil
	})
}

// Counter is a total that is kept in plain integers, one for each combination of labels.
type Counter struct {
	lock   sync.Mutex
	series map[[maxLabels]string]*atomic.Int64
}

// Counter defines a counter.
func (t *Telemetry) Counter(m Metric) *Counter {
	c := &Counter{series: map[[maxLabels]string]*atomic.Int64{}}
	t.Total(m, func(report Report) {
		c.lock.Lock()
		defer c.lock.Unlock()
		for labels, count := range c.series {
			report(float64(count.Load()), labels[:]...)
		}
	})
	return c
}

// With returns the integer of one series, which is exported from then on. Ask for the expected
// ones at the start: rate() misses the event that creates a series.
func (c *Counter) With(labels ...string) *atomic.Int64 {
	var key [maxLabels]string
	copy(key[:], labels)
	c.lock.Lock()
	defer c.lock.Unlock()
	if c.series[key] == nil && len(c.series) >= maxSeries {
		key = [maxLabels]string{"other", "other"}
	}
	if c.series[key] == nil {
		c.series[key] = new(atomic.Int64)
	}
	return c.series[key]
}
