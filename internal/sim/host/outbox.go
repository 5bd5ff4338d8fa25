package host

import (
	"context"
	"errors"
	"time"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/sim/area"
	"github.com/areamesh/areamesh/internal/storage/outbox"
	"github.com/areamesh/areamesh/internal/storage/store"
)

// publishItems stores an area's batch of items, and tries for as long as the host has the area.
// If it loses the area first, the items are still in the journal, and the next host publishes them.
func (h *Host) publishItems(a *hostedArea, items []*pb.Item) {
	if len(items) == 0 {
		return
	}
	h.background(a, func(ctx context.Context) {
		if h.storeItems(ctx, a.id, items) == nil {
			h.Count("items_published", len(items))
			h.resume(a, func() { a.step(area.Published()) })
		}
	})
}

// storeItems fails only when ctx ends.
func (h *Host) storeItems(ctx context.Context, areaID string, items []*pb.Item) error {
	var backoff task.Backoff
	loggedAt := -time.Hour
	for attempts := 1; ; attempts++ {
		// What room is left then is kept for heartbeats and checkpoints.
		err := store.ErrFull
		if h.Storage().State != store.Scarce {
			items, err = outbox.Append(ctx, h.Store.Outbox, items)
		}
		if err == nil || ctx.Err() != nil {
			return err
		}
		h.Count("outbox_stalls", 1)
		if errors.Is(err, store.ErrFull) {
			h.NoteNoRoom()
		}
		if now := h.Clock.Uptime(); now-loggedAt > stallLogEvery {
			loggedAt = now
			h.Log.Warn("items cannot be published just now, and wait on their entities", "area", areaID, "items", len(items), "attempts", attempts, "error", err)
		}
		if err := backoff.Wait(ctx); err != nil {
			return err
		}
	}
}
