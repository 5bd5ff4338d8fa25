package journal

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/storage/store"
)

const purgeTimeout = 5 * time.Second

// Writer extends one area's journal. Its calls must not overlap.
type Writer struct {
	// Stalled, if set, hears why Append waits, before each new attempt.
	Stalled func(error)
	// HoldChanges, if set, makes Append wait as for full storage while it returns true. A checkpoint
	// does not wait, since the purge that follows it frees more than it takes.
	HoldChanges func() bool

	log   store.Log
	area  string
	epoch uint64
	// id is in each chunk, so that the writer can tell whether an unanswered append landed.
	id        uint64
	chunkSize int

	index    uint64 // of the next entry
	sequence uint64 // of the message that the next one follows
	stopped  error  // why every Append fails, once one has

	purgeMutex  sync.Mutex
	purgeBefore uint64 // 0 unless a purge is under way
	purgeFailed uint64 // the bound of the last one that ended, if it failed
}

// SmallChunks is a log that wants shorter messages than NATS takes. 0 asks for the usual size.
type SmallChunks interface{ ChunkBytes() int }

func newWriter(ctx context.Context, log store.Log, area string, epoch uint64) *Writer {
	w := &Writer{log: log, area: area, epoch: epoch, id: task.Uint64(ctx), chunkSize: chunkBytes}
	if small, ok := log.(SmallChunks); ok && small.ChunkBytes() > 0 {
		w.chunkSize = small.ChunkBytes()
	}
	return w
}

// Create writes an area's first entry, a checkpoint of epoch 0. It replaces a
// first entry that was left half-written; otherwise, if the area has a journal,
// it changes nothing and gives ErrExists.
func Create(ctx context.Context, log store.Log, area string, checkpoint []byte) error {
	w := newWriter(ctx, log, area, 0)
	_, err := w.writeEntry(ctx, kindCheckpoint, checkpoint)
	if errors.Is(err, ErrFenced) && w.sequence == 0 {
		last, message, readErr := w.readLast(ctx)
		if readErr != nil {
			return naming(area, readErr)
		}
		w.sequence = message.Sequence
		if !last.firstEntryIncomplete() {
			return naming(area, ErrExists)
		}
		_, err = w.writeEntry(ctx, kindCheckpoint, checkpoint)
	}
	if errors.Is(err, ErrFenced) {
		err = ErrExists
	}
	return naming(area, err)
}

// Mark writes a journal that holds nothing, and returns its sequence: a reader that has got that far has seen
// every earlier append. It writes version 1 of the format, so that a world that is not upgraded yet can read it.
func Mark(ctx context.Context, log store.Log, name string) (uint64, error) {
	w := newWriter(ctx, log, name, 0)
	h := header{kind: kindCheckpoint, writer: w.id, chunks: 1}
	data := encode(h, nil)
	data[0] = firstVersion
	err := w.writeChunk(ctx, h, data)
	return w.sequence, naming(name, err)
}

// TakeOver fences the area's previous host and returns all that it wrote, less
// any half-written entry. It gives ErrFenced unless epoch is above the
// journal's, and waits out failures as Append does.
func TakeOver(ctx context.Context, log store.Log, area string, epoch uint64) (*Writer, History, error) {
	w := newWriter(ctx, log, area, epoch)
	// Fencing needs only the last message. Doing it before the long read keeps
	// the race with a host that still appends down to one round trip.
	followed, err := w.fence(ctx)
	if err != nil {
		return nil, History{}, naming(area, err)
	}
	// A new area's journal, or one that was handed over, ends with a checkpoint. If that is one message, it is all there is to read.
	if h, payload, err := decode(followed); err == nil && h.kind == kindCheckpoint && h.chunks == 1 {
		return w, History{Epoch: epoch, Entries: []Entry{{Epoch: h.epoch, Index: h.index, Checkpoint: true, Payload: payload}}}, nil
	}
	var backoff task.Backoff
	for {
		history, err := Read(ctx, log, area)
		switch {
		case err == nil && history.Epoch == epoch:
			return w, history, nil
		case err == nil && history.Epoch > epoch:
			return nil, History{}, naming(area, fencedBy(history.Epoch))
		case err == nil:
			err = naming(area, fmt.Errorf("%w: the read ended before our takeover", store.ErrBusy))
		}
		if err := w.wait(ctx, &backoff, err); err != nil {
			return nil, History{}, err
		}
	}
}

