package host

import (
	"context"
	"time"

	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/sim/area"
)

// lookupTimeout is how long a dead session service can keep an area from asking another.
const lookupTimeout = 1500 * time.Millisecond

// askForLookup asks session where the characters are that an area's parcels are for.
func (h *Host) askForLookup(a *hostedArea, lookup *pb.Lookup) {
	h.background(a, func(ctx context.Context) {
		result := &pb.LookupResult{}
		if bus.Call(ctx, h.Bus, h.Subjects.Lookup(), lookupTimeout, lookup, result) != nil {
			// The parcels go on waiting, and ask again.
			result = &pb.LookupResult{}
		}
		h.resume(a, func() { a.step(area.LookedUp(result)) })
	})
}
