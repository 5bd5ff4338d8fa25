package journal

import (
	"cmp"
	"context"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/areamesh/areamesh/internal/storage/store"
)

// memoryLog is a Log without faults, for tests that need no server.
type memoryLog struct {
	// Log is nil, and stands for the methods that no journal calls.
	store.Log
	mutex    sync.Mutex
	sequence uint64
	areas    map[string][]store.Message
}

func newMemoryLog() *memoryLog { return &memoryLog{areas: map[string][]store.Message{}} }

func (m *memoryLog) last(area string) store.Message {
	if messages := m.areas[area]; len(messages) > 0 {
		return messages[len(messages)-1]
	}
	return store.Message{}
}

func (m *memoryLog) Append(_ context.Context, area string, data []byte, expected uint64) (uint64, error) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if m.last(area).Sequence != expected {
		return 0, store.ErrConflict
	}
	m.sequence++
	m.areas[area] = append(m.areas[area], store.Message{Sequence: m.sequence, Data: data})
	return m.sequence, nil
}

func (m *memoryLog) Last(_ context.Context, area string) (store.Message, error) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if len(m.areas[area]) == 0 {
		return store.Message{}, store.ErrNotFound
	}
	return m.last(area), nil
}

func (m *memoryLog) Read(ctx context.Context, area string) ([]store.Message, error) {
	return m.ReadAfter(ctx, area, 0)
}

func (m *memoryLog) ReadAfter(ctx context.Context, area string, after uint64) ([]store.Message, error) {
	areas, err := m.ReadAll(ctx)
	return slices.DeleteFunc(areas[area], func(m store.Message) bool { return m.Sequence <= after }), err
}

func (m *memoryLog) Areas(ctx context.Context) ([]string, error) {
	areas, err := m.ReadAll(ctx)
	return slices.Sorted(maps.Keys(areas)), err
}

func (m *memoryLog) Count(ctx context.Context) (int, error) {
	areas, err := m.ReadAll(ctx)
	return len(areas), err
}

func (m *memoryLog) ReadAll(context.Context) (map[string][]store.Message, error) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	areas := map[string][]store.Message{}
	for area, messages := range m.areas {
		areas[area] = slices.Clone(messages)
	}
	return areas, nil
}

func (m *memoryLog) Purge(_ context.Context, area string, before uint64) error {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	before = cmp.Or(before, m.sequence+1)
	m.areas[area] = slices.DeleteFunc(m.areas[area], func(m store.Message) bool { return m.Sequence < before })
	return nil
}

// faultyLog loses answers, lands writes late, and serves stale or torn reads.
type faultyLog struct {
	store.Log
	random *rand.Rand
	late   []func()
	stale  store.Message
	torn   bool
	// beforeAppend runs ahead of each attempt, to interleave another host.
	beforeAppend func()
}

func (f *faultyLog) landLateWrite() {
	if len(f.late) > 0 && f.random.IntN(2) == 0 {
		i := f.random.IntN(len(f.late))
		f.late[i]()
		f.late = slices.Delete(f.late, i, i+1)
	}
}

func (f *faultyLog) Append(ctx context.Context, area string, data []byte, expected uint64) (uint64, error) {
	if f.beforeAppend != nil {
		f.beforeAppend()
	}
	f.landLateWrite()
	write := func() { _, _ = f.Log.Append(ctx, area, data, expected) }
	switch f.random.IntN(10) {
	case 0:
		write()
	case 1:
		f.late = append(f.late, write)
	case 2:
		return 0, store.ErrBusy
	case 3:
		return 0, store.ErrFull
	default:
		return f.Log.Append(ctx, area, data, expected)
	}
	return 0, store.ErrUnknown
}

func (f *faultyLog) Last(ctx context.Context, area string) (last store.Message, err error) {
	f.landLateWrite()
	switch roll := f.random.IntN(6); {
	case roll == 0:
		return last, store.ErrUnknown
	case roll == 1 && f.stale.Sequence > 0:
		return f.stale, nil
	}
	f.stale, err = f.Log.Last(ctx, area)
	return f.stale, err
}

// Read drops a stretch from every other read, as a purge does that overtakes it.
func (f *faultyLog) Read(ctx context.Context, area string) ([]store.Message, error) {
	messages, err := f.Log.Read(ctx, area)
	f.torn = !f.torn
	if f.torn && len(messages) > 2 {
		end := 1 + f.random.IntN(len(messages)-1)
		messages = slices.Delete(messages, f.random.IntN(end), end)
	}
	return messages, err
}
