package area

import (
	"math/rand/v2"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/pkg/motion"
)

const (
	// A search for a free place makes placeTries tries, each up to placeGrowth times further away than the last.
	placeTries  = 64
	placeGrowth = 1.15
	// maxDisplaced bounds the things that one look at an area's misplaced entities displaces.
	maxDisplaced = 256
)

// placement finds free ground for things that must be put somewhere, and keeps them on it.
type placement struct{ area *Area }

// placeArrival puts an entity inside the area, if its migration asks for that.
func (pl *placement) placeArrival(e *entity.Entity, arrival *pb.Arrival, company []*entity.Entity, sameRoom bool) {
	a := pl.area
	// A parcel keeps the place that it was sent from.
	if !arrival.GetInside() || e.Parcel != nil {
		return
	}
	if e.Mount != nil && !hasParent(e, company) {
		e.Detach()
	}
	if sameRoom && isThing(e) {
		// takeIn finds it a place, once it has joined the area.
		return
	}
	near := e.Motion.Position
	if arrival.Near != nil {
		near = geo.Vec(arrival.Near)
	}
	e.Motion.Position = a.geometry().Free(geo.Inside(a.box, near), a.box)
	e.Motion.Velocity = motion.Vec{}
	e.Motion.Teleports++
	e.Route = nil
	e.Trail = nil
	if e.Volume != nil && !keepsVolume(e) {
		e.Volume = nil
	}
}

// displace puts a thing that cannot stay where it is on free ground in this area, as near as it finds some.
func (pl *placement) displace(r *resident, near motion.Vec) {
	a := pl.area
	g := a.geometry()
	near = geo.Inside(a.box, near)
	random := rand.New(rand.NewPCG(r.Seed, r.ID))
	place, reach := near, 1.0
	for range placeTries {
		place = g.Free(geo.Inside(a.box, place), a.box)
		place.Y = g.Ground(place)
		if a.box.Contains(place) && pl.hasRoomFor(r, place) {
			break
		}
		// Drawn from a square, as sines differ between processors and would spoil a replay.
		offset := motion.Vec{X: random.Float64() - 0.5, Z: random.Float64() - 0.5}
		place = near.Add(offset.Scale(2 * reach))
		reach *= placeGrowth
	}
	r.Motion.Velocity = motion.Vec{}
	r.Route = nil
	pl.relocate(r, a.box.Clamp(place.Snap()))
}

// takeIn finds a place for a thing that an operator sent here, or whose own place has left the map.
func (pl *placement) takeIn(r *resident, m *pb.Migration, source *pb.Source) {
	a := pl.area
	if r.Gone || !isThing(r.Entity) || source.Holder.Room != a.Map.Room {
		return
	}
	if m.Arrival.GetInside() || a.evacuation.bringsMisplaced(m) && geo.AreaAt(a.Map, r.Motion.Position) == nil {
		pl.displace(r, r.Motion.Position)
	}
}

// clearNewObstacles moves a thing out of an obstacle that the geometry before did not have.
func (pl *placement) clearNewObstacles(r *resident, before *motion.Geometry) {
	if r.Gone || !isThing(r.Entity) {
		return
	}
	if extent := r.Extent(r.Kind.Size); pl.area.geometry().Blocked(extent) && !before.Blocked(extent) {
		pl.displace(r, r.Motion.Position)
	}
}

func (pl *placement) hasRoomFor(r *resident, place motion.Vec) bool {
	a := pl.area
	wanted := r.body.extentAt(place)
	free := !a.geometry().Blocked(wanted)
	a.space.grid.Visit(wanted.Grow(max(a.space.widest, entity.ClaimReach)), func(other *body) {
		free = free && (other.ID == r.ID || !other.Extent(other.Kind.Size).Overlaps(wanted))
	})
	return free
}

// relocate moves a thing that did not ask for it, with the volume that it holds, and tells the game.
func (pl *placement) relocate(r *resident, to motion.Vec) {
	a := pl.area
	if r.Volume != nil {
		r.Volume = new(r.body.extentAt(to))
	}
	r.Motion.Position = to
	r.Motion.Teleports++
	a.core.Changed(&r.Resident, entity.ChangedMotion|entity.ChangedDurable)
	if r.Kind.Displaced != nil && !r.Unborn {
		_ = a.core.Hooks.Run(&r.Resident, "displace", "", r.Kind.Displaced)
	}
}

// isThing is true of an entity that stands somewhere by itself, and is no player's character.
func isThing(e *entity.Entity) bool {
	return e.Player == nil && e.Mount == nil && !e.Placeless && !e.Hidden()
}
