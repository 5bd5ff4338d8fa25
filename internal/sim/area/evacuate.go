package area

import (
	"slices"

	"github.com/areamesh/areamesh/internal/control/migration"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/pkg/motion"
)

// evacuation follows a change of the map. A stray is an entity that the change has left beyond the
// margin, or in an area that is draining. It plays on where it is until it can migrate.
type evacuation struct {
	// reshaped is set until a look at every resident has found no stray.
	reshaped bool
	lookAt   uint64
	// wasWider is set while the map remembers an earlier box.
	wasWider bool
}

// Evacuated reports that the map still allows for strays, and there are none.
func (a *Area) Evacuated() bool { return a.wasWider && !a.reshaped }

func (a *Area) evacuate() {
	if a.tick < a.lookAt {
		return
	}
	a.lookAt = a.tick + a.ticks(0.05)
	a.reshaped = a.draining
	if a.Map.Closing {
		return
	}
	shrinking := isShrinking(a.Map)
	var homeless []*resident
	for _, r := range a.roster {
		r.stray = a.isStray(r)
		outside := shrinking && isThing(r.Entity) && !a.box.Contains(r.Motion.Position) && geo.AreaAt(a.Map, r.Motion.Position) == nil
		if !r.stray && !outside {
			continue
		}
		a.reshaped = true
		if r.listed || r.frozen {
			continue
		}
		if next := a.destination(r); next.GetId() == a.ID && isThing(r.Entity) {
			homeless = append(homeless, r)
		} else if next != nil {
			a.sendOn(r, next)
		}
	}
	// Their hooks may spawn and remove, which changes the roster.
	for _, r := range homeless[:min(len(homeless), maxDisplaced)] {
		if !r.gone {
			a.displace(r, r.Motion.Position)
		}
	}
}

// isShrinking is true while any area of a room is giving up space. That space may hold things of a
// neighbour too, which stand in its margin.
func isShrinking(room *pb.RoomMap) bool {
	return slices.ContainsFunc(room.Areas, func(a *pb.MapArea) bool { return a.State == pb.MapArea_DRAINING || a.Was != nil })
}

func (a *Area) isStray(r *resident) bool {
	switch {
	case r.Mount != nil && a.parentOf(r) != nil || r.Parcel.GetKind() == pb.Parcel_REMAINDER:
		return false
	case a.draining:
		return true
	}
	return r.Parcel == nil && !r.Placeless && !a.box.Grow(Margin).Contains(r.Motion.Position)
}

// destination returns the area that holds a stray's place, or else the nearest, or nil.
func (a *Area) destination(r *resident) *pb.MapArea {
	if next := geo.AreaAt(a.Map, r.Motion.Position); next != nil {
		return next
	}
	nearest := geo.NearestAreas(a.Map, r.Motion.Position)
	// An undecided claim is for its own place or none, and loses by its timeout.
	if len(nearest) == 0 || r.Claim.GetOutcome() != nil {
		return nil
	}
	return nearest[0]
}

// sendOn starts a stray on its way. A thing that no area holds goes as it is, since only the area
// that takes it knows where there is room. Anything else is put inside that area first.
func (a *Area) sendOn(r *resident, next *pb.MapArea) {
	box := geo.Box(next.Box)
	if !box.Contains(r.Motion.Position) && !isThing(r.Entity) && r.Parcel == nil && !r.Placeless {
		r.Motion.Position = a.geometry().Free(geo.Inside(box, r.Motion.Position), box)
		r.Motion.Velocity = motion.Vec{}
		r.Motion.Teleports++
		r.Route = nil
		a.changed(r, entity.ChangedMotion|entity.ChangedDurable)
	}
	if next.Id != a.ID && !r.listed {
		r.stray = true
		a.sendTo(r, &pb.Holder{Area: next.Id, Room: a.Map.Room})
	}
}

// displaced reports whether a migration brings strays of the room, which must be taken in even past a limit.
func (a *Area) displaced(m *pb.Migration) bool {
	from := geo.AreaByID(a.Map, m.Sources[0].Holder.GetArea())
	return m.Cause == migration.CauseBorder && (from.GetState() == pb.MapArea_DRAINING || from.GetWas() != nil)
}

// Median returns the middle of the area's load on each axis: of its players if it is more full of
// those than busy, and otherwise of all that act.
func (a *Area) Median(ofPlayers bool) motion.Vec {
	weighed := a.players
	if !ofPlayers {
		weighed = slices.Concat(a.players, a.actors)
	}
	if len(weighed) == 0 {
		weighed = a.roster
	}
	var xs, zs []float64
	for _, r := range weighed {
		if r.Parcel == nil && !r.Placeless {
			xs, zs = append(xs, r.Motion.Position.X), append(zs, r.Motion.Position.Z)
		}
	}
	if len(xs) == 0 {
		return a.box.Min.Add(a.box.Max).Scale(0.5)
	}
	return motion.Vec{X: middle(xs), Z: middle(zs)}
}

// middle lies between two values and not on one, since the margin keeps an entity on a cut from leaving.
func middle(values []float64) float64 {
	slices.Sort(values)
	upper := len(values) / 2
	return (values[max(upper-1, 0)] + values[upper]) / 2
}
