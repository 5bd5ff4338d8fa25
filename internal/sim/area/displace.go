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
	// maxDisplaced bounds the things that one look at an area's strays displaces.
	maxDisplaced = 256
)

// displace puts a thing that cannot stay where it is on free ground in this area, as near as it finds some.
func (a *Area) displace(r *resident, near motion.Vec) {
	g := a.geometry()
	near = geo.Inside(a.box, near)
	random := rand.New(rand.NewPCG(r.Seed, r.ID))
	place, reach := near, 1.0
	for range placeTries {
		place = g.Free(geo.Inside(a.box, place), a.box)
		place.Y = g.Ground(place)
		if a.box.Contains(place) && a.hasRoomFor(r, place) {
			break
		}
		// Drawn from a square, as sines differ between processors and would spoil a replay.
		offset := motion.Vec{X: random.Float64() - 0.5, Z: random.Float64() - 0.5}
		place = near.Add(offset.Scale(2 * reach))
		reach *= placeGrowth
	}
	r.Motion.Velocity = motion.Vec{}
	r.Route = nil
	a.relocate(r, a.box.Clamp(place.Snap()))
}

// takeIn finds a place for a thing that an operator sent here, or whose own place has left the map.
func (a *Area) takeIn(r *resident, m *pb.Migration, source *pb.Source) {
	if r.gone || !isThing(r.Entity) || source.Holder.Room != a.Map.Room {
		return
	}
	if m.Arrival.GetInside() || a.displaced(m) && geo.AreaAt(a.Map, r.Motion.Position) == nil {
		a.displace(r, r.Motion.Position)
	}
}

// clearNewObstacles moves a thing out of an obstacle that the geometry before did not have.
func (a *Area) clearNewObstacles(r *resident, before *motion.Geometry) {
	if r.gone || !isThing(r.Entity) {
		return
	}
	if extent := r.Extent(r.kind.Size); a.geometry().Blocked(extent) && !before.Blocked(extent) {
		a.displace(r, r.Motion.Position)
	}
}

// extentAt returns the space that a body would take up at a position.
func (b *body) extentAt(position motion.Vec) motion.Box {
	now, shift := b.Extent(b.kind.Size), position.Sub(b.Motion.Position)
	return motion.Box{Min: now.Min.Add(shift), Max: now.Max.Add(shift)}
}

func (a *Area) hasRoomFor(r *resident, place motion.Vec) bool {
	wanted := r.extentAt(place)
	free := !a.geometry().Blocked(wanted)
	a.grid.Visit(wanted.Grow(max(a.widest, entity.ClaimReach)), func(other *body) {
		free = free && (other.ID == r.ID || !other.Extent(other.kind.Size).Overlaps(wanted))
	})
	return free
}

// relocate moves a thing that did not ask for it, with the volume that it holds, and tells the game.
func (a *Area) relocate(r *resident, to motion.Vec) {
	if r.Volume != nil {
		r.Volume = new(r.extentAt(to))
	}
	r.Motion.Position = to
	r.Motion.Teleports++
	a.changed(r, entity.ChangedMotion|entity.ChangedDurable)
	if r.kind.Displaced != nil && !r.Unborn {
		_ = a.runHook(r, "displace", "", r.kind.Displaced)
	}
}

// isThing is true of an entity that stands somewhere by itself, and is no player's character.
func isThing(e *entity.Entity) bool {
	return e.Player == nil && e.Mount == nil && !e.Placeless && !e.Hidden()
}
