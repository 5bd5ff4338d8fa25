package simulator

import (
	"context"
	"slices"
	"time"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/storage/store"
)

// direct is the context of whatever reaches the data without the network.
var direct = context.Background()

const (
	// statesKept bounds how many writes a stale read can be behind.
	statesKept = 16
	// retryWatchEvery is how often a watch that cannot reach storage tries again.
	retryWatchEvery = 100 * time.Millisecond
)

// history holds the past of each key of a bucket.
type history map[string]keyHistory

type keyHistory struct {
	changedAt time.Duration
	earlier   []store.Entry
}

// noteChange remembers the state that a request has replaced.
func (s *Storage) noteChange(r *Request, before store.Entry) {
	past := s.histories[r.Stream]
	earlier := append(past[r.Key].earlier, before)
	past[r.Key] = keyHistory{changedAt: s.world.Uptime(), earlier: earlier[max(0, len(earlier)-statesKept):]}
}

// perhapsStale returns what a Get finds: the current state of its key, or by chance an earlier one.
func (s *Storage) perhapsStale(r *Request, current store.Entry) store.Entry {
	w, earlier := s.world, s.histories[r.Stream][r.Key].earlier
	if len(earlier) == 0 || r.By == w.Operator || r.Fresh || !w.Chance(s.StaleReads) {
		return current
	}
	s.StaleReadsServed++
	return earlier[w.Random.IntN(len(earlier))]
}

// bucket is a store.Bucket as one process reaches it.
type bucket struct {
	storage *Storage
	by      *Process
	stream  Stream
	data    store.Bucket
	history history
}

func (b *bucket) request(operation Operation, key string, value []byte, expected uint64) Request {
	return Request{By: b.by, Stream: b.stream, Operation: operation, Key: key, Value: slices.Clone(value), Expected: expected}
}

func (b *bucket) isExpiredTombstone(e store.Entry) bool {
	return e.Deleted && b.storage.world.Uptime() > b.history[e.Key].changedAt+b.storage.TombstoneLife[b.stream]
}

func (b *bucket) Get(ctx context.Context, key string) (store.Entry, error) {
	r := b.storage.send(ctx, b.request(Get, key, nil, 0), b.get)
	return store.Entry{Key: key, Value: r.Value, Revision: r.Revision, Deleted: r.Value == nil && r.Revision != 0}, r.Err
}

func (b *bucket) get(r *Request) error {
	// A missing key shows in the entry.
	entry, _ := b.data.Get(direct, r.Key)
	entry = b.storage.perhapsStale(r, entry)
	r.Value = slices.Clone(entry.Value)
	if !b.isExpiredTombstone(entry) {
		r.Revision = entry.Revision
	}
	if entry.Value == nil {
		return store.ErrNotFound
	}
	return nil
}

func (b *bucket) Swap(ctx context.Context, key string, value []byte, expected uint64) (uint64, error) {
	r := b.storage.send(ctx, b.request(Write, key, value, expected), b.change)
	return r.Revision, r.Err
}

func (b *bucket) Remove(ctx context.Context, key string, revision uint64) error {
	return b.storage.send(ctx, b.request(Remove, key, nil, revision), b.change).Err
}

func (b *bucket) change(r *Request) (err error) {
	before, _ := b.data.Get(direct, r.Key)
	expected := r.Expected
	// The data keeps its tombstones, so an expired one is hidden here.
	if b.isExpiredTombstone(before) {
		if expected != 0 {
			return store.ErrConflict
		}
		expected = before.Revision
	}
	if r.Operation == Write {
		r.Revision, err = b.data.Swap(direct, r.Key, r.Value, expected)
	} else {
		err = b.data.Remove(direct, r.Key, expected)
	}
	if err == nil {
		b.storage.noteChange(r, before)
	}
	return err
}

func (b *bucket) List(ctx context.Context, filter string) ([]store.Entry, error) {
	return read(ctx, b.storage, b.request(List, filter, nil, 0), func() ([]store.Entry, error) { return b.data.List(direct, filter) })
}

func (b *bucket) Since(ctx context.Context, revision uint64) ([]store.Entry, error) {
	return read(ctx, b.storage, b.request(List, "", nil, revision), func() ([]store.Entry, error) {
		entries, err := b.data.Since(direct, revision)
		return slices.DeleteFunc(entries, b.isExpiredTombstone), err
	})
}

func (b *bucket) Page(ctx context.Context, filter string, after uint64) ([]store.Entry, bool, error) {
	var more bool
	entries, err := read(ctx, b.storage, b.request(List, filter, nil, after), func() (entries []store.Entry, err error) {
		entries, more, err = b.data.Page(direct, filter, after)
		return entries, err
	})
	return entries, more && err == nil, err
}

// Watch reports a change a message's time after it, or once the process can reach storage again.
func (b *bucket) Watch(ctx context.Context, filter string, apply func(store.Entry), synced func()) {
	s, w := b.storage, b.storage.world
	waitUntil := func(due time.Duration) bool {
		if due > w.Uptime() {
			_ = task.Sleep(ctx, due-w.Uptime())
		}
		for ctx.Err() == nil && (!s.reaches(b.by) || b.by.isUnheard()) {
			_ = task.Sleep(ctx, retryWatchEvery)
		}
		return ctx.Err() == nil
	}
	if !waitUntil(w.Uptime() + 2*w.Options.Latency) {
		return
	}
	b.data.Watch(ctx, filter, func(e store.Entry) {
		if waitUntil(b.history[e.Key].changedAt + w.latency(s.faultsFor(b.by))) {
			apply(e)
		}
	}, synced)
}

// beats is a store.Beats as one process reaches it.
type beats struct {
	*bucket
	data store.Beats
}

func (b beats) Put(ctx context.Context, key string, value []byte) error {
	return b.storage.send(ctx, b.request(Write, key, value, 0), func(r *Request) error {
		if b.by.isUnheard() {
			return store.ErrUnknown
		}
		b.history[key] = keyHistory{changedAt: b.storage.world.Uptime()}
		return b.data.Put(direct, key, r.Value)
	}).Err
}

func (b beats) Delete(ctx context.Context, key string) error {
	return b.storage.send(ctx, b.request(Remove, key, nil, 0), func(*Request) error { return b.data.Delete(direct, key) }).Err
}
