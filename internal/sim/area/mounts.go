package area

import (
	"slices"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/pkg/motion"
)

const (
	// maxDepth bounds a chain of attachments, and so breaks any loop.
	maxDepth = 8
	// strandedSeconds without its parent in the same area detach an entity.
	strandedSeconds = 2
)

// mounts keeps entities that are attached to others with their parents, and lets riders steer.
type mounts struct {
	area *Area
	// mounted lists the residents that have a parent, and carried lists them by parent. All are sorted by id.
	mounted []*resident
	carried map[uint64][]*resident
}

// attachment is what mounts keeps for each resident.
type attachment struct {
	// driver is the player whose input last moved it, on tick drivenAt.
	driver, drivenAt uint64
	// listedParent is the key under which mounts.carried lists it, or 0. It lags behind its Mount until relist.
	listedParent uint64
	// parentSeen is the last tick on which its parent was a resident here.
	parentSeen uint64
}

// relist brings mounted and carried up to date with a resident.
func (mt *mounts) relist(r *resident) {
	if old := r.listedParent; old != 0 {
		mt.mounted = deleteByID(mt.mounted, r)
		r.listedParent = 0
		mt.carried[old] = deleteByID(mt.carried[old], r)
		if len(mt.carried[old]) == 0 {
			delete(mt.carried, old)
		}
	}
	if parent := r.Mount.GetParent(); parent != 0 && !r.Gone {
		mt.mounted = insertByID(mt.mounted, r)
		mt.carried[parent] = insertByID(mt.carried[parent], r)
		r.listedParent = parent
		r.parentSeen = mt.area.clock.Tick
	}
}

// attachedBytes is the size of all that is joined to a resident by attachments, other than itself.
func (mt *mounts) attachedBytes(r *resident) (bytes int) {
	if r.Mount == nil && mt.carried[r.ID] == nil {
		return 0
	}
	root := r
	for depth := 0; depth < maxDepth && mt.parentOf(root) != nil; depth++ {
		root = mt.parentOf(root)
	}
	// A running hook may just have attached it, so that the root does not list it yet.
	counted := map[*resident]bool{r: true}
	for _, member := range append(mt.withAttached(root, true), mt.withAttached(r, true)...) {
		if !counted[member] {
			counted[member] = true
			bytes += member.AttachedSize()
		}
	}
	return bytes
}

func hasParent(e *entity.Entity, company []*entity.Entity) bool {
	return slices.ContainsFunc(company, func(other *entity.Entity) bool { return other.ID == e.Mount.Parent })
}

// remount takes up an arrival's attachment.
func (mt *mounts) remount(r *resident, company []*entity.Entity) {
	a := mt.area
	switch {
	case r.Mount == nil || r.Gone:
	case !hasParent(r.Entity, company) && r.Size()+mt.attachedBytes(r) > entity.MaxEntityBytes:
		// It attached to a ghost, whose load was not known there.
		a.core.Hooks.Fail(r.ID, r.Type, "attach", entity.ErrTooLarge)
		mt.detach(r)
	case r.Mount.Controls:
		// Or the vehicle would coast, unpredicted, until the gateway's inputs find this area.
		if vehicle := mt.driven(r); vehicle != nil && !mt.isDriven(vehicle) {
			vehicle.driver = r.ID
			vehicle.drivenAt = a.clock.Tick
		}
	}
}

func (mt *mounts) detach(r *resident) {
	r.Detach()
	mt.area.core.Changed(&r.Resident, entity.ChangedDurable|entity.ChangedMotion)
}

func (mt *mounts) parentOf(r *resident) *resident { return mt.area.resident(r.Mount.GetParent()) }

// driven returns what a player's inputs move: a vehicle that is here, the player, or nothing.
func (mt *mounts) driven(p *resident) *resident {
	if p.Mount == nil {
		return p
	}
	if vehicle := mt.parentOf(p); p.Mount.Controls && vehicle != nil && !vehicle.Frozen && vehicle.Mount == nil && vehicle.Player == nil && !vehicle.Kind.Solid {
		return vehicle
	}
	return nil
}

// carryAll puts attached entities where their parents now are.
func (mt *mounts) carryAll() {
	// Some may come loose on the way, and leave the list.
	for _, r := range slices.Clone(mt.mounted) {
		mt.area.Pace.Item()
		mt.carry(r, 0)
	}
}

func (mt *mounts) carry(r *resident, depth int) {
	a := mt.area
	if r.Frozen || r.Mount == nil {
		return
	}
	parent := a.space.find(r.Mount.Parent)
	if parent != nil && !parent.ghost {
		r.parentSeen = a.clock.Tick
	}
	if depth == maxDepth || a.core.Exits.WasRemoved(r.Mount.Parent) || a.clock.Tick-r.parentSeen > a.clock.Ticks(strandedSeconds) {
		mt.detach(r)
		return
	}
	if parent == nil {
		return
	}
	if !parent.ghost {
		mt.carry(mt.parentOf(r), depth+1)
	} else if !r.MovePending && a.clock.Tick >= r.retryAt {
		a.core.Departures.Send(&r.Resident, &pb.Holder{Area: a.ghosts.byID[parent.ID].owner(), Room: a.Map.Room})
	}
	if r.Mount == nil {
		return
	}
	offset, next := geo.Vec(r.Mount.Offset), r.Motion
	sin, cos := motion.SinCos(parent.Motion.Yaw)
	turned := motion.Vec{X: float64(offset.X*cos) + float64(offset.Z*sin), Y: offset.Y, Z: float64(offset.Z*cos) - float64(offset.X*sin)}
	next.Position = a.geometry().Bounds.Clamp(parent.Motion.Position.Add(turned).Snap())
	next.Velocity = parent.Motion.Velocity
	next.Stance = next.Stance&^motion.Airborne | motion.Attached
	if r.Player == nil {
		next.Yaw = parent.Motion.Yaw
	}
	a.actors.move(r, &next)
}

// withAttached returns a resident and all that is attached to it. Other players are left out
// where they must not follow, and so is what the whole room sees, since it belongs to the room.
func (mt *mounts) withAttached(r *resident, players bool) []*resident {
	family := []*resident{r}
	for i := 0; i < len(family); i++ {
		for _, child := range mt.carried[family[i].ID] {
			if child.Mount.GetParent() == family[i].ID && !child.Gone && (players || child.Player == nil && !child.Kind.Everywhere) && !slices.Contains(family, child) {
				family = append(family, child)
			}
		}
	}
	return family
}

func (mt *mounts) isDriven(r *resident) bool {
	a := mt.area
	return r.driver != 0 && a.clock.Tick-r.drivenAt <= a.clock.Ticks(idleSeconds)
}

// steer applies a player's input to whatever it moves. A vehicle obeys one driver at a time,
// or it would go faster with two.
func (mt *mounts) steer(p *resident, in motion.Input) {
	a := mt.area
	target := mt.driven(p)
	if target != p {
		aimed := p.Motion
		aimed.Yaw = in.Yaw
		aimed.Pitch = in.Pitch
		a.actors.move(p, &aimed)
		if target == nil || target.driver != p.ID && mt.isDriven(target) {
			return
		}
		target.driver = p.ID
		target.drivenAt = a.clock.Tick
	}
	a.actors.step(target, in)
}

// predicted returns the state that a player's client predicts from.
func (mt *mounts) predicted(p *resident) motion.State {
	target := mt.driven(p)
	if target == nil || target == p {
		return p.Motion
	}
	state := target.Motion
	state.Stance |= motion.Driving
	return state
}
