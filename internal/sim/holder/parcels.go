package holder

import (
	"cmp"
	"slices"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
)

// maxIndexRounds lets an update of a board, with the reports that follow it, take one journal entry rather than a tick for each node.
const maxIndexRounds = 12

// Parcels delivers parcels. A parcel is a hidden entity that migrates to its addressee and is consumed
// there, so it arrives exactly once. It carries a durable message, a call, a request, an answer or the outcome of a claim.
type Parcels struct {
	holder *Holder
	all    []*Resident
	// searching is set while a search is under way.
	searching bool
	// openings counts the requests to scene-room that have had no answer.
	openings int
	// round is 0 while Deliver takes the parcels that it found, 1 for those that their hooks have made, and so on.
	round int
}

// Len counts the parcels, with those that have gone since the last Deliver.
func (ps *Parcels) Len() int { return len(ps.all) }

func (ps *Parcels) add(r *Resident) {
	r.delivery = &delivery{}
	ps.all = append(ps.all, r)
	if runsJob(r.Parcel) {
		ps.holder.Jobs.pending++
	}
}

// Spawn makes a parcel beside an entity, to be added by the next Hooks.Flush.
func (ps *Parcels) Spawn(parcel *pb.Parcel, at *entity.Entity) error {
	id, err := ps.holder.Hooks.NewID()
	if err == nil {
		ps.SpawnWithID(id, parcel, at)
	}
	return err
}

// SpawnWithID is Spawn for an id from Hooks.NewID, and so cannot fail.
func (ps *Parcels) SpawnWithID(id uint64, parcel *pb.Parcel, at *entity.Entity) {
	e := &entity.Entity{ID: id, Type: entity.ParcelType, Parcel: parcel}
	e.Motion.Position = at.Motion.Position
	ps.holder.Hooks.spawn(e)
}

// Deliver consumes the parcels whose addressee is here, and moves the others towards theirs.
func (ps *Parcels) Deliver() {
	ps.holder.Budget.BeginPart()
	// Answers and outcomes made on the way are delivered in this same pass.
	ps.round = 0
	roundEnd := len(ps.all)
	for i := 0; i < len(ps.all); i++ {
		if i == roundEnd {
			ps.round++
			roundEnd = len(ps.all)
		}
		ps.holder.Pace.Item()
		if r := ps.all[i]; !r.Gone && !r.Frozen && !r.MovePending {
			ps.deliverOne(r)
		}
	}
	ps.all = slices.DeleteFunc(ps.all, func(r *Resident) bool { return r.Gone })
	ps.holder.Jobs.recount(ps.all)
	ps.requestSearch()
	ps.holder.Lookups.request()
	ps.holder.Woken.sendBack()
}

func (ps *Parcels) deliverOne(r *Resident) {
	p := r.Parcel
	switch to := ps.recipient(p); {
	case p.Kind == pb.Parcel_REMAINDER:
		ps.settleRemainder(r)
	case p.Kind == pb.Parcel_ITEMS:
		if len(r.Unpublished) == 0 {
			ps.holder.Remove(r)
		}
	case opensRoom(p):
		ps.pursueOpening(r)
	case ps.isKept(r):
		ps.tendKept(r)
	case runsJob(p):
		ps.holder.Jobs.pursue(r)
	case p.Kind == pb.Parcel_STRANDED || p.Kind == pb.Parcel_STRANDED_REPLY:
		ps.strand(r)
	case to == nil && p.Kind == pb.Parcel_CALL && ps.isEarly(r) && ps.holder.Exits.WasRemoved(p.To):
		// Its refusal takes a tick too, or a caller that asks again at each would never let this one end.
	case to == nil:
		ps.seek(r)
	case p.Kind != pb.Parcel_ANSWER && ps.holder.Budget.PutsOff(to):
		// The oldest parcels come first in the next tick too.
	case p.Name == entity.SummonCall && to.Player.GetJourney().GetForced():
		// No journey can replace that one, so the summons follows the player.
	case !to.Frozen && !ps.isEarly(r):
		ps.consume(r, to)
	}
}

// isEarly is true of a message or a call that was sent from here in this tick. Like a letter, it takes a tick even to a resident.
// A call that another has been passed on to does not wait again: the limit on passes keeps such a chain from filling the tick.
// Nor does a command wait, since no hook has sent it; nor a message between the nodes of an index, for some rounds.
func (ps *Parcels) isEarly(r *Resident) bool {
	p := r.Parcel
	if ps.round < maxIndexRounds && p.Kind == pb.Parcel_MESSAGE && ps.holder.IsShard() && entity.IsIndexType(p.From.GetType()) {
		return false
	}
	isSent := p.Kind == pb.Parcel_MESSAGE || p.Kind == pb.Parcel_CALL && p.Passes == 0 && p.Command == nil
	return isSent && r.Generation == 0 && p.SinceUnixMs == ps.holder.Clock.UnixMs()
}

// DeliverNow is for between two ticks, when a parcel has come that somebody is waiting for.
func (ps *Parcels) DeliverNow() {
	ps.Deliver()
	ps.holder.Departures.Request()
}

