package memstore

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/areamesh/areamesh/internal/storage/store"
)

// pagePlaces is small, so that tests meet more than one page.
const pagePlaces = 100

// Shelf is a store.Shelf. It keeps its places in a Log, whose sequences it shares.
type Shelf struct {
	Log *Log
	// After calls f once a delay has passed. If it is nil, blanks never expire.
	After func(delay time.Duration, f func())
}

var _ store.Shelf = (*Shelf)(nil)

// Get implements store.Shelf.
func (s *Shelf) Get(ctx context.Context, name string) (store.Message, error) {
	if err := unanswered(ctx); err != nil {
		return store.Message{}, err
	}
	s.Log.mutex.Lock()
	defer s.Log.mutex.Unlock()
	stored, found := s.Log.shelf[name]
	if !found {
		return stored, fmt.Errorf("place %q: %w", name, store.ErrNotFound)
	}
	stored.Data = slices.Clone(stored.Data)
	return stored, nil
}

// Peek implements store.Shelf.
func (s *Shelf) Peek(ctx context.Context, name string) (store.Message, error) {
	return s.Get(ctx, name)
}

// Swap implements store.Shelf.
func (s *Shelf) Swap(ctx context.Context, name string, data []byte, expected uint64) (uint64, error) {
	if err := unanswered(ctx); err != nil {
		return 0, err
	}
	l := s.Log
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.shelf[name].Sequence != expected {
		return 0, fmt.Errorf("place %q: %w", name, store.ErrConflict)
	}
	if l.shelf == nil {
		l.shelf = map[string]store.Message{}
	}
	l.sequence++
	sequence := l.sequence
	l.shelf[name] = store.Message{Sequence: sequence, Data: slices.Clone(data)}
	if len(data) == 0 && s.After != nil {
		s.After(store.BlankLife, func() { s.expire(name, sequence) })
	}
	return sequence, nil
}

func (s *Shelf) expire(name string, sequence uint64) {
	s.Log.mutex.Lock()
	defer s.Log.mutex.Unlock()
	if s.Log.shelf[name].Sequence == sequence {
		delete(s.Log.shelf, name)
	}
}

// Page implements store.Shelf.
func (s *Shelf) Page(ctx context.Context, group string, after uint64) (page []store.Place, err error) {
	if err := unanswered(ctx); err != nil {
		return nil, err
	}
	s.Log.mutex.Lock()
	defer s.Log.mutex.Unlock()
	for name, stored := range s.Log.shelf {
		if stored.Sequence > after && (group == "" || strings.HasPrefix(name, group+".")) {
			page = append(page, store.Place{Name: name, Message: stored})
		}
	}
	slices.SortFunc(page, func(a, b store.Place) int { return cmp.Compare(a.Sequence, b.Sequence) })
	page = page[:min(len(page), pagePlaces)]
	for i := range page {
		page[i].Data = slices.Clone(page[i].Data)
	}
	return page, nil
}
