// Package memstore implements the store's interfaces in memory, for tests and simulations.
// It never loses or delays a write: a test that wants faults wraps it. Tombstones never expire.
package memstore

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sort"
	"strings"
	"sync"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/base/wildcard"
	"github.com/areamesh/areamesh/internal/storage/store"
)

// Bucket is a store.Bucket. The zero value is empty and ready to use.
type Bucket struct {
	mutex    sync.Mutex
	entries  map[string]store.Entry
	revision uint64
	written  task.Signal
	// changes lists the writes in order, so that reading what is new costs only that. Some have been replaced since.
	changes []change
}

type change struct {
	key      string
	revision uint64
}

func (b *Bucket) isReplaced(c change) bool { return b.entries[c.key].Revision != c.revision }

var _ store.Bucket = (*Bucket)(nil)

// Get implements store.Bucket.
func (b *Bucket) Get(ctx context.Context, key string) (store.Entry, error) {
	if err := unanswered(ctx); err != nil {
		return store.Entry{}, err
	}
	b.mutex.Lock()
	defer b.mutex.Unlock()
	entry, found := b.entries[key]
	entry.Key = key
	entry.Value = slices.Clone(entry.Value)
	if !found || entry.Deleted {
		return entry, fmt.Errorf("key %q: %w", key, store.ErrNotFound)
	}
	return entry, nil
}

// Swap implements store.Bucket.
func (b *Bucket) Swap(ctx context.Context, key string, value []byte, expected uint64) (uint64, error) {
	// A nil value would read as absent.
	return b.write(ctx, store.Entry{Key: key, Value: append([]byte{}, value...)}, expected)
}

// Remove implements store.Bucket.
func (b *Bucket) Remove(ctx context.Context, key string, revision uint64) error {
	if revision == 0 {
		return fmt.Errorf("removing key %q needs its revision, not 0", key)
	}
	_, err := b.write(ctx, store.Entry{Key: key, Deleted: true}, revision)
	return err
}

func (b *Bucket) write(ctx context.Context, entry store.Entry, expected uint64) (uint64, error) {
	if err := unanswered(ctx); err != nil {
		return 0, err
	}
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if b.entries[entry.Key].Revision != expected {
		return 0, fmt.Errorf("key %q: %w", entry.Key, store.ErrConflict)
	}
	if b.entries == nil {
		b.entries = map[string]store.Entry{}
	}
	b.revision++
	entry.Revision = b.revision
	b.entries[entry.Key] = entry
	b.changes = append(b.changes, change{entry.Key, entry.Revision})
	if len(b.changes) > 2*len(b.entries) {
		b.changes = slices.DeleteFunc(b.changes, b.isReplaced)
	}
	b.written.Raise()
	return entry.Revision, nil
}

// List implements store.Bucket.
func (b *Bucket) List(ctx context.Context, filter string) ([]store.Entry, error) {
	if err := unanswered(ctx); err != nil {
		return nil, err
	}
	entries, _ := b.since(filter, 0)
	entries = slices.DeleteFunc(entries, func(e store.Entry) bool { return e.Deleted })
	slices.SortFunc(entries, func(a, b store.Entry) int { return strings.Compare(a.Key, b.Key) })
	return entries, nil
}

// Since implements store.Bucket.
func (b *Bucket) Since(ctx context.Context, revision uint64) ([]store.Entry, error) {
	if err := unanswered(ctx); err != nil {
		return nil, err
	}
	entries, _ := b.since("", revision)
	return entries, nil
}

// bucketPage is small, so that tests turn pages.
const bucketPage = 300

// Page implements store.Bucket.
func (b *Bucket) Page(ctx context.Context, filter string, after uint64) ([]store.Entry, bool, error) {
	if err := unanswered(ctx); err != nil {
		return nil, false, err
	}
	entries, _ := b.since(filter, after)
	return entries[:min(len(entries), bucketPage)], len(entries) > bucketPage, nil
}

// Watch implements store.Bucket. As with NATS, a slow watcher sees only a key's latest value.
func (b *Bucket) Watch(ctx context.Context, filter string, apply func(store.Entry), synced func()) {
	live := map[string]bool{}
	for cursor := uint64(0); ctx.Err() == nil; {
		var entries []store.Entry
		entries, cursor = b.since(filter, cursor)
		for _, entry := range entries {
			if !entry.Deleted || live[entry.Key] {
				live[entry.Key] = !entry.Deleted
				apply(entry)
			}
		}
		if synced != nil {
			synced()
			synced = nil
		}
		// The loop's own condition notices the end of ctx.
		_ = b.written.Until(ctx, func() bool { return b.latest() > cursor })
	}
}

func (b *Bucket) latest() uint64 {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return b.revision
}

// since returns the matching entries above a revision, oldest first, and the bucket's latest revision.
func (b *Bucket) since(filter string, revision uint64) (entries []store.Entry, latest uint64) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	first := sort.Search(len(b.changes), func(i int) bool { return b.changes[i].revision > revision })
	for _, c := range b.changes[first:] {
		if !b.isReplaced(c) && wildcard.Matches(cmp.Or(filter, ">"), c.key) {
			entry := b.entries[c.key]
			entry.Value = slices.Clone(entry.Value)
			entries = append(entries, entry)
		}
	}
	return entries, b.revision
}

func unanswered(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return fmt.Errorf("%w: %w", store.ErrUnknown, err)
	}
	return nil
}
