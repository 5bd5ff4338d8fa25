package natsstore

import (
	"context"
	"maps"
	"time"

	"github.com/areamesh/areamesh/internal/storage/store"
)

// listing remembers a bucket's live entries from one List to the next, so that only what was
// written since is read. It suits a bucket that is listed often and holds mostly tombstones.
type listing struct {
	turn     chan struct{}
	instance string
	cursor   uint64
	readAt   time.Time
	live     map[string]store.Entry
}

func newListing() *listing { return &listing{turn: make(chan struct{}, 1)} }

// refresh returns the live entries, as a whole load of the bucket would.
func (l *listing) refresh(ctx context.Context, b *bucket) (map[string]store.Entry, error) {
	select {
	case l.turn <- struct{}{}:
		defer func() { <-l.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	for {
		began := time.Now()
		info, err := b.info(ctx)
		if err != nil {
			return nil, err
		}
		instance := info.Config.Metadata[instanceKey]
		whole := instance != l.instance || l.live == nil || l.stale(b)
		if whole {
			l.instance = instance
			l.cursor = 0
			l.readAt = began
			l.live = map[string]store.Entry{}
		}
		if info.State.LastSequence > l.cursor {
			if err := b.scan(ctx, ">", l.cursor, func(r record) { l.apply(b.entry(r)) }); err != nil {
				return nil, err
			}
		}
		if whole || !l.stale(b) {
			l.readAt = began
			return maps.Clone(l.live), nil
		}
	}
}

// stale is true well before a tombstone can have come and expired unseen.
func (l *listing) stale(b *bucket) bool { return time.Since(l.readAt) > b.tombstoneLife/2 }

func (l *listing) apply(entry store.Entry) {
	l.cursor = entry.Revision
	if entry.Deleted {
		delete(l.live, entry.Key)
	} else {
		l.live[entry.Key] = entry
	}
}
