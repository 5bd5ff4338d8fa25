package area

import (
	"slices"

	"github.com/areamesh/areamesh/internal/control/migration"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/pkg/motion"
)

// evacuation follows a change of the map. An entity is misplaced if the change has left it beyond the
// margin, or in an area that is draining. It plays on where it is until it can migrate.
type evacuation struct {
	area *Area
	// draining is set while the area is being merged away, and wasWider while the map remembers an earlier box.
	draining, wasWider bool
	// reshaped is set until a look at every resident has found none misplaced. The next look is on tick lookAt.
	reshaped bool
	lookAt   uint64
}

// follow takes the area's entry in a new map, while the area still has its old box.
func (ev *evacuation) follow(own *pb.MapArea) {
	ev.draining = own.State == pb.MapArea_DRAINING
	ev.wasWider = own.Was != nil
	if ev.draining || geo.Box(own.Box) != ev.area.box {
		ev.reshaped = true
	}
}

func (ev *evacuation) noteMisplaced(r *resident) {
	r.misplaced = true
	ev.reshaped = true
}

// run looks at every resident now and then, and sends on those that are misplaced.
func (ev *evacuation) run() {
	a := ev.area
	if a.clock.Tick < ev.lookAt {
		return
	}
	ev.lookAt = a.clock.Tick + a.clock.Ticks(0.05)
	// A volume that is on its way may lie in the old box. Claims there ask this area only while the map remembers that.
	ev.reshaped = ev.draining || ev.wasWider && a.claims.awaitsVolume()
	if a.Map.Closing {
		return
	}
	shrinking := ev.bordersOnShrinking()
	var homeless []*resident
	for r := range a.residents {
		a.Pace.Item()
		r.misplaced = ev.isMisplaced(r)
		outside := shrinking && isThing(r.Entity) && !a.box.Contains(r.Motion.Position) && a.Index.At(r.Motion.Position) == nil
		if !r.misplaced && !outside {
			continue
		}
		ev.reshaped = true
		if r.MovePending || r.Frozen {
			continue
		}
		if next := ev.destination(r); next.GetId() == a.ID && isThing(r.Entity) {
			homeless = append(homeless, r)
		} else if next != nil {
			ev.sendOn(r, next)
		}
	}
	// Their hooks may spawn and remove, which changes the list of residents.
	for _, r := range homeless[:min(len(homeless), maxDisplaced)] {
		if !r.Gone {
			a.placement.displace(r, r.Motion.Position)
		}
	}
}

// bordersOnShrinking is true while this area or one beside it is giving up space. A neighbour's space may hold
// things of this area too, which stand in its margin.
func (ev *evacuation) bordersOnShrinking() bool {
	a := ev.area
	return slices.ContainsFunc(a.Index.Near(a.box.Grow(Margin)), func(other *pb.MapArea) bool {
		return other.State == pb.MapArea_DRAINING || other.Was != nil
	})
}

func (ev *evacuation) isMisplaced(r *resident) bool {
	a := ev.area
	switch {
	case r.Mount != nil && a.mounts.parentOf(r) != nil || r.Parcel.GetKind() == pb.Parcel_REMAINDER:
		return false
	case ev.draining:
		return true
	}
	return r.Parcel == nil && !r.Placeless && !a.box.Grow(Margin).Contains(r.Motion.Position)
}

// destination returns the area that holds a misplaced entity's place, or else the nearest, or nil.
func (ev *evacuation) destination(r *resident) *pb.MapArea {
	a := ev.area
	if next := a.Index.At(r.Motion.Position); next != nil {
		return next
	}
	nearest := a.Index.Nearest(r.Motion.Position, 1)
	// An undecided claim is for its own place or none, and loses by its timeout.
	if len(nearest) == 0 || r.Claim.GetOutcome() != nil {
		return nil
	}
	return nearest[0]
}

// sendOn starts a misplaced entity on its way. A thing that no area holds goes as it is, since only the area
// that takes it knows where there is room. Anything else is put inside that area first.
func (ev *evacuation) sendOn(r *resident, next *pb.MapArea) {
	a := ev.area
	box := geo.Box(next.Box)
	if !box.Contains(r.Motion.Position) && !isThing(r.Entity) && r.Parcel == nil && !r.Placeless {
		r.Motion.Position = a.geometry().Free(geo.Inside(box, r.Motion.Position), box)
		r.Motion.Velocity = motion.Vec{}
		r.Motion.Teleports++
		r.Route = nil
		a.core.Changed(&r.Resident, entity.ChangedMotion|entity.ChangedDurable)
	}
	if next.Id != a.ID && !r.MovePending {
		r.misplaced = true
		a.core.Departures.Send(&r.Resident, &pb.Holder{Area: next.Id, Room: a.Map.Room})
	}
}

// bringsMisplaced reports whether a migration brings misplaced entities of the room, which must be taken in even past a limit.
func (ev *evacuation) bringsMisplaced(m *pb.Migration) bool {
	from := ev.area.Index.ByID(m.Sources[0].Holder.GetArea())
	return m.Cause == migration.CauseBorder && (from.GetState() == pb.MapArea_DRAINING || from.GetWas() != nil)
}
