package holder

import (
	"cmp"
	"errors"
	"fmt"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
)

// A durable message is offered to its addressee's handler, then to its sender's return hook, and
// then to the game's stranded hook. If the last of these that the game has fails, the message is
// kept, since a fixed game can still handle it.

const (
	// keptSeconds is the first wait of a message whose hook failed. It doubles up to maxKeptDoublings times.
	keptSeconds      = 5
	maxKeptDoublings = 6
	// homeTries is how often a stranded message tries for the room that it was sent from.
	homeTries = 8
	// maxWaitingForRoom bounds the messages in one holder that wait for a full addressee, so that a flood cannot fill the holder.
	maxWaitingForRoom = 4096
)

// retry is the wait of a parcel that the game could not handle. A new host tries it at once.
type retry struct {
	// keptUnder is the rules that failed. Other rules end the wait.
	keptUnder *entity.Rules
	// keptUntil is the tick of the next try, or 0 if only other rules can help.
	keptUntil uint64
	failures  int
}

// Keep makes a parcel wait, since the hook that was to take it has failed with err.
func (ps *Parcels) Keep(r *Resident, err error) {
	h := ps.holder
	d := r.delivery
	d.keptUnder = h.Rules
	d.keptUntil = 0
	if !errors.Is(err, entity.ErrUnreadable) {
		d.keptUntil = h.Clock.Tick + h.Clock.Ticks(keptSeconds)<<min(d.failures, maxKeptDoublings)
		d.failures++
	}
}

func (ps *Parcels) isKept(r *Resident) bool {
	h := ps.holder
	d := r.delivery
	return d.keptUnder == h.Rules && (d.keptUntil == 0 || h.Clock.Tick < d.keptUntil)
}

// tendKept moves a kept parcel out of a clone that is closing, to a holder of the host's choice.
func (ps *Parcels) tendKept(r *Resident) {
	h := ps.holder
	if h.extend.Messages.Closing() && h.Clock.Tick >= r.delivery.nextAt {
		r.delivery.nextAt = h.Clock.Tick + h.Clock.Ticks(0.25)
		ps.send(r, &pb.Holder{})
	}
}

func (ps *Parcels) handleMessage(r, to *Resident) {
	h := ps.holder
	p := r.Parcel
	handle := entity.Named(to.Kind.Messages, p.Name)
	if handle == nil && to.Keyed != nil && to.Kind.Name == "" {
		// The sender's build has the type, and this shard's host is yet to be given that build.
		ps.Keep(r, entity.ErrUnreadable)
		return
	}
	if handle == nil {
		ps.sendBack(r, to.AsSender(), errNoHandler(to, p))
		return
	}
	err := h.Hooks.Run(to, "message", p.Name, func(t *entity.Turn) error {
		t.ChargeTo(p.From)
		return handle(t, p.From, p.Data)
	})
	why, refused := errors.AsType[*refusal.Error](err)
	switch {
	case err == nil:
		ps.finishMessage(r, to)
	case errors.Is(err, ErrQuarantined) || errors.Is(err, entity.ErrBacklog):
		ps.Keep(r, err)
	case errors.Is(err, entity.ErrUnreadable) && !ps.returnsToScript(p):
		// Its sender's hook could not read it either.
		ps.Keep(r, err)
	case refused && why.Code == refusal.UnknownRequest:
		// Only another scene's script has the hook.
		ps.sendBack(r, to.AsSender(), errNoHandler(to, p))
	case refused:
		if why.Code == refusal.TooLarge {
			// The game did not choose this refusal, so its developers should hear of it.
			h.Hooks.Fail(to.ID, to.Type, "message "+p.Name, err)
			ps.waitOrSendBack(r, to.AsSender(), why)
			return
		}
		ps.sendBack(r, to.AsSender(), why)
	case !ps.canGoBack(p):
		ps.Keep(r, err)
	default:
		// The cause is in the log. A game may show the reason to a player.
		ps.sendBack(r, to.AsSender(), refusal.New(refusal.Internal, "the addressee's hook failed"))
	}
}

// waitOrSendBack deals with a message whose addressee has no room for it. If no hook would take it
// back, it waits for room instead.
func (ps *Parcels) waitOrSendBack(r *Resident, addressee *pb.Sender, why *refusal.Error) {
	if ps.canGoBack(r.Parcel) || ps.countKept() >= maxWaitingForRoom {
		ps.sendBack(r, addressee, why)
		return
	}
	r.delivery.unreachable = nil
	ps.Keep(r, why)
}

// countKept counts no further than maxWaitingForRoom.
func (ps *Parcels) countKept() (kept int) {
	for _, r := range ps.all {
		if kept == maxWaitingForRoom {
			break
		}
		if !r.Gone && ps.isKept(r) {
			kept++
		}
	}
	return kept
}

func errNoHandler(to *Resident, p *pb.Parcel) *refusal.Error {
	return refusal.New(refusal.NoHandler, "a %s takes no message %q", to.Type, p.Name)
}