// fence appends a takeover entry after the journal's last message, which makes the previous host's next append fail.
// It returns that message, or nil if the acknowledgement was lost.
func (w *Writer) fence(ctx context.Context) (followed []byte, err error) {
	var backoff task.Backoff
	// tried is the end of the journal that the last attempt was to follow.
	var tried uint64
	for {
		last, message, err := w.readLast(ctx)
		sequence := message.Sequence
		switch {
		case err != nil:
			return nil, err
		case last.writer == w.id && last.epoch == w.epoch: // an unanswered attempt landed
			w.index = last.nextIndex()
			w.sequence = sequence
			return nil, nil
		case last.firstEntryIncomplete():
			return nil, ErrNoJournal
		case last.epoch >= w.epoch:
			return nil, fencedBy(last.epoch)
		}
		h := header{kind: kindTakeover, epoch: w.epoch, index: last.nextIndex(), writer: w.id, chunks: 1}
		w.sequence, err = w.log.Append(ctx, w.area, encode(h, nil), sequence)
		if err == nil {
			w.index = h.nextIndex()
			return message.Data, nil
		}
		// If the journal has grown, its old host is still appending, and longer pauses would only lose more races.
		if sequence != tried {
			tried = sequence
			backoff = task.Backoff{}
		}
		if err := w.wait(ctx, &backoff, err); err != nil {
			return nil, err
		}
	}
}

// Append adds an entry and returns once it is acknowledged. It waits out lost
// answers, elections and full storage until ctx ends. After a checkpoint it
// purges, in the background, what lies before it.
//
// After an error the entry may or may not be in the journal, so every later
// call gives ErrFenced. Only a new takeover can go on.
func (w *Writer) Append(ctx context.Context, payload []byte, checkpoint bool) error {
	if w.stopped != nil {
		return w.stopped
	}
	var backoff task.Backoff
	for !checkpoint && w.HoldChanges != nil && w.HoldChanges() {
		if err := w.wait(ctx, &backoff, store.ErrFull); err != nil {
			return w.stop(err)
		}
	}
	entryKind := kindChange
	if checkpoint {
		entryKind = kindCheckpoint
	}
	first, err := w.writeEntry(ctx, entryKind, payload)
	if err != nil {
		return w.stop(err)
	}
	if checkpoint {
		w.startPurge(context.WithoutCancel(ctx), first)
	}
	return nil
}

// stop makes every later Append fail, and returns the error of this one.
func (w *Writer) stop(err error) error {
	w.stopped = naming(w.area, fmt.Errorf("%w after a failed append: %s", ErrFenced, err.Error()))
	return naming(w.area, err)
}

// writeEntry returns the sequence of the entry's first chunk.
func (w *Writer) writeEntry(ctx context.Context, entryKind kind, payload []byte) (first uint64, err error) {
	if len(payload) > maxEntryBytes {
		return 0, fmt.Errorf("an entry of %d bytes is over the limit of %d", len(payload), maxEntryBytes)
	}
	chunks := max(1, (len(payload)+w.chunkSize-1)/w.chunkSize)
	h := header{kind: entryKind, epoch: w.epoch, index: w.index, writer: w.id, chunks: uint32(chunks)}
	for ; h.chunk < h.chunks; h.chunk++ {
		size := min(len(payload), w.chunkSize)
		if err := w.writeChunk(ctx, h, encode(h, payload[:size])); err != nil {
			return 0, err
		}
		payload = payload[size:]
		if h.chunk == 0 {
			first = w.sequence
		}
	}
	w.index++
	return first, nil
}

// writeChunk repeats one and the same append, so at most one copy lands.
func (w *Writer) writeChunk(ctx context.Context, h header, data []byte) error {
	var backoff task.Backoff
	for {
		sequence, err := w.log.Append(ctx, w.area, data, w.sequence)
		if errors.Is(err, store.ErrConflict) {
			sequence, err = w.explainConflict(ctx, h)
		}
		if err == nil {
			w.sequence = sequence
			return nil
		}
		if err := w.wait(ctx, &backoff, err); err != nil {
			return err
		}
	}
}

