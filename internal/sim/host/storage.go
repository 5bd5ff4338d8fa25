package host

import (
	"context"

	"github.com/areamesh/areamesh/internal/sim/area"
	"github.com/areamesh/areamesh/internal/storage/store"
)

// followStorage has the areas refuse requests for as long as storage takes no changes.
func (h *Host) followStorage(ctx context.Context) {
	var known store.State
	for {
		state, err := h.AwaitStorageChange(ctx, known)
		if err != nil {
			return
		}
		known = state
		h.loop.Post(func() {
			h.storageState = state
			for _, a := range h.running {
				a.step(refuseRequests(state))
			}
		})
	}
}

func refuseRequests(state store.State) area.Event {
	// Trouble of the other kinds may end at any moment, and the requests that have waited are then done.
	if state.LacksRoom() || state == store.GivenUp {
		return area.RefuseRequests(state.Refusal())
	}
	return area.RefuseRequests(nil)
}

// heedStorage is for an area that has just started.
func (h *Host) heedStorage(a *hostedArea) {
	a.writer.HoldChanges = func() bool { return h.Storage().State == store.Scarce }
	if h.storageState != store.Sound {
		a.step(refuseRequests(h.storageState))
	}
}
