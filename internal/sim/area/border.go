package area

import (
	"cmp"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/model/saved"
	"github.com/areamesh/areamesh/internal/sim/holder"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
)

// Margin is how far past its area's box an entity goes before it migrates, in metres.
const Margin = 4

// border sends on the entities that move out of the area, and holds back those that cannot go.
type border struct{ area *Area }

// crossing is one entity's attempt to move on.
type crossing struct {
	// misplaced is set when the map has moved, rather than the entity.
	misplaced bool
	// held is the refusal that keeps the entity at the margin, if any. It asks again on tick retryAt.
	held    string
	retryAt uint64
}

// check follows each move of a resident.
func (bd *border) check(r *resident) {
	a := bd.area
	if r.Placeless || r.Mount != nil || r.Parcel != nil {
		return
	}
	if r.misplaced || a.evacuation.draining {
		return
	}
	at := r.Motion.Position
	if a.box.Contains(at) {
		r.MoveTarget = nil
		r.held = ""
		return
	}
	limit := a.box.Grow(Margin)
	if limit.Contains(at) {
		return
	}
	next := a.Index.At(at)
	switch {
	case next != nil && r.held == "":
	case r.Claim == nil:
		bd.hold(r)
	default:
		// A claim is for its own place or none.
		r.held = cmp.Or(r.held, refusal.Invalid)
		return
	}
	if next != nil && !r.MovePending && a.clock.Tick >= r.retryAt {
		a.core.Departures.Send(&r.Resident, &pb.Holder{Area: next.Id, Room: a.Map.Room})
	}
}

func (bd *border) hold(r *resident) {
	at := bd.area.box.Grow(Margin).Clamp(r.Motion.Position)
	if at != r.Motion.Position {
		r.Motion.Position = at
		r.Motion.Velocity = motion.Vec{}
	}
}

// standsByItself is true of an entity that neither walked nor flew to where it is.
func (r *resident) standsByItself() bool {
	return r.Player == nil && r.Claim == nil && r.Route == nil && r.held == "" && r.Motion.Velocity == motion.Vec{}
}

// moveEnded acts on the outcome of a resident's move. It reports false if that is left to the core.
func (bd *border) moveEnded(r *resident, move *pb.Migration, err error) bool {
	a := bd.area
	switch code := refusal.Code(err); {
	case r.misplaced:
		// The evacuation's next look finds it again.
	case r.Parcel != nil:
		return false
	case err != nil && r.standsByItself() && a.evacuation.isMisplaced(r):
		// It was put there, which may have been acknowledged. Holding it at the margin would undo that.
		a.evacuation.noteMisplaced(r)
	case code == "" || code == refusal.Busy || code == refusal.NotHere:
		// It was left out of the group, or something else is moving it.
		if !r.Frozen {
			a.core.Changed(&r.Resident, entity.ChangedMotion)
		}
	default:
		bd.refused(r, move.Target.GetArea(), refusal.From(err))
	}
	return true
}

func (bd *border) refused(r *resident, target string, why *refusal.Error) {
	a := bd.area
	for _, member := range a.mounts.withAttached(r, true) {
		if member.Player != nil && r.held != why.Code {
			held := &schemas.Held{Area: target, Name: a.Index.ByID(target).GetName(), Reason: why.Code, Message: why.Message}
			n := holder.NoticeFor(&member.Resident)
			n.Message = saved.Marshal(&schemas.ServerMessage{Kind: &schemas.ServerMessage_Held{Held: held}})
			a.core.Notifier.Notify(n)
		}
	}
	r.held = why.Code
	r.retryAt = a.clock.Tick + a.clock.Ticks(0.5)
	if !r.Frozen {
		a.core.Changed(&r.Resident, entity.ChangedMotion)
	}
}
