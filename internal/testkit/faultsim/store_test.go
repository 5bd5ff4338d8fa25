package faultsim

import (
	"context"
	"encoding/binary"
	"slices"

	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/storage/memstore"
	"github.com/areamesh/areamesh/internal/storage/store"
)

// direct is the context of whatever reaches a store without the network.
var direct = context.Background()

// tombstoneLife is far shorter than the real one, so that late writes outlive tombstones.
const tombstoneLife = 50

// bucket is a store.Bucket behind the network, whose reads may return any value a key ever had.
type bucket struct {
	memstore.Bucket
	w         *simulation
	history   map[string][]store.Entry
	removedAt map[string]millis
	// landed hears of each write. The value of a removal is nil.
	landed func(key string, value []byte)
}

func (w *simulation) newBucket(landed func(string, []byte)) *bucket {
	return &bucket{w: w, history: map[string][]store.Entry{}, removedAt: map[string]millis{}, landed: landed}
}

func (b *bucket) expired(e store.Entry) bool {
	return e.Deleted && b.w.now > b.removedAt[e.Key]+tombstoneLife
}

func (b *bucket) Get(ctx context.Context, key string) (store.Entry, error) {
	return request(ctx, store.ErrUnknown, func() (store.Entry, error) {
		entry, err := b.Bucket.Get(direct, key)
		if past := b.history[key]; len(past) > 0 && b.w.commonFault() {
			entry, err = pick(&b.w.scheduler, past), nil
			b.w.reached["stale read"] = true
		}
		if entry.Value == nil {
			err = store.ErrNotFound
		}
		if b.expired(entry) {
			entry = store.Entry{Key: key}
		}
		return entry, err
	})
}

func (b *bucket) Swap(ctx context.Context, key string, value []byte, expected uint64) (uint64, error) {
	return request(ctx, store.ErrUnknown, func() (uint64, error) { return b.write(key, value, expected) })
}

func (b *bucket) Remove(ctx context.Context, key string, revision uint64) error {
	_, err := b.Swap(ctx, key, nil, revision)
	return err
}

func (b *bucket) write(key string, value []byte, expected uint64) (revision uint64, err error) {
	before, _ := b.Bucket.Get(direct, key)
	if expected == 0 && b.expired(before) ||
		b.w.broken == noCAS && b == b.w.records && decode[pb.Migration](value).Status == pb.Migration_COMMITTED {
		expected = before.Revision
	}
	if value != nil {
		revision, err = b.Bucket.Swap(direct, key, value, expected)
	} else if err = b.Bucket.Remove(direct, key, expected); err == nil {
		b.removedAt[key] = b.w.now
	}
	if err == nil {
		b.history[key] = append(b.history[key], before)
		b.w.trace(key, value)
		b.landed(key, value)
	}
	return revision, err
}

func (b *bucket) List(ctx context.Context, filter string) ([]store.Entry, error) {
	return request(ctx, store.ErrUnknown, func() ([]store.Entry, error) { return b.Bucket.List(direct, filter) })
}

// The journal's stored format.
const (
	chunkBytes, headerBytes                       = 512 << 10, 34
	kindAt, chunkAt, chunksAt                     = 1, 26, 30
	kindChange, kindCheckpoint, kindTakeover byte = 1, 2, 3
)

// inflate makes a small checkpoint span two chunks, with half of it in each.
func inflate(payload []byte) []byte {
	half := len(payload) / 2
	padded := make([]byte, chunkBytes, chunkBytes+len(payload))
	copy(padded, payload[:half])
	binary.BigEndian.PutUint32(padded[chunkBytes-4:], uint32(half))
	return append(padded, payload[half:]...)
}

// deflate takes inflate's padding out of a chunk, so that readers get the checkpoint as it was.
func deflate(chunk []byte) []byte {
	if len(chunk) < headerBytes+chunkBytes {
		return chunk
	}
	return slices.Clone(chunk[:headerBytes+binary.BigEndian.Uint32(chunk[len(chunk)-4:])])
}

// journalLog is a store.Log behind the network.
type journalLog struct {
	memstore.Log
	w *simulation
	// purges brings a writer's background purge from its own goroutine to the scheduler.
	purges chan uint64
}

func (l *journalLog) Append(ctx context.Context, area string, data []byte, expected uint64) (uint64, error) {
	data = deflate(data)
	return request(ctx, store.ErrUnknown, func() (uint64, error) {
		if last, err := l.Log.Last(direct, area); err == nil && l.w.broken == noFence && data[kindAt] == kindChange && epochOf(data) < epochOf(last.Data) {
			expected = last.Sequence
		}
		sequence, err := l.Log.Append(direct, area, data, expected)
		if err == nil {
			// The header holds the writer's nonce, which no seed decides.
			l.w.trace(area, data[headerBytes:])
			l.w.chunkLanded(area, data)
		} else if last, err := l.Log.Last(direct, area); err == nil && epochOf(data) < epochOf(last.Data) {
			l.w.reached["replaced host fenced"] = true
		}
		return sequence, err
	})
}

func epochOf(chunk []byte) uint64 { return binary.BigEndian.Uint64(chunk[kindAt+1:]) }

func (l *journalLog) Last(ctx context.Context, area string) (store.Message, error) {
	return request(ctx, store.ErrUnknown, func() (store.Message, error) { return l.Log.Last(direct, area) })
}

func (l *journalLog) Read(ctx context.Context, area string) ([]store.Message, error) {
	return request(ctx, store.ErrUnknown, func() ([]store.Message, error) { return l.Log.Read(direct, area) })
}

func (l *journalLog) Purge(ctx context.Context, area string, before uint64) error {
	if before != 0 {
		l.purges <- before
		return nil
	}
	_, err := request(ctx, store.ErrUnknown, func() (struct{}, error) {
		if h := l.w.holders[area]; h != nil && h.retired {
			l.w.reached["retirement after a merge"] = true
		}
		delete(l.w.holders, area)
		l.w.census()
		return struct{}{}, l.Log.Purge(direct, area, 0)
	})
	return err
}
