package bench

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"sync/atomic"

	"github.com/nats-io/nats.go"

	"github.com/areamesh/areamesh/tools/internal/ops/console"
	"github.com/areamesh/areamesh/tools/internal/run/cluster"
)

// feedBytes is the running totals of all hosts and all gateways.
type feedBytes struct{ published, received float64 }

func (r *rig) readFeed(ctx context.Context) (feedBytes, error) {
	published, hostsErr := r.sumCounter(ctx, cluster.Host, "feed_bytes_published")
	received, gatewaysErr := r.sumCounter(ctx, cluster.Gateway, "feed_bytes_received")
	return feedBytes{published: published, received: received}, errors.Join(hostsErr, gatewaysErr)
}

func (f feedBytes) fanoutSince(earlier feedBytes) float64 {
	return (f.received - earlier.received) / max(f.published-earlier.published, 1)
}

// sumCounter adds up one of the counters of a service's copies.
func (r *rig) sumCounter(ctx context.Context, service cluster.Service, name string) (sum float64, err error) {
	series := regexp.MustCompile(`(?m)^areamesh_events_total\{.*event="` + name + `".*\} (\S+)$`)
	for _, address := range r.admins[service] {
		metrics, err := fetch(ctx, address, "/metrics")
		if err != nil {
			return 0, err
		}
		sample := series.FindSubmatch(metrics)
		if sample == nil {
			return 0, fmt.Errorf("a copy of %s has no counter %s", service, name)
		}
		value, _ := strconv.ParseFloat(string(sample[1]), 64)
		sum += value
	}
	return sum, nil
}

// journalCount adds up the payloads that are sent to the journal's stream.
type journalCount struct {
	*nats.Subscription
	bytes atomic.Int64
}

func countJournal(world console.Client) (c *journalCount, err error) {
	c = &journalCount{}
	c.Subscription, err = world.Conn.Subscribe(world.World+".v1.journal.>", func(msg *nats.Msg) { c.bytes.Add(int64(len(msg.Data))) })
	return c, err
}
