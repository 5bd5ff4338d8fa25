package area

import (
	"slices"

	"github.com/areamesh/areamesh/internal/entity"
	"github.com/areamesh/areamesh/internal/geo"
	"github.com/areamesh/areamesh/internal/migration"
	"github.com/areamesh/areamesh/internal/pb"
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
	a.lookAt, a.reshaped = a.tick+a.ticks(0.05), a.draining
	for _, r := range a.roster {
		if r.stray = a.isStray(r); !r.stray {
			continue
		}
		if a.reshaped = true; !r.listed && !r.frozen {
			a.sendOn(r)
		}
	}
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

// sendOn finds a stray its area. One that no area holds any more is put inside the nearest.
func (a *Area) sendOn(r *resident) {
	next := geo.AreaAt(a.Map, r.Motion.Position)
	if next == nil {
		nearest := geo.NearestAreas(a.Map, r.Motion.Position)
		if len(nearest) == 0 {
			return
		}
		if next = nearest[0]; r.Claim.GetOutcome() != nil {
			// It loses by its timeout.
			return
		} else if r.Parcel == nil && !r.Placeless {
			box := geo.Box(next.Box)
			r.Motion.Position, r.Motion.Velocity, r.Route = a.geometry().Free(geo.Inside(box, r.Motion.Position), box), motion.Vec{}, nil
			r.Motion.Teleports++
			a.changed(r, entity.ChangedMotion|entity.ChangedDurable)
		}
	}
	if next.Id != a.ID && !r.listed {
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