// canGoBack reports whether the game has a return or stranded hook for a message.
func (ps *Parcels) canGoBack(p *pb.Parcel) bool {
	h := ps.holder
	if sender := h.Rules.Types[p.From.GetType()]; sender != nil && entity.Named(sender.Returned, p.Name) != nil {
		return true
	}
	scene := h.Scene
	if ps.FromOtherRoom(p) {
		scene = h.Rules.SceneOf(p.Home.Room)
	}
	return h.Rules.StrandedHook(p.Name, scene) != nil
}

// returnsToScript reports whether a script, which reads any JSON, would take a message back.
func (ps *Parcels) returnsToScript(p *pb.Parcel) bool {
	sender := ps.holder.Rules.Types[p.From.GetType()]
	return sender != nil && sender.Returned[p.Name] == nil && sender.Returned[""] != nil
}

func (ps *Parcels) finishMessage(r, to *Resident) {
	h := ps.holder
	// What it did to volatile traits or motion must not be lost either.
	h.Journal.MarkUnsaved(to, entity.ChangedDurable)
	h.Remove(r)
}

func (ps *Parcels) sendBack(r *Resident, addressee *pb.Sender, why *refusal.Error) {
	returned := proto.CloneOf(r.Parcel)
	returned.Kind = pb.Parcel_RETURNED
	returned.From = addressee
	addressTo(returned, r.Parcel.From)
	returned.Reason = &pb.Reason{Code: why.Code, Message: why.Message}
	ps.Readdress(r, returned)
}

// reasonOf allows for a stored message that has no reason.
func reasonOf(p *pb.Parcel) *pb.Reason {
	return cmp.Or(p.Reason, &pb.Reason{Code: refusal.Unknown, Message: "no reason was stored"})
}

// offerBack runs a return or stranded hook.
func (ps *Parcels) offerBack(p *pb.Parcel, to *Resident, hook string, handle entity.Handler) error {
	return ps.holder.Hooks.Run(to, hook, p.Name, func(t *entity.Turn) error {
		t.SetReturned(reasonOf(p))
		return handle(t, p.From, p.Data)
	})
}

func (ps *Parcels) handleReturn(r, sender *Resident) {
	p := r.Parcel
	handle := entity.Named(sender.Kind.Returned, p.Name)
	if sender.Kind.Name == "" {
		// This build lacks the sender's type, and another may have it.
		ps.Keep(r, entity.ErrUnreadable)
		return
	}
	if handle == nil {
		ps.abandon(r)
		return
	}
	switch err := ps.offerBack(p, sender, "return", handle); {
	case err == nil:
		ps.finishMessage(r, sender)
	case refusal.Code(err) == refusal.UnknownRequest:
		// Only another scene's script has the hook.
		ps.abandon(r)
	case errors.Is(err, entity.ErrUnreadable) || errors.Is(err, entity.ErrBacklog) || ps.holder.Rules.Stranded[p.Name] == nil:
		ps.Keep(r, err)
	default:
		ps.abandon(r)
	}
}

// abandon deals with a returned message that its sender does not take.
func (ps *Parcels) abandon(r *Resident) {
	stranded := proto.CloneOf(r.Parcel)
	stranded.Kind = pb.Parcel_STRANDED
	ps.Readdress(r, stranded)
	ps.strand(r)
}

// strand runs the stranded hook where the message was sent from, unless that room is not to be reached.
func (ps *Parcels) strand(r *Resident) {
	h := ps.holder
	p, d := r.Parcel, r.delivery
	if ps.FromOtherRoom(p) && d.tries < homeTries {
		if h.Clock.Tick >= d.nextAt {
			ps.send(r, p.Home)
			ps.countTry(d)
		}
		return
	}
	h.StandIn.Motion.Position = r.Motion.Position
	if p.Kind == pb.Parcel_STRANDED_REPLY {
		h.Calls.handleStranded(r)
		return
	}
	handle := h.Rules.StrandedHook(p.Name, h.Scene)
	if handle == nil {
		ps.lackStrandedHook(r)
		return
	}
	if err := ps.offerBack(p, h.StandIn, "stranded", handle); err != nil {
		ps.Keep(r, err)
		return
	}
	h.Remove(r)
}

// lackStrandedHook reports a message that no hook takes. One that only a bug sent back waits for a
// build that has the hook, and any other is dropped.
func (ps *Parcels) lackStrandedHook(r *Resident) {
	h := ps.holder
	const account = "%s, with data %s: it went back as %s (%s), entity %d did not take it, and it has no OnStranded or on_stranded hook"
	p, why := r.Parcel, reasonOf(r.Parcel)
	report := func(fate string) {
		h.Hooks.Fail(r.ID, r.Type, "durable message "+p.Name, fmt.Errorf(account, fate, p.Data, why.Code, why.Message, p.To))
	}
	if why.Code == refusal.Internal {
		report("kept")
		ps.Keep(r, entity.ErrUnreadable)
		return
	}
	report("dropped")
	h.Remove(r)
}