// explainConflict returns the sequence of chunk h if an earlier attempt landed
// and nothing has followed it.
func (w *Writer) explainConflict(ctx context.Context, h header) (uint64, error) {
	last, message, err := w.readLast(ctx)
	sequence := message.Sequence
	switch {
	case errors.Is(err, ErrNoJournal) && w.sequence > 0:
		return 0, fmt.Errorf("%w: the journal was purged", ErrFenced)
	case err != nil && !errors.Is(err, ErrNoJournal):
		return 0, err
	case sequence < w.sequence:
		return 0, fmt.Errorf("%w: %w: it had reached message %d, and now ends at %d", store.ErrConflict, errShorter, w.sequence, sequence)
	case sequence == w.sequence:
		return 0, fmt.Errorf("%w: sequence %d was refused, yet the journal ends at %d", store.ErrConflict, w.sequence, sequence)
	case last != h:
		return 0, fencedBy(last.epoch)
	}
	return sequence, nil
}

func (w *Writer) readLast(ctx context.Context) (header, store.Message, error) {
	var backoff task.Backoff
	for {
		message, err := w.log.Last(ctx, w.area)
		if err == nil {
			h, _, err := decode(message.Data)
			return h, message, err
		}
		if errors.Is(err, store.ErrNotFound) {
			return header{}, store.Message{}, ErrNoJournal
		}
		if err := w.wait(ctx, &backoff, err); err != nil {
			return header{}, store.Message{}, err
		}
	}
}

// wait pauses before another attempt, or returns the reason not to make one.
func (w *Writer) wait(ctx context.Context, backoff *task.Backoff, cause error) error {
	if !store.Transient(cause) && !errors.Is(cause, store.ErrFull) && !errors.Is(cause, store.ErrConflict) {
		return cause
	}
	if w.Stalled != nil && ctx.Err() == nil {
		w.Stalled(cause)
	}
	if err := backoff.Wait(ctx); err != nil {
		return fmt.Errorf("%w: %w", err, cause)
	}
	return nil
}

// startPurge keeps at most one purge in flight. One that fails is made up for
// by the next checkpoint's.
func (w *Writer) startPurge(ctx context.Context, before uint64) {
	w.purgeMutex.Lock()
	defer w.purgeMutex.Unlock()
	if w.purgeBefore == 0 {
		task.Go(ctx, func() { w.purge(ctx, before) })
	}
	w.purgeBefore = before
}

func (w *Writer) purge(ctx context.Context, before uint64) {
	for before != 0 {
		attempt, cancel := task.WithTimeout(ctx, purgeTimeout)
		err := w.log.Purge(attempt, w.area, before)
		cancel()

		w.purgeMutex.Lock()
		w.purgeFailed = 0
		if err != nil {
			w.purgeFailed = before
		}
		if w.purgeBefore == before {
			w.purgeBefore = 0
		}
		before = w.purgeBefore
		w.purgeMutex.Unlock()
	}
}

// OwesPurge reports whether what lies before the writer's last checkpoint may still be stored. It may overlap other calls.
func (w *Writer) OwesPurge() bool {
	w.purgeMutex.Lock()
	defer w.purgeMutex.Unlock()
	return w.purgeBefore != 0 || w.purgeFailed != 0
}

// FinishPurge returns nil once no purge is owed, and repeats one that has failed until then. It is for a journal
// that may never get another checkpoint, and must not overlap Append.
func (w *Writer) FinishPurge(ctx context.Context) error {
	ctx, cancel := task.WithTimeout(ctx, 2*purgeTimeout)
	defer cancel()
	var backoff task.Backoff
	for w.OwesPurge() {
		if err := backoff.Wait(ctx); err != nil {
			return fmt.Errorf("purging the journal's old entries: %w", err)
		}
		w.purgeMutex.Lock()
		failed, idle := w.purgeFailed, w.purgeBefore == 0
		w.purgeMutex.Unlock()
		if failed != 0 && idle {
			w.startPurge(context.WithoutCancel(ctx), failed)
		}
	}
	return nil
}

func fencedBy(epoch uint64) error {
	return fmt.Errorf("%w: the journal is at epoch %d", ErrFenced, epoch)
}
