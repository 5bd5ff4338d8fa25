// Package journal keeps an area's durable history in a store.Log and lets only
// one host extend it.
//
// Every append names the message it follows. A host that takes an area over
// appends an entry of its own, after which the previous host's appends fail.
// That needs no clock and no lease.
package journal

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/storage/store"
)

// Errors that callers tell apart with errors.Is.
var (
	// ErrNoJournal means that the area's first entry is missing or incomplete.
	ErrNoJournal = errors.New("area has no journal")
	// ErrExists means that Create found the work of an earlier Create.
	ErrExists = errors.New("area already has a journal")
	// ErrFenced means that the area is not, or no longer, this host's to write.
	ErrFenced = errors.New("fenced")
	// ErrDamaged means that the stored messages do not form a journal.
	ErrDamaged = errors.New("journal is damaged")

	errGap = fmt.Errorf("%w: entries are missing", ErrDamaged)
)

// A gap that outlasts this many reads is not the work of a purge.
const readAttempts = 10

// Entry is one complete entry.
type Entry struct {
	Epoch, Index uint64
	Checkpoint   bool
	Payload      []byte
}

// History is what it takes to restore an area.
type History struct {
	// Epoch is the highest in the journal, takeovers included.
	Epoch uint64
	// Entries holds the last complete checkpoint, then the complete entries
	// after it. Takeovers are left out, so indexes may skip.
	Entries []Entry
}

// Read returns an area's history, or ErrNoJournal.
func Read(ctx context.Context, log store.Log, area string) (History, error) {
	history, err := reread(ctx, func() (History, error) {
		messages, err := log.Read(ctx, area)
		if err != nil {
			return History{}, err
		}
		return Assemble(messages)
	})
	return history, naming(area, err)
}

// ReadAll returns every area's history as of one moment. It leaves out a
// journal whose first entry is still incomplete, and one that was purged whole
// meanwhile: where rooms keep closing, reading again would never end.
func ReadAll(ctx context.Context, log store.Log) (map[string]History, error) {
	return reread(ctx, func() (map[string]History, error) {
		areas, err := log.ReadAll(ctx)
		if err != nil {
			return nil, err
		}
		histories := make(map[string]History, len(areas))
		for area, messages := range areas {
			history, err := Assemble(messages)
			if errors.Is(err, ErrNoJournal) {
				continue
			}
			if err == nil {
				// A journal purged whole during the read shows no gap. It just
				// ends early, with entities that have since moved on.
				if _, err = log.Last(ctx, area); errors.Is(err, store.ErrNotFound) {
					continue
				}
			}
			if err != nil {
				return nil, naming(area, err)
			}
			histories[area] = history
		}
		return histories, nil
	})
}

// Unused reports whether a journal holds no more than its first entry, and gives the sequence at which it ends.
// It is false of what may be a Mark, and of what this release cannot read.
func Unused(ctx context.Context, log store.Log, area string) (end uint64, unused bool, err error) {
	last, err := log.Last(ctx, area)
	if errors.Is(err, store.ErrNotFound) {
		return 0, false, nil
	} else if err != nil {
		return 0, false, naming(area, err)
	}
	h, payload, unreadable := decode(last.Data)
	if unreadable != nil || last.Data[0] == firstVersion && len(payload) == 0 {
		return last.Sequence, false, nil
	}
	return last.Sequence, h.epoch == 0 && h.index == 0, nil
}

// reread repeats a read that found a gap, as one does that races with a purge.
func reread[T any](ctx context.Context, read func() (T, error)) (T, error) {
	var backoff task.Backoff
	for attempt := 1; ; attempt++ {
		result, err := read()
		if !errors.Is(err, errGap) || attempt == readAttempts {
			return result, err
		}
		if err := backoff.Wait(ctx); err != nil {
			return result, err
		}
	}
}

// Assemble joins chunks into entries. A gap matters only if no complete
// checkpoint follows it.
func Assemble(messages []store.Message) (History, error) {
	var (
		history  History
		previous header
		parts    [][]byte // of the entry being read; nil if its start is missing
	)
	for i, message := range messages {
		h, payload, err := decode(message.Data)
		if err != nil {
			return History{}, fmt.Errorf("message %d: %w", message.Sequence, err)
		}
		if h.epoch < history.Epoch {
			return History{}, fmt.Errorf("%w: message %d goes back from epoch %d to %d", ErrDamaged, message.Sequence, history.Epoch, h.epoch)
		}
		if i > 0 && !follows(h, previous) {
			history.Entries = nil
			parts = nil
		}
		history.Epoch = h.epoch
		previous = h
		if h.chunk == 0 {
			parts = [][]byte{payload}
		} else if parts != nil {
			parts = append(parts, payload)
		}
		if parts == nil || !h.endsEntry() {
			continue
		}
		entry := Entry{h.epoch, h.index, h.kind == kindCheckpoint, bytes.Join(parts, nil)}
		if entry.Checkpoint {
			history.Entries = []Entry{entry}
		} else if h.kind == kindChange && history.Entries != nil {
			history.Entries = append(history.Entries, entry)
		}
	}
	if len(messages) == 0 || previous.firstEntryIncomplete() {
		return History{}, ErrNoJournal
	}
	if history.Entries == nil {
		return History{}, errGap
	}
	return history, nil
}

// follows reports whether h is the chunk that comes directly after previous.
func follows(h, previous header) bool {
	if h.chunk == 0 {
		return h.index == previous.nextIndex()
	}
	previous.chunk++
	return h == previous
}

// naming puts the area in front of an error, which may be nil.
func naming(area string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("journal of area %q: %w", area, err)
}

// Payloads returns the payloads of the history's entries, the checkpoint first.
func (h History) Payloads() [][]byte {
	payloads := make([][]byte, len(h.Entries))
	for i, entry := range h.Entries {
		payloads[i] = entry.Payload
	}
	return payloads
}
