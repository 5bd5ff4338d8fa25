package simulator

import (
	"context"
	"slices"

	"github.com/areamesh/areamesh/internal/storage/store"
)

// journalLog is a store.Log as one process reaches it.
type journalLog struct {
	storage *Storage
	by      *Process
	data    store.Log
}

func (l *journalLog) request(operation Operation, area string, value []byte, expected uint64) Request {
	return Request{By: l.by, Stream: Journal, Operation: operation, Key: area, Value: slices.Clone(value), Expected: expected}
}

// ChunkBytes implements journal.SmallChunks.
func (l *journalLog) ChunkBytes() int { return l.storage.ChunkBytes }

func (l *journalLog) Append(ctx context.Context, area string, data []byte, expected uint64) (uint64, error) {
	r := l.storage.send(ctx, l.request(Write, area, data, expected), func(r *Request) (err error) {
		r.Revision, err = l.data.Append(direct, area, r.Value, r.Expected)
		return err
	})
	return r.Revision, r.Err
}

func (l *journalLog) Last(ctx context.Context, area string) (store.Message, error) {
	r := l.storage.send(ctx, l.request(Get, area, nil, 0), func(r *Request) error {
		last, err := l.data.Last(direct, area)
		r.Value = last.Data
		r.Revision = last.Sequence
		return err
	})
	return store.Message{Sequence: r.Revision, Data: r.Value}, r.Err
}

func (l *journalLog) Read(ctx context.Context, area string) ([]store.Message, error) {
	return l.ReadAfter(ctx, area, 0)
}

func (l *journalLog) ReadAfter(ctx context.Context, area string, after uint64) ([]store.Message, error) {
	return read(ctx, l.storage, l.request(List, area, nil, after), func() ([]store.Message, error) { return l.data.ReadAfter(direct, area, after) })
}

func (l *journalLog) ReadAll(ctx context.Context) (map[string][]store.Message, error) {
	return read(ctx, l.storage, l.request(List, "", nil, 0), func() (map[string][]store.Message, error) { return l.data.ReadAll(direct) })
}

func (l *journalLog) Page(ctx context.Context, after uint64) (store.Page, error) {
	return read(ctx, l.storage, l.request(List, "", nil, after), func() (store.Page, error) { return l.data.Page(direct, after) })
}

func (l *journalLog) Areas(ctx context.Context) ([]string, error) {
	return read(ctx, l.storage, l.request(List, "", nil, 0), func() ([]string, error) { return l.data.Areas(direct) })
}

func (l *journalLog) Count(ctx context.Context) (int, error) {
	return read(ctx, l.storage, l.request(List, "", nil, 0), func() (int, error) { return l.data.Count(direct) })
}

func (l *journalLog) Purge(ctx context.Context, area string, before uint64) error {
	return l.storage.send(ctx, l.request(Remove, area, nil, before), func(r *Request) error { return l.data.Purge(direct, area, r.Expected) }).Err
}
