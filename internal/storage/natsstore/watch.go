package natsstore

import (
	"cmp"
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/storage/store"
)

const (
	// Notices can be lost, so a watcher also asks this often.
	pollInterval = time.Second
	// A watcher that was out of touch for longer may have missed a tombstone's
	// whole life, and loads everything again.
	longestWatchAbsence = heartbeatLife / 2
)

func (b *bucket) Watch(ctx context.Context, filter string, apply func(store.Entry), synced func()) {
	r := newReader(b, cmp.Or(filter, ">"))
	r.report = apply
	if err := checkFilter(r.filter); err != nil {
		slog.Error("cannot watch a bucket", "bucket", b.name, "error", err)
		<-ctx.Done()
		return
	}
	var backoff task.Backoff
	for {
		// Every failure has the same cure, and the connection reports outages.
		_ = r.follow(ctx, func() {
			backoff = task.Backoff{}
			if synced != nil {
				synced()
			}
		})
		if backoff.Wait(ctx) != nil {
			return
		}
	}
}

// follow loads the bucket, and then reads on whenever the leader announces a write, until something fails.
func (r *reader) follow(ctx context.Context, synced func()) error {
	var announced atomic.Uint64
	heard := make(chan nats.Header, maxQueuedNotices)
	notices, err := r.bucket.conn.Subscribe(r.bucket.notices+r.filter, func(msg *nats.Msg) {
		announced.Store(number(msg.Header, jetstream.SequenceHeader))
		select {
		case heard <- msg.Header:
		default:
		}
	})
	if err != nil {
		return err
	}
	defer func() { _ = notices.Unsubscribe() }()
	poll := func() error {
		reloaded, err := r.catchUp(ctx, longestWatchAbsence)
		if reloaded {
			// Absence counts from the end of a load, or one slow load would lead to the next.
			r.caughtUpAt = time.Now()
			synced()
		}
		return err
	}
	r.caughtUpAt = time.Time{}
	err = poll()

	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()
	for err == nil {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case notice := <-heard:
			r.takeNotice(notice)
			for len(heard) > 0 {
				r.takeNotice(<-heard)
			}
			err = r.readTo(ctx, announced.Load())
		case <-ticker.C:
			err = poll()
		}
	}
	return err
}
