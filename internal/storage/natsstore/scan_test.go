package natsstore

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/areamesh/areamesh/internal/testkit/natstest"
)

// The reader is so far from NATS that two heartbeats land during each of its requests.
func TestAScanEndsThoughWritesComeFasterThanAnswers(t *testing.T) {
	t.Parallel()
	const processes, mostRequests = 4, 20
	url := natstest.Single(t)
	near := get(Provision(t.Context(), natstest.Connect(t, url), "w", 0))
	var beats, requests atomic.Int64
	beat := func() { _ = near.Heartbeats.Put(t.Context(), fmt.Sprint("p", beats.Add(1)%processes), nil) }
	for range processes {
		beat()
	}
	ctx, giveUp := context.WithCancel(t.Context())
	defer giveUp()
	var reading atomic.Bool
	far := get(Open(ctx, tap{beforeWrite: func() {
		if !reading.Load() {
			return
		}
		beat()
		beat()
		if requests.Add(1) > mostRequests {
			giveUp()
		}
	}}.connect(t, url), "w"))

	reading.Store(true)
	entries, err := far.Heartbeats.List(ctx, "")
	reading.Store(false)
	if err != nil || len(entries) != processes {
		t.Errorf("after %d requests: %d of %d heartbeats, %v", requests.Load(), len(entries), processes, err)
	}
}
