package simulator

import (
	"context"
	"slices"

	"github.com/areamesh/areamesh/internal/storage/store"
)

// remoteOutbox is a store.Outbox as one process reaches it.
type remoteOutbox struct {
	storage *Storage
	by      *Process
	data    store.Outbox
}

func (o *remoteOutbox) Append(ctx context.Context, name string, data []byte) error {
	r := Request{By: o.by, Stream: Outbox, Operation: Write, Key: name, Value: slices.Clone(data)}
	return o.storage.send(ctx, r, func(r *Request) error { return o.data.Append(direct, name, r.Value) }).Err
}

func (o *remoteOutbox) TimeOf(ctx context.Context, sequence uint64) (int64, error) {
	return o.data.TimeOf(ctx, sequence)
}

func (o *remoteOutbox) Extent(ctx context.Context) (store.Extent, error) {
	return read(ctx, o.storage, Request{By: o.by, Stream: Outbox}, func() (store.Extent, error) {
		extent, err := o.data.Extent(direct)
		extent.Last = o.perhapsBehind(extent)
		return extent, err
	})
}

func (o *remoteOutbox) Read(ctx context.Context, name string, after uint64, maxBytes int) (store.Stretch, error) {
	return read(ctx, o.storage, Request{By: o.by, Stream: Outbox, Key: name, Expected: after}, func() (store.Stretch, error) {
		stretch, err := o.data.Read(direct, name, after, maxBytes)
		stretch.Last = o.perhapsBehind(stretch.Extent)
		stretch.Messages = slices.DeleteFunc(stretch.Messages, func(m store.Message) bool { return m.Sequence > stretch.Last })
		stretch.Through = max(after, min(stretch.Through, stretch.Last))
		return stretch, err
	})
}

// Listen hears at once, or not at all.
func (o *remoteOutbox) Listen(ctx context.Context, heard func(name string)) error {
	s := o.storage
	return o.data.Listen(ctx, func(name string) {
		if s.reaches(o.by) && !s.world.Chance(s.faultsFor(o.by).Loss) {
			heard(name)
		}
	})
}

// perhapsBehind returns where the stream ends, or by chance where it did a few writes ago.
func (o *remoteOutbox) perhapsBehind(extent store.Extent) uint64 {
	s, w := o.storage, o.storage.world
	if extent.Last < extent.First || o.by == w.Operator || !w.Chance(s.StaleReads) {
		return extent.Last
	}
	s.StaleReadsServed++
	return extent.Last - 1 - w.Random.Uint64N(min(statesKept, extent.Last+1-extent.First))
}
