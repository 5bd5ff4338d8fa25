package natsstore

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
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
	longestAbsence = heartbeatLife / 2
)

var errOutOfTouch = errors.New("the watcher may have missed a change")

// watcher reads a bucket's stream from where it left off, whenever the leader
// announces a write.
type watcher struct {
	bucket *bucket
	filter string
	apply  func(store.Entry)

	instance string            // tells a recreated bucket, whose revisions start again
	cursor   uint64            // the highest revision read
	live     map[string]uint64 // the revision last applied, by key
}

func (b *bucket) Watch(ctx context.Context, filter string, apply func(store.Entry), synced func()) {
	w := &watcher{bucket: b, filter: cmp.Or(filter, ">"), apply: apply, live: map[string]uint64{}}
	if err := checkFilter(w.filter); err != nil {
		slog.Error("cannot watch a bucket", "bucket", b.name, "error", err)
		<-ctx.Done()
		return
	}
	var backoff task.Backoff
	for {
		// Every failure has the same cure, and the connection reports outages.
		_ = w.run(ctx, func() {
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

// run loads the bucket and follows it until something fails.
func (w *watcher) run(ctx context.Context, synced func()) error {
	var announced atomic.Uint64
	wake := make(chan struct{}, 1)
	notices, err := w.bucket.conn.Subscribe(w.bucket.notices+w.filter, func(msg *nats.Msg) {
		announced.Store(number(msg.Header, jetstream.SequenceHeader))
		select {
		case wake <- struct{}{}:
		default:
		}
	})
	if err != nil {
		return err
	}
	defer func() { _ = notices.Unsubscribe() }()
	if err := w.reload(ctx); err != nil {
		return err
	}
	lastPoll := time.Now()
	synced()

	poll := time.NewTicker(pollInterval)
	defer poll.Stop()
	for err == nil {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-wake:
			err = w.readTo(ctx, announced.Load())
		case <-poll.C:
			err = w.poll(ctx)
			if time.Since(lastPoll) > longestAbsence {
				return errOutOfTouch
			}
			lastPoll = time.Now()
		}
	}
	return err
}

func (w *watcher) reload(ctx context.Context) error {
	info, err := w.bucket.info(ctx)
	if err != nil {
		return err
	}
	latest, err := w.bucket.load(ctx, w.filter)
	if err != nil {
		return err
	}
	instance := info.Config.Metadata[instanceKey]
	recreated := instance != w.instance
	for _, key := range slices.Sorted(maps.Keys(w.live)) {
		if _, kept := latest[key]; !kept || recreated {
			// The lowest revision that its tombstone can have had.
			w.apply(store.Entry{Key: key, Revision: w.live[key] + 1, Deleted: true})
			delete(w.live, key)
		}
	}
	if recreated {
		w.instance = instance
		w.cursor = 0
	}
	byRevision := func(a, b store.Entry) int { return cmp.Compare(a.Revision, b.Revision) }
	for _, entry := range slices.SortedFunc(maps.Values(latest), byRevision) {
		w.advance(entry)
	}
	return nil
}

func (w *watcher) poll(ctx context.Context) error {
	info, err := w.bucket.info(ctx)
	if err != nil {
		return err
	}
	if info.Config.Metadata[instanceKey] != w.instance {
		return errOutOfTouch
	}
	return w.readTo(ctx, info.State.LastSequence)
}

func (w *watcher) readTo(ctx context.Context, revision uint64) error {
	for w.cursor < revision {
		page, _, err := w.bucket.page(ctx, w.filter, w.cursor, revision)
		if err != nil || len(page) == 0 {
			return err
		}
		for _, r := range page {
			w.advance(w.bucket.entry(r))
		}
	}
	return nil
}

// advance applies an entry, unless it is old or removes a key never reported.
func (w *watcher) advance(entry store.Entry) {
	if entry.Revision <= w.cursor {
		return
	}
	w.cursor = entry.Revision
	if !entry.Deleted {
		w.live[entry.Key] = entry.Revision
	} else if _, known := w.live[entry.Key]; known {
		delete(w.live, entry.Key)
	} else {
		return
	}
	w.apply(entry)
}
