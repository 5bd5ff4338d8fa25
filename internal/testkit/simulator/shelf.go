package simulator

import (
	"context"
	"slices"

	"github.com/areamesh/areamesh/internal/storage/store"
)

// remoteShelf is a store.Shelf as one process reaches it.
type remoteShelf struct {
	storage *Storage
	by      *Process
	data    store.Shelf
}

func (s *remoteShelf) request(operation Operation, name string, value []byte, expected uint64) Request {
	return Request{By: s.by, Stream: Shelf, Operation: operation, Key: name, Value: slices.Clone(value), Expected: expected}
}

func (s *remoteShelf) Get(ctx context.Context, name string) (store.Message, error) {
	r := s.storage.send(ctx, s.request(Get, name, nil, 0), s.get)
	return store.Message{Sequence: r.Revision, Data: r.Value}, r.Err
}

func (s *remoteShelf) Peek(ctx context.Context, name string) (store.Message, error) {
	return s.Get(ctx, name)
}

func (s *remoteShelf) get(r *Request) error {
	// A missing place has the sequence 0.
	stored, _ := s.data.Get(direct, r.Key)
	entry := store.Entry{Value: stored.Data, Revision: stored.Sequence}
	entry = s.storage.perhapsStale(r, entry)
	r.Value = slices.Clone(entry.Value)
	r.Revision = entry.Revision
	if entry.Revision == 0 {
		return store.ErrNotFound
	}
	return nil
}

func (s *remoteShelf) Swap(ctx context.Context, name string, data []byte, expected uint64) (uint64, error) {
	r := s.storage.send(ctx, s.request(Write, name, data, expected), func(r *Request) (err error) {
		before, _ := s.data.Get(direct, name)
		r.Revision, err = s.data.Swap(direct, name, r.Value, r.Expected)
		if err == nil {
			s.storage.noteChange(r, store.Entry{Value: before.Data, Revision: before.Sequence})
		}
		return err
	})
	return r.Revision, r.Err
}

func (s *remoteShelf) Page(ctx context.Context, group string, after uint64) ([]store.Place, error) {
	return read(ctx, s.storage, s.request(List, group, nil, after), func() ([]store.Place, error) { return s.data.Page(direct, group, after) })
}
