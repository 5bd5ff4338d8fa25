package outbox

import (
	"fmt"
	"hash/crc32"
	"strconv"
	"strings"

	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/storage/store"
)

// cursor says that a reader has had all of an outbox up to a sequence of one stream.
type cursor struct {
	instance string
	sequence uint64
}

// format writes VERSION-INSTANCE-SEQUENCE-CHECKSUM. The checksum covers the outbox's name too: a cursor
// that was cut off, or is another outbox's, would make its reader skip items.
func (c cursor) format(name string) string {
	text := fmt.Sprintf("1-%s-%d", c.instance, c.sequence)
	return fmt.Sprintf("%s-%08x", text, crc32.ChecksumIEEE([]byte(name+" "+text)))
}

func parseCursor(name, text string) (cursor, error) {
	if parts := strings.SplitN(text, "-", 4); len(parts) == 4 {
		sequence, err := strconv.ParseUint(parts[2], 10, 63)
		if c := (cursor{parts[1], sequence}); err == nil && c.format(name) == text {
			return c, nil
		}
	}
	return cursor{}, refusal.New(refusal.Invalid, "the cursor is not one that a page of this outbox has given")
}

// check fails unless the stream holds all that follows the cursor.
func (c cursor) check(held store.Extent) error {
	switch {
	case c.instance != held.Instance:
		return refusal.New(refusal.CursorExpired, "the cursor is from before the world was restored, or from another world; read again without one")
	case c.sequence+1 < held.First:
		return refusal.New(refusal.CursorExpired, "the cursor is older than what is kept, so items may be lost; read again without one")
	case c.sequence > held.Last:
		return refusal.New(refusal.Unavailable, "the cursor lies beyond the outbox's end: a node of NATS is behind, or NATS has lost writes")
	}
	return nil
}
