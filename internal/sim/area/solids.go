package area

import (
	"cmp"
	"math"
	"slices"

	"github.com/areamesh/areamesh/internal/model/belonging"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/protocol/wire"
	"github.com/areamesh/areamesh/pkg/motion"
)

// solids keeps a block for each shut solid entity, resident or ghost, and adds those to the scene's geometry.
type solids struct {
	area *Area
	// set and blocks hold the same. Both are nil until the area has met a solid.
	set    *motion.Solids
	blocks map[uint64]motion.Block
	// geometry is the scene's, with the set if that is not empty.
	geometry *motion.Geometry
	// changes lists the blocks that have come and gone since the last tick.
	changes []solidChange
	// reach is how far any solid type's box extends from its position, as seen from above. It is 0 if no type is solid.
	reach float64
}

type solidChange struct {
	block    motion.Block
	appeared bool
}

// reachOf is the distance from the middle of a box to its corners, as seen from above.
func reachOf(size motion.Vec) float64 {
	return math.Sqrt(float64(size.X*size.X)+float64(size.Z*size.Z)) / 2
}

// adoptSetting follows the types and the geometry in force.
func (so *solids) adoptSetting() {
	so.reach = 0
	for _, kind := range so.area.Rules.Types {
		if kind.Solid {
			so.reach = max(so.reach, reachOf(kind.Size))
		}
	}
	so.composeGeometry()
}

func (so *solids) composeGeometry() {
	so.geometry = so.area.Geometry
	if len(so.blocks) > 0 {
		so.geometry = so.geometry.WithSolids(so.set)
	}
}

// follow brings an entity's block up to date, after a body of that id has come, gone or changed.
func (so *solids) follow(id uint64) {
	if so.reach == 0 && len(so.blocks) == 0 {
		return
	}
	var block motion.Block
	b := so.area.space.find(id)
	blocks := b != nil && b.Blocks(b.Kind)
	if blocks {
		block = b.block()
	}
	before, blocked := so.blocks[id]
	if block == before {
		return
	}
	if so.set == nil {
		so.set = motion.NewSolids()
		so.blocks = map[uint64]motion.Block{}
	}
	if blocked {
		so.set.Remove(id)
		delete(so.blocks, id)
		so.changes = append(so.changes, solidChange{block: before})
	}
	if blocks {
		so.set.Set(id, block)
		so.blocks[id] = block
		so.changes = append(so.changes, solidChange{block: block, appeared: true})
	}
	if len(so.blocks) <= 1 {
		so.composeGeometry()
	}
}

// block returns the box of a body whose type is solid.
func (b *body) block() motion.Block { return wire.BlockOf(&b.Motion, b.Kind.Size) }

// bringToRest stops a solid that was stored, or set going, before its type was solid.
func (so *solids) bringToRest(r *resident) {
	if !r.Kind.Solid || r.Route == nil && r.Mount == nil && !r.coasting() {
		return
	}
	r.Detach()
	r.Route = nil
	r.Motion.Stance &^= motion.Airborne
	so.area.core.Changed(&r.Resident, entity.ChangedDurable|entity.ChangedMotion)
}

// run is the solids' part of a tick. It sees to those who stood on a block that has gone, or stand in one that has come.
func (so *solids) run() {
	changes := so.changes
	so.changes = nil
	for _, change := range changes {
		so.area.Pace.Item()
		for _, r := range so.residentsAt(change.block) {
			switch {
			case r.Gone:
			case r.Player != nil:
				r.link.disturbed = true
			case change.appeared:
				so.pushOut(r)
			default:
				so.letFall(r, change.block)
			}
		}
	}
}

// residentsAt lists, in order of id, the players and things that a block may bear or hold.
func (so *solids) residentsAt(block motion.Block) (found []*resident) {
	a := so.area
	around := block.Bounds().Grow(motion.CharacterHeight)
	a.space.grid.Visit(around, func(b *body) {
		if b.ghost || b.Kind.Solid || b.Hidden() || !around.Contains(b.Motion.Position) || !a.placement.isGrounded(b.Entity, b.Kind) {
			return
		}
		// Portals and spawners mark places that the world file chose, and triggers often share a door's.
		marksPlace := b.Kind.TriggerSize != (motion.Vec{}) && b.Kind.Size == (motion.Vec{}) || belonging.IsSpawner(b.Entity)
		if r := a.resident(b.ID); !r.Frozen && !marksPlace {
			found = append(found, r)
		}
	})
	slices.SortFunc(found, func(x, y *resident) int { return cmp.Compare(x.ID, y.ID) })
	return found
}

// pushOut moves a thing whose feet are in a solid to the nearest place beside or on it.
func (so *solids) pushOut(r *resident) {
	a := so.area
	at := r.Motion.Position
	if isWalledIn(so.geometry, at) && !isWalledIn(a.Geometry, at) {
		a.placement.relocate(r, so.geometry.Stand(at))
	}
}

// letFall takes a thing that stood on a block down to what is under it now.
func (so *solids) letFall(r *resident, gone motion.Block) {
	a := so.area
	at := r.Motion.Position
	ground := so.geometry.Ground(at.Add(motion.Vec{Y: footingSlack}))
	onTop := math.Abs(at.Y-gone.Base.Y-gone.Size.Y) <= footingSlack && gone.Bounds().Grow(2*motion.CharacterRadius).Contains(at)
	switch {
	case !onTop || at.Y-ground <= footingSlack:
	case r.Volume != nil || r.Reclaim != nil || r.Kind.Displaced != nil:
		// It must claim its new place, or the game wants to hear of it.
		a.placement.relocate(r, motion.Vec{X: at.X, Y: ground, Z: at.Z})
	default:
		r.Motion.Stance |= motion.Airborne
		a.core.Changed(&r.Resident, entity.ChangedMotion)
	}
}
