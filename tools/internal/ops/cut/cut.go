// Package cut reads a world's journals and its shelf as of one moment, while both are being written.
//
// They share a stream, whose messages are read in order. A write to the shelf removes that entity's older message, and
// a checkpoint those of its journal, so something may vanish ahead of the reader. It then reappears further on.
// The only moment that a reader can therefore have whole is the one at which it reaches the end: the cut.
package cut

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/storage/journal"
	"github.com/areamesh/areamesh/internal/storage/store"
)

const (
	// A blank expires. A reader that came too late for one would keep the entity that it has replaced.
	// So what is new is read every newsInterval, however much is left of the rest, and a reader that
	// has not been at the end for maxLag starts again.
	newsInterval = time.Second
	maxLag       = store.BlankLife / 2
	maxStarts    = 3
)

var errFellBehind = errors.New("the journal stream grows faster than it can be read")

// Shelf is told what the places on the shelf hold.
type Shelf interface {
	// Note may be given a place many times, and in any order. The highest sequence counts.
	Note(name string, m store.Message) error
	// Forget drops all that has been noted.
	Forget()
}

// Reader keeps the journals in memory, and passes the shelf's messages on.
type Reader struct {
	log      store.Log
	shelf    Shelf
	journals map[string]*history
	// sequence is how far what is new has been read. It is 0 until the stream has been read from its start.
	sequence uint64
	// atEnd is when the reader was last at the stream's end.
	atEnd    time.Time
	sawShelf bool
}

// NewReader returns a reader that has read nothing.
func NewReader(log store.Log, shelf Shelf) *Reader {
	return &Reader{log: log, shelf: shelf, journals: map[string]*history{}}
}

// Sequence is that of the latest cut.
func (r *Reader) Sequence() uint64 { return r.sequence }

// CatchUp moves the cut to the stream's end. After an error the next call starts afresh.
func (r *Reader) CatchUp(ctx context.Context) error {
	for starts := 1; ; starts++ {
		read := r.readNews
		if r.sequence == 0 {
			read = r.readFromStart
		}
		err := read(ctx)
		if err != nil {
			r.forget()
		}
		if !errors.Is(err, errFellBehind) || starts == maxStarts {
			return err
		}
	}
}

func (r *Reader) forget() {
	if r.sawShelf {
		r.shelf.Forget()
	}
	*r = *NewReader(r.log, r.shelf)
}

// readFromStart reads what the stream held at first, and in between what has been added since.
func (r *Reader) readFromStart(ctx context.Context) error {
	now := task.Clock(ctx)
	r.atEnd = now()
	page, err := r.log.Page(ctx, 0)
	oldEnd := page.Head
	r.sequence = oldEnd
	for err == nil {
		var reached uint64
		for _, m := range page.Messages {
			reached = m.Sequence
			if reached > oldEnd {
				break
			}
			if err := r.take(m); err != nil {
				return err
			}
		}
		if page.Last || reached >= oldEnd {
			return r.readNews(ctx)
		}
		if now().Sub(r.atEnd) >= newsInterval {
			if err := r.readNews(ctx); err != nil {
				return err
			}
		}
		page, err = r.log.Page(ctx, reached)
	}
	return err
}

func (r *Reader) readNews(ctx context.Context) error {
	now := task.Clock(ctx)
	for {
		asked := now()
		page, err := r.log.Page(ctx, r.sequence)
		if err != nil {
			return err
		}
		if r.sawShelf && now().Sub(r.atEnd) > maxLag {
			return errFellBehind
		}
		for _, m := range page.Messages {
			r.sequence = m.Sequence
			if err := r.take(m); err != nil {
				return err
			}
		}
		if page.Last {
			r.atEnd = asked
			return nil
		}
	}
}

func (r *Reader) take(m store.Stored) error {
	if m.Area == "" {
		r.sawShelf = true
		return r.shelf.Note(m.Name, m.Message)
	}
	if r.journals[m.Area] == nil {
		r.journals[m.Area] = &history{}
	}
	r.journals[m.Area].add(m.Message)
	return nil
}

// Journal returns an area's messages as of the cut, from its last whole checkpoint on. The journal may have been purged since they were read.
func (r *Reader) Journal(area string) []store.Message {
	if h := r.journals[area]; h != nil {
		return h.messages
	}
	return nil
}

// Histories returns every journal as of the cut, less those whose first entry is incomplete.
// One that has been purged whole may be there too, and end too early. Its area is then retired or off its map.
func (r *Reader) Histories(ctx context.Context) (map[string]journal.History, error) {
	histories := make(map[string]journal.History, len(r.journals))
	for area, h := range r.journals {
		history, err := journal.Assemble(h.messages)
		if err == nil {
			histories[area] = history
			continue
		}
		if errors.Is(err, journal.ErrNoJournal) {
			continue
		}
		// A purge of the whole journal, while it was being read, leaves a gap.
		if _, gone := r.log.Last(ctx, area); !errors.Is(gone, store.ErrNotFound) {
			return nil, fmt.Errorf("journal of area %q: %w", area, err)
		}
	}
	return histories, nil
}
