package area

import (
	"errors"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
)

// An entity that claims a volume for itself may be anywhere by the time it has won. So a marker wins
// in its place, and holds the volume until it is told that other claims can find the claimant there,
// or that the claimant will not have it. No clock is involved.

func grantsVolume(p *pb.Parcel) bool { return p.Kind == pb.Parcel_CLAIM_WON && p.Volume != nil }

// reportClaim tells a claimant the outcome that a parcel carries.
func (a *Area) reportClaim(r, claimant *resident) {
	p := r.Parcel
	var heldID uint64
	if grantsVolume(p) {
		// A stored outcome may name no marker. Then nothing shows that the volume is still free.
		if a.isAbroad(p) || p.From == nil {
			a.forfeit(r)
			return
		}
		var err error
		heldID, err = a.newID()
		if err != nil {
			// The next tick tries again.
			return
		}
	}
	err := a.runClaimHook(claimant, p)
	if errors.Is(err, entity.ErrUnreadable) || err != nil && p.Kind == pb.Parcel_CLAIM_LOST {
		// A lost claim's hook gives back what was paid.
		a.keep(r, err)
		return
	}
	baton := p.Baton
	if grantsVolume(p) {
		a.volumesGained++
		a.spawnParcel(heldID, &pb.Parcel{Kind: pb.Parcel_CLAIM_HELD, From: p.From, To: p.To, Volume: p.Volume}, r.Entity)
		a.flush()
		if err != nil {
			// Undoing the hook took the volume away again.
			baton = refuseBaton(baton, err)
		}
	}
	a.redirect(r, baton)
}

func (a *Area) runClaimHook(claimant *resident, p *pb.Parcel) error {
	hooks := a.Rules.Claims[p.Name]
	hook := hooks.Lost
	if p.Kind == pb.Parcel_CLAIM_WON {
		hook = hooks.Won
	}
	a.promising = true
	err := a.runHook(claimant, "claim", p.Name, func(t *entity.Turn) error {
		if p.Volume != nil {
			t.Edit(entity.ChangedDurable).Volume = new(geo.Box(p.Volume))
		}
		if hook == nil {
			return nil
		}
		return hook(t, p.Data)
	})
	a.promising = false
	return err
}

// refuseBaton replaces the answer that a baton, which may be nil, was going to give.
func refuseBaton(baton *pb.Baton, err error) *pb.Baton {
	if baton == nil {
		return nil
	}
	return &pb.Baton{Player: baton.Player, Response: respond(baton.Response.GetId(), nil, err)}
}

// forfeit turns a won claim into a lost one, because its claimant has left the room.
func (a *Area) forfeit(r *resident) {
	p := r.Parcel
	if p.From != nil {
		if a.newParcel(&pb.Parcel{Kind: pb.Parcel_CLAIM_ENDED, To: p.From.Id}, r.Entity) != nil {
			// The next tick tries again.
			return
		}
		a.flush()
	}
	baton := refuseBaton(p.Baton, refusal.New(refusal.Aborted, "the claimant left the room before its claim was decided"))
	a.readdress(r, &pb.Parcel{Kind: pb.Parcel_CLAIM_LOST, To: p.To, Name: p.Name, Data: p.Data, Baton: baton})
}

// needsMarker reports whether a claimant has the volume that it won, in a place where no check would find it.
func (a *Area) needsMarker(claimant *resident, held *pb.Parcel) bool {
	if claimant.Volume == nil || *claimant.Volume != geo.Box(held.Volume) {
		return false
	}
	return claimant.Placeless || !keepsVolume(claimant.Entity) || !a.box.Grow(Margin).Contains(claimant.Motion.Position)
}

// endMarker sends a parcel that has followed a claimant on to the marker.
func (a *Area) endMarker(r *resident) {
	a.forward(r, &pb.Parcel{Kind: pb.Parcel_CLAIM_ENDED, To: r.Parcel.From.GetId()})
}
