package area

import (
	"cmp"
	"slices"

	"github.com/areamesh/areamesh/internal/model/entity"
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
	kind  *entity.Type
	ghost bool
	spot  spatial.Spot[*body]
	trail spatial.Trail
}

// surroundings indexes all that the area's hooks can see.
type surroundings struct {
	grid spatial.Grid[*body]
	// everywhere holds the bodies that the whole room sees.
	everywhere []*body
	// widest is the largest half-width of any type.
	widest float64
	// walked lists the residents that have moved since their last footprint.
	walked []*resident
}

func (a *Area) index(b *body) {
	b.spot.Item = b
	if !b.Placeless {
		a.grid.Place(&b.spot, b.Motion.Position)
	}
	if b.Everywhere && !slices.Contains(a.everywhere, b) {
		a.everywhere = append(a.everywhere, b)
	}
}

func (a *Area) unindex(b *body) {
	a.grid.Remove(&b.spot)
	if i := slices.Index(a.everywhere, b); i >= 0 {
		a.everywhere = slices.Delete(a.everywhere, i, i+1)
	}
}

// seen is false of machinery, of what is out of play, and of the ghost of an entity that has since arrived here.
func (a *Area) seen(b *body) bool {
	if b.Motion.Stance&b.kind.OutOfPlay != 0 {
		return false
	}
	if b.ghost {
		return a.residents[b.ID] == nil
	}
	return !b.Hidden() && !turnedAway(b.Player)
}

func (a *Area) find(id uint64) *body {
	if r := a.residents[id]; r != nil {
		return &r.body
	} else if g := a.ghosts[id]; g != nil {
		return &g.body
	}
	return nil
}

func (a *Area) nearby(center motion.Vec, radius float64) []*entity.Entity {
	var found []*entity.Entity
	distance := func(e *entity.Entity) float64 {
		d := e.Motion.Position.Sub(center)
		return d.Dot(d)
	}
	a.grid.Visit(motion.Box{Min: center, Max: center}.Grow(radius), func(b *body) {
		if distance(b.Entity) <= radius*radius && a.seen(b) {
			found = append(found, b.Entity)
		}
	})
	slices.SortFunc(found, func(x, y *entity.Entity) int {
		return cmp.Or(cmp.Compare(distance(x), distance(y)), cmp.Compare(x.ID, y.ID))
	})
	return found
}

func (a *Area) everywhereOf(kind string) (found []*entity.Entity) {
	for _, b := range a.everywhere {
		if b.Type == kind && a.seen(b) {
			found = append(found, b.Entity)
		}
	}
	slices.SortFunc(found, func(x, y *entity.Entity) int { return cmp.Compare(x.ID, y.ID) })
	return found
}

func (a *Area) sendPeriod() uint64 { return uint64(a.Scene.TickRate / a.Scene.SendRate) }

func (a *Area) leaveFootprint(b *body, tick uint64) {
	if b.kind.Size != (motion.Vec{}) {
		b.trail.Add(spatial.Footprint{Tick: tick, Position: b.Motion.Position, Teleports: b.Motion.Teleports}, tick-min(tick, a.ticks(maxRewindSeconds)))
	}
}

func (a *Area) leaveFootprints() {
	for _, r := range a.walked {
		r.hasWalked = false
		a.leaveFootprint(&r.body, a.tick)
	}
	clear(a.walked)
	a.walked = a.walked[:0]
}

// shapeAt returns the box that a body stands in at a position.
func (b *body) shapeAt(position motion.Vec) motion.Box {
	size := b.kind.Size
	if b.Motion.Stance&motion.Crouched != 0 {
		size.Y *= motion.CrouchHeight / motion.CharacterHeight
	}
	return motion.Standing(position, size)
}

// raycast looks into the past if tick is not 0, by no more than the limit.
func (a *Area) raycast(from, to motion.Vec, tick float64, ignore func(*entity.Entity) bool) (hit entity.Hit, ok bool) {
	nearest := 1.0
	if share, blocked := a.geometry().Raycast(from, to); blocked {
		nearest, ok = share, true
	}
	reach := a.widest
	if tick != 0 {
		tick, reach = max(tick, float64(a.tick)-maxRewindSeconds*float64(a.Scene.TickRate)), reach+rewindReach
	}
	a.grid.Visit(motion.Spanning(from, to).Grow(reach), func(b *body) {
		if b.kind.Size == (motion.Vec{}) || b.Motion.Stance&motion.Loading != 0 {
			return
		}
		at := b.Motion.Position
		if n := len(b.trail); n > 0 && tick != 0 && tick <= float64(b.trail[n-1].Tick) {
			at = b.trail.At(tick, float64(a.sendPeriod()))
		}
		share, met := b.shapeAt(at).Raycast(from, to)
		if met && (share < nearest || share == nearest && hit.Entity != nil && b.ID < hit.Entity.ID) && a.seen(b) && !ignore(b.Entity) {
			nearest = share
			hit.Entity = b.Entity
			ok = true
		}
	})
	hit.Point = from.Add(to.Sub(from).Scale(nearest))
	return hit, ok
}
