package area

import (
	"errors"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/sim/holder"
)

// An entity that claims a volume for itself may be anywhere by the time it has won. So a marker wins
// in its place, and holds the volume until it is told that other claims can find the claimant there,
// or that the claimant will not have it. No clock is involved.

// consume takes a parcel about a claim, whose addressee is here.
func (cl *claims) consume(r, to *resident) {
	switch p := r.Parcel; p.Kind {
	case pb.Parcel_CLAIM_WON, pb.Parcel_CLAIM_LOST:
		cl.report(r, to)
	case pb.Parcel_CLAIM_HELD:
		if !cl.needsMarker(to, p) {
			cl.endMarker(r)
		}
	case pb.Parcel_CLAIM_ENDED:
		cl.area.core.Remove(&to.Resident)
		cl.area.core.Remove(&r.Resident)
	default:
		// A newer host made it, and will have to take it.
	}
}

// giveUp deals with a parcel that cannot reach its addressee, if a marker depends on it.
func (cl *claims) giveUp(r *resident) (handled bool) {
	switch p := r.Parcel; {
	case p.Kind == pb.Parcel_CLAIM_ENDED:
		cl.area.core.Remove(&r.Resident)
	case p.Kind == pb.Parcel_CLAIM_HELD:
		cl.endMarker(r)
	case entity.GrantsVolume(p):
		cl.forfeit(r)
	default:
		return false
	}
	return true
}

// report tells a claimant the outcome that a parcel carries.
func (cl *claims) report(r, claimant *resident) {
	a := cl.area
	p := r.Parcel
	var heldID uint64
	if entity.GrantsVolume(p) {
		// A stored outcome may name no marker. Then nothing shows that the volume is still free.
		if a.core.Parcels.FromOtherRoom(p) || p.From == nil {
			cl.forfeit(r)
			return
		}
		var err error
		heldID, err = a.core.Hooks.NewID()
		if err != nil {
			// The next tick tries again.
			return
		}
	}
	err := cl.runOutcomeHook(claimant, p)
	if errors.Is(err, entity.ErrUnreadable) || err != nil && p.Kind == pb.Parcel_CLAIM_LOST {
		// A lost claim's hook gives back what was paid.
		a.core.Parcels.Keep(&r.Resident, err)
		return
	}
	answer := p.Baton
	if entity.GrantsVolume(p) {
		cl.volumesGained++
		a.core.Parcels.SpawnWithID(heldID, &pb.Parcel{Kind: pb.Parcel_CLAIM_HELD, From: p.From, To: p.To, Volume: p.Volume}, r.Entity)
		a.core.Hooks.Flush()
		if err != nil {
			// Undoing the hook took the volume away again.
			answer = refuseAnswer(answer, err)
		}
	}
	a.core.Parcels.Redirect(&r.Resident, answer)
}

func (cl *claims) runOutcomeHook(claimant *resident, p *pb.Parcel) error {
	a := cl.area
	if isReclaim(p) {
		cl.reclaimDecided(claimant, p)
		return nil
	}
	hooks := a.Rules.Claims[p.Name]
	hook := hooks.Lost
	if p.Kind == pb.Parcel_CLAIM_WON {
		hook = hooks.Won
	}
	return a.core.Hooks.RunHoldingEvents(&claimant.Resident, "claim", p.Name, func(t *entity.Turn) error {
		if p.Volume != nil {
			e := t.Edit(entity.ChangedDurable)
			e.Volume = new(geo.Box(p.Volume))
			e.Reclaim = nil
		}
		if hook == nil {
			return nil
		}
		return hook(t, p.Data)
	})
}

// refuseAnswer turns a request's pending answer, which may be nil, into a refusal.
func refuseAnswer(answer *pb.Baton, err error) *pb.Baton {
	if answer == nil {
		return nil
	}
	return &pb.Baton{Player: answer.Player, Response: holder.Respond(answer.Response.GetId(), nil, err)}
}

// forfeit turns a won claim into a lost one, because its claimant has left the room.
func (cl *claims) forfeit(r *resident) {
	a := cl.area
	p := r.Parcel
	if p.From != nil {
		if a.core.Parcels.Spawn(&pb.Parcel{Kind: pb.Parcel_CLAIM_ENDED, To: p.From.Id}, r.Entity) != nil {
			// The next tick tries again.
			return
		}
		a.core.Hooks.Flush()
	}
	answer := refuseAnswer(p.Baton, refusal.New(refusal.Aborted, "the claimant left the room before its claim was decided"))
	a.core.Parcels.Readdress(&r.Resident, &pb.Parcel{Kind: pb.Parcel_CLAIM_LOST, To: p.To, Name: p.Name, Data: p.Data, Baton: answer})
}

// needsMarker reports whether a claimant has the volume that it won, in a place where no check would find it.
func (cl *claims) needsMarker(claimant *resident, held *pb.Parcel) bool {
	if claimant.Volume == nil || *claimant.Volume != geo.Box(held.Volume) {
		return false
	}
	return claimant.Placeless || !keepsVolume(claimant.Entity) || !cl.area.box.Grow(Margin).Contains(claimant.Motion.Position)
}

// endMarker sends a parcel that has followed a claimant on to the marker.
func (cl *claims) endMarker(r *resident) {
	cl.area.core.Parcels.Forward(&r.Resident, &pb.Parcel{Kind: pb.Parcel_CLAIM_ENDED, To: r.Parcel.From.GetId()})
}
