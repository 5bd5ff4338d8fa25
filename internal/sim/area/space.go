package area

import (
	"cmp"
	"slices"

	"github.com/areamesh/areamesh/internal/base/readahead"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/sim/holder"
	"github.com/areamesh/areamesh/internal/sim/spatial"
	"github.com/areamesh/areamesh/pkg/motion"
)

const (
	// maxRewindSeconds bounds lag compensation.
	maxRewindSeconds = 0.25
	// rewindReach is how far from its present position an entity is looked for in the past, in metres.
	rewindReach = 16
)

// body is a resident or a ghost, as spatial queries see it.
type body struct {
	*entity.Entity
	Kind  *entity.Type
	ghost bool
	spot  spatial.Spot[*body]
	trail spatial.Trail
}

// space indexes the residents and ghosts by position, and answers hooks' questions about them.
type space struct {
	area *Area
	grid spatial.Grid[*body]
	// everywhere holds the bodies that the whole room sees.
	everywhere []*body
	// widest is the largest half-width of any type.
	widest float64
	// walked lists the residents that have moved since their last footprint.
	walked []*resident
}

func (sp *space) adoptRules() {
	sp.widest = sp.area.solids.reach
	for _, kind := range sp.area.Rules.Types {
		sp.widest = max(sp.widest, kind.Size.X/2, kind.Size.Z/2)
	}
}

func (sp *space) index(b *body) {
	b.spot.Item = b
	if !b.Placeless {
		sp.grid.Place(&b.spot, b.Motion.Position)
	}
	if b.Everywhere && !slices.Contains(sp.everywhere, b) {
		sp.everywhere = append(sp.everywhere, b)
	}
}

func (sp *space) unindex(b *body) {
	sp.grid.Remove(&b.spot)
	if i := slices.Index(sp.everywhere, b); i >= 0 {
		sp.everywhere = slices.Delete(sp.everywhere, i, i+1)
	}
}

func (sp *space) moved(r *resident) {
	sp.grid.Place(&r.body.spot, r.Motion.Position)
	if !r.hasWalked {
		r.hasWalked = true
		sp.walked = append(sp.walked, r)
	}
}

// seen reports whether queries find a body. They overlook parcels and claims, what is out of play, and
// the ghost of an entity that has since arrived here.
func (sp *space) seen(b *body) bool {
	if b.Motion.Stance&b.Kind.OutOfPlay != 0 {
		return false
	}
	if b.ghost {
		return sp.area.core.Find(b.ID) == nil
	}
	return !b.Hidden() && !turnedAway(b.Player)
}

func (sp *space) find(id uint64) *body {
	a := sp.area
	if r := a.resident(id); r != nil {
		return &r.body
	} else if g := a.ghosts.byID[id]; g != nil {
		return &g.body
	}
	return nil
}

func (sp *space) nearby(center motion.Vec, radius float64) []*entity.Entity {
	var found []*entity.Entity
	distance := func(e *entity.Entity) float64 {
		d := e.Motion.Position.Sub(center)
		return d.Dot(d)
	}
	sp.grid.Visit(motion.Box{Min: center, Max: center}.Grow(radius), func(b *body) {
		if distance(b.Entity) <= radius*radius && sp.seen(b) {
			found = append(found, b.Entity)
		}
	})
	slices.SortFunc(found, func(x, y *entity.Entity) int {
		return cmp.Or(cmp.Compare(distance(x), distance(y)), cmp.Compare(x.ID, y.ID))
	})
	return found
}

func (sp *space) everywhereOf(kind string) (found []*entity.Entity) {
	for _, b := range sp.everywhere {
		if b.Type == kind && sp.seen(b) {
			found = append(found, b.Entity)
		}
	}
	slices.SortFunc(found, func(x, y *entity.Entity) int { return cmp.Compare(x.ID, y.ID) })
	return found
}

// sceneEntity returns the room's scene entity if this area has it and it is not migrating, or nil.
func (sp *space) sceneEntity() *holder.Resident {
	for _, e := range sp.everywhereOf(entity.SceneType) {
		if r := sp.area.core.Find(e.ID); r != nil && !r.Frozen {
			return r
		}
	}
	return nil
}

