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
	if near == e.Motion.Position {
		// The level may have been edited while the player was away.
		if floor, raised := pl.raisedFloorOver(e); raised {
			near = floor
		}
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
	near = geo.Inside(pl.area.box, near)
	place, _ := pl.findPlace(r, near, 1, rand.New(rand.NewPCG(r.Seed, r.ID)))
	pl.putAt(r, place)
}

// moveOn displaces a thing whose place has turned out to be taken. What took it may be out of sight
// and of any size, so each loss sends it further. It stays where it is if no place looks free.
func (pl *placement) moveOn(r *resident, losses uint32) {
	wanted := r.body.wanted()
	size := wanted.Max.Sub(wanted.Min)
	reach := max(size.X, size.Z, 1) * float64(losses)
	random := rand.New(rand.NewPCG(r.Seed+pl.area.clock.Tick, r.ID))
	if place, found := pl.findPlace(r, drawNear(r.Motion.Position, reach, random), reach, random); found {
		pl.putAt(r, place)
	}
}

// findPlace looks for free ground at near, and then ever further around it. If it finds none, it returns its last try.
func (pl *placement) findPlace(r *resident, near motion.Vec, reach float64, random *rand.Rand) (place motion.Vec, found bool) {
	a := pl.area
	g := a.geometryFor(&r.Resident)
	place = near
	for range placeTries {
		place = g.Free(geo.Inside(a.box, place), a.box)
		place.Y = g.Ground(place)
		if a.box.Contains(place) && pl.hasRoomFor(r, place) {
			return place, true
		}
		place = drawNear(near, reach, random)
		reach *= placeGrowth
	}
	return place, false
}

// drawNear draws from a square, as sines differ between processors and would spoil a replay.
func drawNear(middle motion.Vec, reach float64, random *rand.Rand) motion.Vec {
	offset := motion.Vec{X: random.Float64() - 0.5, Z: random.Float64() - 0.5}
	return middle.Add(offset.Scale(2 * reach))
}

// putAt stops a thing, and relocates it to a place in this area.
func (pl *placement) putAt(r *resident, place motion.Vec) {
	r.Motion.Velocity = motion.Vec{}
	r.Route = nil
	pl.relocate(r, pl.area.box.Clamp(place.Snap()))
}

// takeIn finds a place for a thing that an operator sent here, or whose own place has left the map.
func (pl *placement) takeIn(r *resident, m *pb.Migration, source *pb.Source) {
	a := pl.area
	if r.Gone || !isThing(r.Entity) || source.Holder.Room != a.Map.Room {
		return
	}
	if m.Arrival.GetInside() || a.evacuation.bringsMisplaced(m) && a.Index.At(r.Motion.Position) == nil {
		pl.displace(r, r.Motion.Position)
	}
}

// clearNewObstacles moves a thing out of an obstacle that the geometry before did not have.
func (pl *placement) clearNewObstacles(r *resident, before *motion.Geometry) {
	if r.Gone || !isThing(r.Entity) {
		return
	}
	if extent := r.body.wanted(); pl.area.sceneGeometry().Blocked(extent) && !before.Blocked(extent) {
		pl.displace(r, r.Motion.Position)
	}
}

func (pl *placement) hasRoomFor(r *resident, place motion.Vec) bool {
	a := pl.area
	wanted := r.body.wantedAt(place)
	free := !a.geometryFor(&r.Resident).Blocked(wanted)
	a.space.grid.Visit(wanted.Grow(max(a.space.widest, entity.ClaimReach)), func(other *body) {
		own := other.ID == r.ID || other.Claim.GetMarkerFor() == r.ID
		free = free && (own || !other.wanted().Overlaps(wanted))
	})
	return free
}

// relocate moves a thing that did not ask for it, and tells the game. If it held a volume, it claims one there.
func (pl *placement) relocate(r *resident, to motion.Vec) {
	a := pl.area
	a.claims.reclaimAt(r, to)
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
