package area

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
	// maxWaitingForRoom bounds the messages in one area that wait for a full addressee, so that a flood cannot fill the area.
	maxWaitingForRoom = 4096
)

// keeping is the wait of a parcel that the game could not handle. A new host tries it at once.
type keeping struct {
	// keptUnder is the rules that failed. Other rules end the wait.
	keptUnder *entity.Rules
	// keptUntil is the tick of the next try, or 0 if only other rules can help.
	keptUntil uint64
	failures  int
}

func (a *Area) keep(r *resident, err error) {
	c := r.courier
	c.keptUnder = a.Rules
	c.keptUntil = 0
	if !errors.Is(err, entity.ErrUnreadable) {
		c.keptUntil = a.tick + a.ticks(keptSeconds)<<min(c.failures, maxKeptDoublings)
		c.failures++
	}
}

func (a *Area) isKept(r *resident) bool {
	c := r.courier
	return c.keptUnder == a.Rules && (c.keptUntil == 0 || a.tick < c.keptUntil)
}

// tendKept moves a kept parcel out of a clone that is closing, to an area of the host's choice.
func (a *Area) tendKept(r *resident) {
	if a.room.GetClosing() && a.tick >= r.courier.nextAt {
		r.courier.nextAt = a.tick + a.ticks(0.25)
		a.sendParcel(r, &pb.Holder{})
	}
}

func (a *Area) handleMessage(r, to *resident) {
	p := r.Parcel
	handle := entity.Named(to.kind.Messages, p.Name)
	if handle == nil {
		a.sendBack(r, to.AsSender(), errNoHandler(to, p))
		return
	}
	err := a.runHook(to, "message", p.Name, func(t *entity.Turn) error {
		t.ChargeTo(p.From)
		return handle(t, p.From, p.Data)
	})
	why, refused := errors.AsType[*refusal.Error](err)
	switch {
	case err == nil:
		a.finishMessage(r, to)
	case errors.Is(err, entity.ErrUnreadable) && !a.returnsToScript(p):
		// Its sender's hook could not read it either.
		a.keep(r, err)
	case refused && why.Code == refusal.UnknownRequest:
		// Only another scene's script has the hook.
		a.sendBack(r, to.AsSender(), errNoHandler(to, p))
	case refused:
		if why.Code == refusal.TooLarge {
			// The game did not choose this refusal, so its developers should hear of it.
			a.fail(to.ID, to.Type, "message "+p.Name, err)
			a.waitOrSendBack(r, to.AsSender(), why)
			return
		}
		a.sendBack(r, to.AsSender(), why)
	case !a.canGoBack(p):
		a.keep(r, err)
	default:
		// The cause is in the log. A game may show the reason to a player.
		a.sendBack(r, to.AsSender(), refusal.New(refusal.Internal, "the addressee's hook failed"))
	}
}

// waitOrSendBack deals with a message whose addressee has no room for it. If no hook would take it
// back, it waits for room instead.
func (a *Area) waitOrSendBack(r *resident, addressee *pb.Sender, why *refusal.Error) {
	if a.canGoBack(r.Parcel) || a.countKept() >= maxWaitingForRoom {
		a.sendBack(r, addressee, why)
		return
	}
	r.courier.unreachable = nil
	a.keep(r, why)
}

// countKept counts no further than maxWaitingForRoom.
func (a *Area) countKept() (kept int) {
	for _, r := range a.parcels {
		if kept == maxWaitingForRoom {
			break
		}
		if !r.gone && a.isKept(r) {
			kept++
		}
	}
	return kept
}

func errNoHandler(to *resident, p *pb.Parcel) *refusal.Error {
	return refusal.New(refusal.NoHandler, "a %s takes no message %q", to.Type, p.Name)
}

// canGoBack reports whether the game has a return or stranded hook for a message.
func (a *Area) canGoBack(p *pb.Parcel) bool {
	if sender := a.Rules.Types[p.From.GetType()]; sender != nil && entity.Named(sender.Returned, p.Name) != nil {
		return true
	}
	scene := a.Scene.Name
	if a.isAbroad(p) {
		scene = a.Rules.SceneOf(p.Home.Room)
	}
	return a.Rules.StrandedHook(p.Name, scene) != nil
}

