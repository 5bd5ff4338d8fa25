package area

import (
	"maps"
	"slices"

	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/schemas"
)

// retirement ends an area: a closed clone's, a removed scene's, or one that is merged away.
type retirement struct {
	draining, retired bool
}

// leaving is true of an area that takes nothing in any more.
func (a *Area) leaving() bool { return a.draining || a.retired || a.Map.Closing || a.room.GetClosing() }

// retire journals the area's end once it holds nothing.
func (a *Area) retire() {
	if a.Map.Closing {
		a.followRemovedScene()
	}
	if a.retired || len(a.players)+len(a.seats)+len(a.escrows) > 0 {
		return
	}
	if (a.room != nil || a.Map.Closing) && len(a.residents) > len(a.parcels) {
		if a.room == nil {
			a.removeOwned()
		}
		// Durable messages still find their way out. All else ends with the room.
		for _, id := range slices.Sorted(maps.Keys(a.residents)) {
			if r := a.residents[id]; r.Claim.GetOutcome() != nil {
				a.endClaim(r, errOverlap)
			} else if r.Parcel == nil {
				a.remove(r)
			}
		}
	}
	if len(a.residents)+len(a.letters) > 0 {
		return
	}
	if a.balance == 0 {
		a.retired, a.urgent, a.waiting.retired = true, true, true
		return
	}
	// The journal is about to be purged, so its share of the audit's sum goes to another area.
	remainder := &pb.Parcel{Kind: pb.Parcel_REMAINDER, Balance: a.balance + 1}
	if a.newParcel(remainder, a.desk.Entity) == nil {
		a.flush()
		a.balance = 0
	}
}

// followRemovedScene closes a clone, or sends a normal room's players back the way they came.
func (a *Area) followRemovedScene() {
	if a.room != nil {
		if !a.room.Closing {
			a.roomAction(&schemas.Request_RoomAction{Kind: schemas.Request_RoomAction_CLOSE})
		}
		return
	}
	for _, p := range a.players {
		if !p.frozen && !p.Player.Journey.GetForced() {
			a.travel(p, &pb.Journey{Forced: true})
		}
	}
}

// removeOwned runs the remove hooks of players' things. A game expects those of a normal room to
// last, and may count them on their owners.
func (a *Area) removeOwned() {
	for _, r := range a.roster {
		if r.Owner != "" && !r.Hidden() {
			a.doomed = append(a.doomed, r.ID)
		}
	}
	a.flush()
}

// settleRemainder leaves the choice of an area to the host, which knows the world's other rooms.
func (a *Area) settleRemainder(r *resident) {
	if !a.leaving() {
		a.balance += r.Parcel.Balance
		a.remove(r)
	} else if a.tick >= r.courier.nextAt {
		r.courier.nextAt = a.tick + a.ticks(0.25)
		a.sendTo(r, &pb.Holder{})
	}
}

// Idle reports whether the area can go unticked for a second, unless something reaches it.
// In a clone with no player, entities other than their timers stand still.
func (a *Area) Idle() bool {
	quiet := len(a.players)+len(a.letters)+len(a.mail)+len(a.parcels)+len(a.claims)+len(a.outside)+len(a.seats)+len(a.escrows) == 0
	if !quiet || a.reshaped || a.leaving() || a.room != nil && a.room.CloseUnixMs-a.time() < 1000 || len(a.alarms) > 0 && a.alarms[0].alarmAt-a.time() < 1000 {
		return false
	}
	return a.room != nil || len(a.actors)+len(a.newActors)+len(a.mounted)+len(a.watched) == 0 && !a.feed.Pending()
}
