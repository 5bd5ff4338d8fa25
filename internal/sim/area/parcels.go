package area

import (
	"slices"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
)

// A parcel is a hidden entity that migrates to its addressee and is consumed there. It carries a
// durable message, a request, an answer or the outcome of a claim.

func (a *Area) newParcel(parcel *pb.Parcel, at *entity.Entity) error {
	id, err := a.newID()
	if err == nil {
		a.spawnParcel(id, parcel, at)
	}
	return err
}

func (a *Area) spawnParcel(id uint64, parcel *pb.Parcel, at *entity.Entity) {
	e := &entity.Entity{ID: id, Type: entity.ParcelType, Parcel: parcel}
	e.Motion.Position = at.Motion.Position
	a.spawn(e)
}

// deliverParcels consumes the parcels whose addressee is here, and moves the others towards theirs.
func (a *Area) deliverParcels() {
	// Answers and outcomes made on the way are delivered in this same pass.
	for i := 0; i < len(a.parcels); i++ {
		if r := a.parcels[i]; !r.gone && !r.frozen && !r.listed {
			a.deliverParcel(r)
		}
	}
	a.parcels = slices.DeleteFunc(a.parcels, func(r *resident) bool { return r.gone })
	a.requestSearch()
}

func (a *Area) deliverParcel(r *resident) {
	p := r.Parcel
	// Like a letter, a message takes a tick even to a resident.
	early := p.Kind == pb.Parcel_MESSAGE && p.SinceUnixMs == a.time()
	switch to := a.recipient(p); {
	case p.Kind == pb.Parcel_REMAINDER:
		a.settleRemainder(r)
	case a.isKept(r):
		a.tendKept(r)
	case p.Kind == pb.Parcel_STRANDED:
		a.strand(r)
	case to == nil:
		a.seek(r)
	case !to.frozen && !early:
		a.consume(r, to)
	}
}

// recipient returns a parcel's addressee if that is here. A hidden entity takes nothing but a marker's end.
func (a *Area) recipient(p *pb.Parcel) *resident {
	to := a.residents[p.To]
	if to == nil || to.Hidden() && p.Kind != pb.Parcel_CLAIM_ENDED {
		return nil
	}
	return to
}

// consume drops the parcel in the same journal entry as its effect.
func (a *Area) consume(r, to *resident) {
	switch p := r.Parcel; p.Kind {
	case pb.Parcel_MESSAGE:
		a.handleMessage(r, to)
	case pb.Parcel_RETURNED:
		a.handleReturn(r, to)
	case pb.Parcel_REQUEST:
		a.redirect(r, a.perform(to, p.From, p.Request))
	case pb.Parcel_ANSWER:
		a.finishRequest(to, p.Baton.GetResponse())
		a.remove(r)
	case pb.Parcel_CLAIM_WON, pb.Parcel_CLAIM_LOST:
		a.reportClaim(r, to)
	case pb.Parcel_CLAIM_HELD:
		if !a.needsMarker(to, p) {
			a.endMarker(r)
		}
	case pb.Parcel_CLAIM_ENDED:
		a.remove(to)
		a.remove(r)
	default:
		// A newer host made it, and will have to take it.
	}
}

// redirect makes a parcel the answer to a request. With no baton there is nothing to answer.
func (a *Area) redirect(r *resident, baton *pb.Baton) {
	if baton == nil {
		a.remove(r)
		return
	}
	a.forward(r, &pb.Parcel{Kind: pb.Parcel_ANSWER, To: baton.Player, Baton: baton})
}

// forward is readdress for a parcel that a resident takes at once, rather than on the next tick.
func (a *Area) forward(r *resident, parcel *pb.Parcel) {
	a.readdress(r, parcel)
	if to := a.recipient(parcel); to != nil && !to.frozen {
		a.consume(r, to)
	}
}

func (a *Area) readdress(r *resident, parcel *pb.Parcel) {
	parcel.SinceUnixMs = a.time()
	parcel.Home = r.Parcel.Home
	r.Parcel = parcel
	r.courier = &courier{}
	a.noteUnsaved(r, entity.ChangedDurable)
}

// giveUp deals with a parcel that cannot reach its addressee.
func (a *Area) giveUp(r *resident, why *refusal.Error) {
	switch p := r.Parcel; p.Kind {
	case pb.Parcel_MESSAGE:
		if why.Code == refusal.MailboxFull {
			a.fail(p.From.GetId(), p.From.GetType(), "send "+p.Name, why)
			a.waitOrSendBack(r, &pb.Sender{Id: p.To}, why)
			return
		}
		a.sendBack(r, &pb.Sender{Id: p.To}, why)
	case pb.Parcel_RETURNED:
		a.abandon(r)
	case pb.Parcel_REQUEST:
		a.redirect(r, &pb.Baton{Player: p.From.GetId(), Response: respond(p.Request.GetId(), nil, why)})
	case pb.Parcel_ANSWER, pb.Parcel_CLAIM_ENDED:
		a.remove(r)
	case pb.Parcel_CLAIM_HELD:
		a.endMarker(r)
	default:
		if grantsVolume(p) {
			a.forfeit(r)
		} else {
			a.redirect(r, p.Baton)
		}
	}
}
