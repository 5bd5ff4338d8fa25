package memstore

import (
	"context"
	"errors"
	"time"

	"github.com/areamesh/areamesh/internal/storage/store"
)

// BeatLife is how long a heartbeat stays after it was put.
const BeatLife = 15 * time.Second

// Beats is a store.Beats.
type Beats struct {
	Bucket
	// After calls f once a delay has passed. If it is nil, heartbeats never expire.
	After func(delay time.Duration, f func())
}

var _ store.Beats = (*Beats)(nil)

// Put implements store.Beats.
func (b *Beats) Put(ctx context.Context, key string, value []byte) error {
	revision, err := b.overwrite(ctx, store.Entry{Key: key, Value: append([]byte{}, value...)})
	if err == nil && b.After != nil {
		// The removal conflicts if a later heartbeat has replaced this one.
		b.After(BeatLife, func() { _ = b.Remove(context.WithoutCancel(ctx), key, revision) })
	}
	return err
}

// Delete implements store.Beats.
func (b *Beats) Delete(ctx context.Context, key string) error {
	_, err := b.overwrite(ctx, store.Entry{Key: key, Deleted: true})
	return err
}

func (b *Beats) overwrite(ctx context.Context, entry store.Entry) (uint64, error) {
	for {
		// A missing key has a revision too, and write reports the end of ctx.
		current, _ := b.Get(ctx, entry.Key)
		revision, err := b.write(ctx, entry, current.Revision)
		if !errors.Is(err, store.ErrConflict) {
			return revision, err
		}
	}
}

// New returns an empty store. Its heartbeats and blanks expire by after, which may be nil.
func New(after func(delay time.Duration, f func())) *store.Store {
	log := &Log{}
	return &store.Store{
		Areas: &Bucket{}, Migrations: &Bucket{}, Rooms: &Bucket{}, Players: &Bucket{}, Levels: &Bucket{},
		Heartbeats: &Beats{After: after}, Journal: log, Shelf: &Shelf{Log: log, After: after},
		Outbox: &Outbox{Instance: "memory", After: after},
	}
}
