package entity

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
)

// These bound what an entity has yet to publish.
const (
	maxUnpublished      = 1024
	maxUnpublishedBytes = 128 << 10
)

// ErrBacklog is part of the failure of a hook that has found too much waiting already. Timers and durable messages try again later.
var ErrBacklog = errors.New("too much is waiting")

// Backlog returns such a failure. A client or a caller is told "busy".
func Backlog(format string, args ...any) error {
	return fmt.Errorf("%w: %w", ErrBacklog, refusal.New(refusal.Busy, format, args...))
}

// AddItem gives the entity an item to publish, and returns that item's id. The id has the time in it, so
// a world that is restored from a backup does not give the ids of its lost future again.
func (e *Entity) AddItem(outbox string, data []byte, unixMs int64) string {
	id := strconv.FormatUint(e.ID, 36) + "-" + strconv.FormatUint(e.NextNumber(unixMs), 36)
	e.Unpublished = append(slices.Clip(e.Unpublished), &pb.Item{Outbox: outbox, Id: id, UnixMs: unixMs, Data: data})
	return id
}

// UnpublishedBytes is about the stored size of the entity's items.
func (e *Entity) UnpublishedBytes() (bytes int) {
	const framing = 16
	for _, item := range e.Unpublished {
		bytes += framing + len(item.Outbox) + len(item.Id) + len(item.Data)
	}
	return bytes
}

// Publish is AddItem for the running hook's entity, which it fails if that then has too many.
func (t *Turn) Publish(outbox string, data []byte) (id string) {
	e := t.Edit(ChangedDurable)
	id = e.AddItem(outbox, data, t.world.Time())
	switch {
	case len(e.Unpublished) <= maxUnpublished && e.UnpublishedBytes() <= maxUnpublishedBytes:
	case len(t.saved.Unpublished) == 0:
		t.Fail(fmt.Errorf("one hook may publish at most %d items and %d KiB", maxUnpublished, maxUnpublishedBytes>>10))
	default:
		t.Fail(Backlog("at most %d items and %d KiB may wait on a %s for the outbox", maxUnpublished, maxUnpublishedBytes>>10, e.Type))
	}
	return id
}
