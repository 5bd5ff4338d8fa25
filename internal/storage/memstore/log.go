package memstore

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/areamesh/areamesh/internal/storage/store"
)

// Log is a store.Log. The zero value is empty and ready to use.
type Log struct {
	mutex    sync.Mutex
	areas    map[string][]store.Message
	sequence uint64
	// shelf holds the places of the Shelf that shares the sequence.
	shelf map[string]store.Message
}

var _ store.Log = (*Log)(nil)

// Append implements store.Log.
func (l *Log) Append(ctx context.Context, area string, data []byte, expected uint64) (uint64, error) {
	if err := unanswered(ctx); err != nil {
		return 0, err
	}
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.last(area).Sequence != expected {
		return 0, fmt.Errorf("area %q: %w", area, store.ErrConflict)
	}
	if l.areas == nil {
		l.areas = map[string][]store.Message{}
	}
	l.sequence++
	l.areas[area] = append(l.areas[area], store.Message{Sequence: l.sequence, Data: slices.Clone(data)})
	return l.sequence, nil
}

// Last implements store.Log.
func (l *Log) Last(ctx context.Context, area string) (store.Message, error) {
	if err := unanswered(ctx); err != nil {
		return store.Message{}, err
	}
	l.mutex.Lock()
	defer l.mutex.Unlock()
	last := l.last(area)
	if last.Sequence == 0 {
		return last, fmt.Errorf("area %q: %w", area, store.ErrNotFound)
	}
	last.Data = slices.Clone(last.Data)
	return last, nil
}

func (l *Log) last(area string) store.Message {
	if messages := l.areas[area]; len(messages) > 0 {
		return messages[len(messages)-1]
	}
	return store.Message{}
}

// Read implements store.Log.
func (l *Log) Read(ctx context.Context, area string) ([]store.Message, error) {
	return l.ReadAfter(ctx, area, 0)
}

// ReadAfter implements store.Log.
func (l *Log) ReadAfter(ctx context.Context, area string, after uint64) ([]store.Message, error) {
	if err := unanswered(ctx); err != nil {
		return nil, err
	}
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.copyAfter(area, after), nil
}

func (l *Log) copyAfter(area string, after uint64) (messages []store.Message) {
	for _, m := range l.areas[area] {
		if m.Sequence > after {
			messages = append(messages, store.Message{Sequence: m.Sequence, Data: slices.Clone(m.Data)})
		}
	}
	return messages
}

// ReadAll implements store.Log.
func (l *Log) ReadAll(ctx context.Context) (map[string][]store.Message, error) {
	if err := unanswered(ctx); err != nil {
		return nil, err
	}
	l.mutex.Lock()
	defer l.mutex.Unlock()
	all := map[string][]store.Message{}
	for area := range l.areas {
		all[area] = l.copyAfter(area, 0)
	}
	return all, nil
}

// Page implements store.Log. Its page holds everything.
func (l *Log) Page(ctx context.Context, after uint64) (store.Page, error) {
	if err := unanswered(ctx); err != nil {
		return store.Page{}, err
	}
	l.mutex.Lock()
	defer l.mutex.Unlock()
	page := store.Page{Head: l.sequence, Last: true}
	for area := range l.areas {
		for _, m := range l.copyAfter(area, after) {
			page.Messages = append(page.Messages, store.Stored{Area: area, Place: store.Place{Message: m}})
		}
	}
	for name, m := range l.shelf {
		if m.Sequence > after {
			m.Data = slices.Clone(m.Data)
			page.Messages = append(page.Messages, store.Stored{Place: store.Place{Name: name, Message: m}})
		}
	}
	slices.SortFunc(page.Messages, func(a, b store.Stored) int { return cmp.Compare(a.Sequence, b.Sequence) })
	return page, nil
}

// Areas implements store.Log.
func (l *Log) Areas(ctx context.Context) ([]string, error) {
	if err := unanswered(ctx); err != nil {
		return nil, err
	}
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return slices.Sorted(maps.Keys(l.areas)), nil
}

// Count implements store.Log.
func (l *Log) Count(ctx context.Context) (int, error) {
	areas, err := l.Areas(ctx)
	return len(areas), err
}

// Purge implements store.Log.
func (l *Log) Purge(ctx context.Context, area string, before uint64) error {
	if err := unanswered(ctx); err != nil {
		return err
	}
	l.mutex.Lock()
	defer l.mutex.Unlock()
	kept := slices.DeleteFunc(l.areas[area], func(m store.Message) bool { return before == 0 || m.Sequence < before })
	if len(kept) == 0 {
		delete(l.areas, area)
	} else {
		l.areas[area] = kept
	}
	return nil
}