// leaveFootprint notes where a body is, for rays that look into the past.
func (sp *space) leaveFootprint(b *body, tick uint64) {
	if b.Kind.Size != (motion.Vec{}) {
		b.trail.Add(spatial.Footprint{Tick: tick, Position: b.Motion.Position, Teleports: b.Motion.Teleports}, tick-min(tick, sp.area.clock.Ticks(maxRewindSeconds)))
	}
}

func (sp *space) leaveFootprints() {
	for group := range slices.Chunk(sp.walked, readahead.Group) {
		for _, r := range group {
			readahead.Slice(r.body.trail)
		}
		for _, r := range group {
			sp.area.Pace.Item()
			r.hasWalked = false
			sp.leaveFootprint(&r.body, sp.area.clock.Tick)
		}
	}
	clear(sp.walked)
	sp.walked = sp.walked[:0]
}

// packTrail puts the footprints into the entity, so that they migrate with it.
func (b *body) packTrail() {
	b.Trail = nil
	for _, f := range b.trail {
		b.Trail = append(b.Trail, &pb.Footprint{Tick: f.Tick, Position: geo.Vector(f.Position), Teleports: uint32(f.Teleports)})
	}
}

func (b *body) unpackTrail() {
	for _, f := range b.Trail {
		b.trail.Add(spatial.Footprint{Tick: f.Tick, Position: geo.Vec(f.Position), Teleports: uint8(f.Teleports)}, 0)
	}
	b.Trail = nil
}

// shapeAt returns the box that a body stands in at a position.
func (b *body) shapeAt(position motion.Vec) motion.Box {
	size := b.Kind.Size
	if b.Motion.Stance&motion.Crouched != 0 {
		size.Y *= motion.CrouchHeight / motion.CharacterHeight
	}
	return motion.Standing(position, size)
}

// wanted returns the space that a body takes up, or will once it has its volume back.
func (b *body) wanted() motion.Box {
	if b.Reclaim != nil {
		return geo.Box(b.Reclaim.Volume)
	}
	return b.Extent(b.Kind.Size)
}

// wantedAt is wanted for a body that is moved to a position.
func (b *body) wantedAt(position motion.Vec) motion.Box {
	box := b.wanted()
	shift := position.Sub(b.Motion.Position)
	return motion.Box{Min: box.Min.Add(shift), Max: box.Max.Add(shift)}
}

// raycast looks into the past if tick is not 0, by no more than the limit.
func (sp *space) raycast(from, to motion.Vec, tick float64, ignore func(*entity.Entity) bool) (hit entity.Hit, ok bool) {
	a := sp.area
	nearest := 1.0
	if share, blocked := a.sceneGeometry().Raycast(from, to); blocked {
		nearest = share
		ok = true
	}
	reach := sp.widest
	if tick != 0 {
		tick = max(tick, float64(a.clock.Tick)-maxRewindSeconds*float64(a.Scene.TickRate))
		reach += rewindReach
	}
	sp.grid.Visit(motion.Spanning(from, to).Grow(reach), func(b *body) {
		if b.Kind.Size == (motion.Vec{}) || b.Motion.Stance&motion.Loading != 0 {
			return
		}
		share, met := sp.meet(b, from, to, tick)
		if met && (share < nearest || share == nearest && hit.Entity != nil && b.ID < hit.Entity.ID) && sp.seen(b) && !ignore(b.Entity) {
			nearest = share
			hit.Entity = b.Entity
			ok = true
		}
	})
	hit.Point = from.Add(to.Sub(from).Scale(nearest))
	return hit, ok
}

// meet returns the share of the way at which a ray enters a body. A solid is not put back in time,
// since clients collide with it where it is now.
func (sp *space) meet(b *body, from, to motion.Vec, tick float64) (share float64, met bool) {
	if b.Kind.Solid {
		if b.IsOpen() {
			return 0, false
		}
		return b.block().Raycast(from, to)
	}
	at := b.Motion.Position
	if n := len(b.trail); n > 0 && tick != 0 && tick <= float64(b.trail[n-1].Tick) {
		at = b.trail.At(tick, float64(sp.area.sendPeriod()))
	}
	return b.shapeAt(at).Raycast(from, to)
}