// returnsToScript reports whether a script, which reads any JSON, would take a message back.
func (a *Area) returnsToScript(p *pb.Parcel) bool {
	sender := a.Rules.Types[p.From.GetType()]
	return sender != nil && sender.Returned[p.Name] == nil && sender.Returned[""] != nil
}

func (a *Area) finishMessage(r, to *resident) {
	// What it did to volatile traits or motion must not be lost either.
	a.noteUnsaved(to, entity.ChangedDurable)
	a.remove(r)
}

func (a *Area) sendBack(r *resident, addressee *pb.Sender, why *refusal.Error) {
	returned := proto.CloneOf(r.Parcel)
	returned.Kind = pb.Parcel_RETURNED
	returned.From, returned.To = addressee, r.Parcel.From.GetId()
	returned.Reason = &pb.Reason{Code: why.Code, Message: why.Message}
	a.readdress(r, returned)
}

// reasonOf allows for a stored message that has no reason.
func reasonOf(p *pb.Parcel) *pb.Reason {
	return cmp.Or(p.Reason, &pb.Reason{Code: refusal.Unknown, Message: "no reason was stored"})
}

// offerBack runs a return or stranded hook.
func (a *Area) offerBack(p *pb.Parcel, to *resident, hook string, handle entity.Handler) error {
	return a.runHook(to, hook, p.Name, func(t *entity.Turn) error {
		t.SetReturned(reasonOf(p))
		return handle(t, p.From, p.Data)
	})
}

func (a *Area) handleReturn(r, sender *resident) {
	p := r.Parcel
	handle := entity.Named(sender.kind.Returned, p.Name)
	if sender.kind.Name == "" {
		// This build lacks the sender's type, and another may have it.
		a.keep(r, entity.ErrUnreadable)
		return
	}
	if handle == nil {
		a.abandon(r)
		return
	}
	switch err := a.offerBack(p, sender, "return", handle); {
	case err == nil:
		a.finishMessage(r, sender)
	case refusal.Code(err) == refusal.UnknownRequest:
		// Only another scene's script has the hook.
		a.abandon(r)
	case errors.Is(err, entity.ErrUnreadable) || a.Rules.Stranded[p.Name] == nil:
		a.keep(r, err)
	default:
		a.abandon(r)
	}
}

// abandon deals with a returned message that its sender does not take.
func (a *Area) abandon(r *resident) {
	stranded := proto.CloneOf(r.Parcel)
	stranded.Kind = pb.Parcel_STRANDED
	a.readdress(r, stranded)
	a.strand(r)
}

// strand runs the stranded hook where the message was sent from, unless that room is not to be reached.
func (a *Area) strand(r *resident) {
	p, c := r.Parcel, r.courier
	if a.isAbroad(p) && c.tries < homeTries {
		if a.tick >= c.nextAt {
			a.sendParcel(r, p.Home)
			a.countTry(c)
		}
		return
	}
	handle := a.Rules.StrandedHook(p.Name, a.Scene.Name)
	if handle == nil {
		a.lackStrandedHook(r)
		return
	}
	a.desk.Motion.Position = r.Motion.Position
	if err := a.offerBack(p, a.desk, "stranded", handle); err != nil {
		a.keep(r, err)
		return
	}
	a.remove(r)
}

// lackStrandedHook reports a message that no hook takes. One that only a bug sent back waits for a
// build that has the hook, and any other is dropped.
func (a *Area) lackStrandedHook(r *resident) {
	const account = "%s, with data %s: it went back as %s (%s), entity %d did not take it, and it has no OnStranded or on_stranded hook"
	p, why := r.Parcel, reasonOf(r.Parcel)
	report := func(fate string) {
		a.fail(r.ID, r.Type, "durable message "+p.Name, fmt.Errorf(account, fate, p.Data, why.Code, why.Message, p.To))
	}
	if why.Code == refusal.Internal {
		report("kept")
		a.keep(r, entity.ErrUnreadable)
		return
	}
	report("dropped")
	a.remove(r)
}
