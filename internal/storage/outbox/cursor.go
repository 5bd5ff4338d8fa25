package outbox

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"strings"

	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/storage/store"
)

// cursor says that a reader has had all of an outbox up to a sequence of one stream.
type cursor struct {
	instance string
	sequence uint64
	// last and lastTime describe the stream's newest message when the cursor was made. A stream that
	// has been put back from an old copy of its files gives that sequence to another message.
	last     uint64
	lastTime int64
}

// format writes VERSION-INSTANCE-SEQUENCE-LAST-TIME-CHECKSUM. The checksum covers the outbox's name too: a cursor
// that was cut off, or is another outbox's, would make its reader skip items.
func (c cursor) format(name string) string {
	text := fmt.Sprintf("1-%s-%d-%d-%x", c.instance, c.sequence, c.last, c.lastTime)
	return fmt.Sprintf("%s-%08x", text, crc32.ChecksumIEEE([]byte(name+" "+text)))
}

func parseCursor(name, text string) (cursor, error) {
	if parts := strings.SplitN(text, "-", 3); len(parts) == 3 {
		c := cursor{instance: parts[1]}
		_, err := fmt.Sscanf(parts[2], "%d-%d-%x-", &c.sequence, &c.last, &c.lastTime)
		if err == nil && c.sequence < 1<<63 && c.format(name) == text {
			return c, nil
		}
	}
	return cursor{}, refusal.New(refusal.Invalid, "the cursor is not one that a page of this outbox has given")
}

var errOtherHistory = refusal.New(refusal.CursorExpired, "the cursor is from before the world was restored, or from another world; read again without one")

// check fails unless the stream holds all that follows the cursor.
func (c cursor) check(ctx context.Context, s store.Outbox, held store.Extent) error {
	if c.instance != held.Instance {
		return errOtherHistory
	}
	if c.sequence+1 < held.First {
		return refusal.New(refusal.CursorExpired, "the cursor is older than what is kept, so items may be lost; read again without one")
	}
	if err := c.checkHistory(ctx, s, held); err != nil {
		return err
	}
	if c.sequence > held.Last {
		return refusal.New(refusal.Unavailable, "the cursor lies beyond the outbox's end: a node of NATS is behind, or NATS has lost writes")
	}
	return nil
}

// checkHistory fails if the stream has been rolled back since the cursor was made, and written to again.
func (c cursor) checkHistory(ctx context.Context, s store.Outbox, held store.Extent) error {
	if c.lastTime == 0 || c.last < held.First {
		return nil
	}
	if c.last >= held.Last {
		// A node that is merely behind has nothing that is newer.
		if held.LastTime > c.lastTime {
			return errOtherHistory
		}
		return nil
	}
	stored, err := s.TimeOf(ctx, c.last)
	switch {
	case errors.Is(err, store.ErrNotFound):
		return refusal.New(refusal.Unavailable, "the cursor cannot be checked just now")
	case err == nil && stored != c.lastTime:
		return errOtherHistory
	}
	return err
}
