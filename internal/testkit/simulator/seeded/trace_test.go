package seeded

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/areamesh/areamesh/internal/control/vault"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/storage/shelf"
	"github.com/areamesh/areamesh/internal/testkit/simulator"
)

// traceWrites adds a line to the world's logs for each write that can change what is owned.
func (r *run) traceWrites() {
	// This hook runs inside the census's, so it looks only after the present event.
	r.Storage.OnChange(func(change *simulator.Request) {
		r.After(0, func() {
			if text := r.describe(change); text != "" {
				change.By.Log.Info(fmt.Sprintf("%s %s %s: %s", change.Operation, change.Stream, change.Key, text))
			}
		})
	})
}

func (r *run) describe(change *simulator.Request) string {
	switch change.Stream {
	case simulator.Areas:
		return simulator.Decode[pb.RoomMap](change.Value).String()
	case simulator.Migrations:
		m := simulator.Decode[pb.Migration](change.Value)
		text := fmt.Sprintf("%v for %s to {%v}", m.Status, m.Cause, m.Target)
		for _, source := range m.Sources {
			text += fmt.Sprintf(", %v from {%v}", source.Entities, source.Holder)
		}
		return text
	case simulator.Shelf:
		address := entity.FormatAddress(must(shelf.ParseName(change.Key)))
		if place := r.census.shelf[address]; place != nil {
			return fmt.Sprintf("%s is %d, %s", address, place.ID, place.coins)
		}
		return address + " is blank"
	case simulator.Journal, simulator.Players:
		if h := r.census.holdings[strings.TrimPrefix(change.Key, vault.KeyPrefix)]; h != nil {
			return h.String()
		}
		if strings.HasPrefix(change.Key, "session.") {
			return "session " + simulator.Decode[pb.Session](change.Value).String()
		}
	}
	return ""
}

func (h *holding) String() string {
	var text strings.Builder
	for _, id := range slices.Sorted(maps.Keys(h.entities)) {
		e := h.entities[id]
		fmt.Fprintf(&text, "%s %d %s %v", cmp.Or(e.address, e.Type), id, e.coins, e.calls)
		if e.Parcel != nil {
			fmt.Fprintf(&text, " (%v to %d)", e.Parcel.Kind, e.Parcel.To)
		}
		if e.Volume != nil {
			fmt.Fprintf(&text, " (z %v, won %v)", e.Volume.Min.Z, e.Claim.GetOutcome() == nil)
		}
		text.WriteString(", ")
	}
	fmt.Fprintf(&text, "seats %v, escrows %v", h.seats, h.escrows)
	return text.String()
}