// recipient returns a parcel's addressee if that is here. A hidden entity takes nothing but a marker's end.
func (ps *Parcels) recipient(p *pb.Parcel) *Resident {
	if keyed := ps.holder.extend.Keyed; keyed != nil && p.To == 0 && p.Address != nil {
		return keyed.Awake(p.Address)
	}
	to := ps.holder.Find(p.To)
	if to == nil || to.Hidden() && p.Kind != pb.Parcel_CLAIM_ENDED {
		return nil
	}
	if asksPresence(p) || to.woken && !wakesAddressee(p) {
		return nil
	}
	return to
}

// consume drops the parcel in the same journal entry as its effect.
func (ps *Parcels) consume(r, to *Resident) {
	h := ps.holder
	if to.isErasedAccount() {
		ps.giveUp(r, errErasedAccount)
		return
	}
	switch p := r.Parcel; p.Kind {
	case pb.Parcel_MESSAGE:
		ps.handleMessage(r, to)
	case pb.Parcel_RETURNED:
		ps.handleReturn(r, to)
	case pb.Parcel_CALL:
		h.Calls.handleCall(r, to)
	case pb.Parcel_REPLY:
		h.Calls.handleReply(r, to)
	case pb.Parcel_REQUEST:
		ps.Redirect(r, h.Requests.perform(to, p.From, p.Request))
	case pb.Parcel_ANSWER:
		h.Requests.Finish(to, p.Baton.GetResponse())
		h.Remove(r)
	default:
		h.extend.Messages.ConsumeParcel(r, to)
	}
}

// Redirect makes a parcel carry the answer to a request, or removes it if the answer is nil.
func (ps *Parcels) Redirect(r *Resident, answer *pb.Baton) {
	if answer == nil {
		ps.holder.Remove(r)
		return
	}
	ps.Forward(r, &pb.Parcel{Kind: pb.Parcel_ANSWER, To: answer.Player, Baton: answer})
}

// Forward is Readdress for a parcel that a resident takes at once, rather than on the next tick. A call's outcome also sets out at once.
func (ps *Parcels) Forward(r *Resident, parcel *pb.Parcel) {
	isOutcome := isOfCall(r.Parcel)
	ps.Readdress(r, parcel)
	switch to := ps.recipient(parcel); {
	case to != nil && !to.Frozen:
		ps.consume(r, to)
	case to == nil && isOutcome:
		ps.seek(r)
	}
}

// Readdress replaces what a parcel carries, and starts its delivery again.
func (ps *Parcels) Readdress(r *Resident, parcel *pb.Parcel) {
	h := ps.holder
	parcel.SinceUnixMs = h.Clock.UnixMs()
	parcel.Home = cmp.Or(parcel.Home, r.Parcel.Home)
	// What comes back from a call or a shard is most likely wanted where it set out.
	goesHome := parcel.Home != nil && parcel.Home.Area != h.ID && (h.IsShard() || isOfCall(r.Parcel))
	r.Parcel = parcel
	r.delivery = &delivery{triesHome: goesHome}
	h.Journal.MarkUnsaved(r, entity.ChangedDurable)
}

// giveUp deals with a parcel that cannot reach its addressee.
func (ps *Parcels) giveUp(r *Resident, why *refusal.Error) {
	h := ps.holder
	switch p := r.Parcel; p.Kind {
	case pb.Parcel_MESSAGE:
		if why.Code == refusal.MailboxFull {
			h.Hooks.Fail(p.From.GetId(), p.From.GetType(), "send "+p.Name, why)
			ps.waitOrSendBack(r, addresseeOf(p), why)
			return
		}
		ps.sendBack(r, addresseeOf(p), why)
	case pb.Parcel_RETURNED:
		ps.abandon(r)
	case pb.Parcel_CALL:
		h.Calls.refuse(r, addresseeOf(p), why)
	case pb.Parcel_REPLY:
		h.Calls.abandon(r)
	case pb.Parcel_REQUEST:
		ps.Redirect(r, &pb.Baton{Player: p.From.GetId(), Response: Respond(p.Request.GetId(), nil, why)})
	case pb.Parcel_ANSWER:
		h.Remove(r)
	default:
		if !h.extend.Messages.GiveUpParcel(r) {
			ps.Redirect(r, p.Baton)
		}
	}
}

// HandOnBalance puts the Balance of a holder that is about to be purged in a parcel, which takes it to one that stays.
func (ps *Parcels) HandOnBalance() {
	h := ps.holder
	// The parcel is one more entity that was made here.
	remainder := &pb.Parcel{Kind: pb.Parcel_REMAINDER, Balance: h.Balance + 1}
	if ps.Spawn(remainder, h.StandIn.Entity) == nil {
		h.Hooks.Flush()
		h.Balance = 0
	}
}

// settleRemainder leaves the choice of a holder to the host, which knows the world's other rooms.
func (ps *Parcels) settleRemainder(r *Resident) {
	h := ps.holder
	if !h.extend.Messages.Leaving() {
		h.Balance += r.Parcel.Balance
		h.Remove(r)
	} else if h.Clock.Tick >= r.delivery.nextAt {
		r.delivery.nextAt = h.Clock.Tick + h.Clock.Ticks(0.25)
		h.Departures.Send(r, &pb.Holder{})
	}
}
