package store

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/areamesh/areamesh/internal/base/task"
)

const (
	// recentBytes bounds each of the two maps of a Recent, in which an entry counts for entryBytes more than its key and value.
	recentBytes = 2 << 20
	entryBytes  = 128
)

// Recent remembers the entries of one bucket that a process has lately read or written, so that its next write
// needs no read. That is as safe as any stale read: if the key has changed since, the compare-and-set fails.
// A nil Recent remembers nothing.
type Recent struct {
	// Life is how long an entry is worth trying. A try in vain costs one round trip more than a read would have.
	Life time.Duration

	lock sync.Mutex
	// When newer is full it becomes older, and what that held is forgotten.
	newer, older map[string]noted
	newerBytes   int
}

type noted struct {
	Entry
	at time.Time
}

// Note remembers an entry. It keeps no absence, since revision 0 matches again once a tombstone has expired.
func (r *Recent) Note(ctx context.Context, entry Entry) {
	if r == nil || entry.Value == nil {
		return
	}
	r.lock.Lock()
	defer r.lock.Unlock()
	if r.newer == nil || r.newerBytes > recentBytes {
		r.older = r.newer
		r.newer = map[string]noted{}
		r.newerBytes = 0
	}
	delete(r.older, entry.Key)
	r.newer[entry.Key] = noted{entry, task.Clock(ctx)()}
	r.newerBytes += entryBytes + len(entry.Key) + len(entry.Value)
}

// Take returns a key's entry, and forgets it. Its Value is nil if there is none.
func (r *Recent) Take(ctx context.Context, key string) Entry {
	if r == nil {
		return Entry{}
	}
	r.lock.Lock()
	defer r.lock.Unlock()
	found, known := r.newer[key]
	if !known {
		found = r.older[key]
	}
	delete(r.newer, key)
	delete(r.older, key)
	if task.Clock(ctx)().Sub(found.at) > r.Life {
		return Entry{}
	}
	return found.Entry
}

// Update is UpdateFrom for the entry that is remembered. It remembers the result.
func (r *Recent) Update(ctx context.Context, b Bucket, key string, change func(current Entry) ([]byte, error)) (Entry, error) {
	entry, err := UpdateFrom(ctx, b, key, r.Take(ctx, key), change)
	r.Note(ctx, entry)
	return entry, err
}

// UpdateFrom is Update, but first tries a guess at the key's entry in place of a read, unless its Value is nil.
// Only a write can show that the guess was right. So if change refuses it or leaves it as it is, the key is read after all.
func UpdateFrom(ctx context.Context, b Bucket, key string, guess Entry, change func(current Entry) ([]byte, error)) (Entry, error) {
	if guess.Value == nil {
		return Update(ctx, b, key, change)
	}
	value, refusal := change(guess)
	if value == nil || refusal != nil {
		return Update(ctx, b, key, func(current Entry) ([]byte, error) {
			if current.Revision == guess.Revision {
				return nil, refusal
			}
			return change(current)
		})
	}
	revision, err := b.Swap(ctx, key, value, guess.Revision)
	if err == nil {
		return Entry{Key: key, Value: value, Revision: revision}, nil
	}
	if !Transient(err) && !errors.Is(err, ErrConflict) {
		return Entry{}, err
	}
	return update(ctx, b, key, change, errors.Is(err, ErrUnknown))
}
