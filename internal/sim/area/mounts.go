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

// noteMount keeps mounted and carried true of a resident.
func (a *Area) noteMount(r *resident) {
	if old := r.listedUnder; old != 0 {
		a.mounted = deleteByID(a.mounted, r)
		r.listedUnder = 0
		a.carried[old] = deleteByID(a.carried[old], r)
		if len(a.carried[old]) == 0 {
			delete(a.carried, old)
		}
	}
	if parent := r.Mount.GetParent(); parent != 0 && !r.gone {
		a.mounted, a.carried[parent] = insertByID(a.mounted, r), insertByID(a.carried[parent], r)
		r.listedUnder = parent
		r.parentSeen = a.tick
	}
}

// attachedBytes is the size of all that is joined to a resident by attachments, other than itself.
func (a *Area) attachedBytes(r *resident) (bytes int) {
	// entityBytes allows for what is neither trait nor record, and so bounds the count as well.
	const entityBytes = 256
	if r.Mount == nil && a.carried[r.ID] == nil {
		return 0
	}
	root := r
	for depth := 0; depth < maxDepth && a.parentOf(root) != nil; depth++ {
		root = a.parentOf(root)
	}
	// A running hook may just have attached it, so that the root does not list it yet.
	counted := map[*resident]bool{r: true}
	for _, member := range append(a.withAttached(root, true), a.withAttached(r, true)...) {
		if !counted[member] {
			counted[member], bytes = true, bytes+member.Size()+entityBytes
		}
	}
	return bytes
}

// remount takes up an arrival's attachment.
func (a *Area) remount(r *resident, company []*entity.Entity) {
	switch {
	case r.Mount == nil || r.gone:
	case !hasParent(r.Entity, company) && r.Size()+a.attachedBytes(r) > entity.MaxEntityBytes:
		// It attached to a ghost, whose load was not known there.
		a.fail(r.ID, r.Type, "attach", entity.ErrTooLarge)
		a.detach(r)
	case r.Mount.Controls:
		// Or the vehicle would coast, unpredicted, until the gateway's inputs find this area.
		if vehicle := a.driven(r); vehicle != nil && !a.isDriven(vehicle) {
			vehicle.driver = r.ID
			vehicle.drivenAt = a.tick
		}
	}
}

func (a *Area) detach(r *resident) {
	r.Detach()
	a.changed(r, entity.ChangedDurable|entity.ChangedMotion)
}

func (a *Area) parentOf(r *resident) *resident { return a.residents[r.Mount.GetParent()] }

// driven returns what a player's inputs move: a vehicle that is here, the player, or nothing.
func (a *Area) driven(p *resident) *resident {
	if p.Mount == nil {
		return p
	}
	if vehicle := a.parentOf(p); p.Mount.Controls && vehicle != nil && !vehicle.frozen && vehicle.Mount == nil && vehicle.Player == nil {
		return vehicle
	}
	return nil
}

// carryMounted puts attached entities where their parents now are.
func (a *Area) carryMounted() {
	// Some may come loose on the way, and leave the list.
	for _, r := range slices.Clone(a.mounted) {
		a.carry(r, 0)
	}
}

func (a *Area) carry(r *resident, depth int) {
	if r.frozen || r.Mount == nil {
		return
	}
	parent := a.find(r.Mount.Parent)
	if parent != nil && !parent.ghost {
		r.parentSeen = a.tick
	}
	if depth == maxDepth || a.wasRemoved[r.Mount.Parent] || a.tick-r.parentSeen > a.ticks(strandedSeconds) {
		a.detach(r)
		return
	}
	if parent == nil {
		return
	}
	if !parent.ghost {
		a.carry(a.parentOf(r), depth+1)
	} else if !r.listed && a.tick >= r.retryAt {
		a.sendTo(r, &pb.Holder{Area: a.ghosts[parent.ID].owner(), Room: a.Map.Room})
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
	a.move(r, &next)
}

// withAttached returns a resident and all that is attached to it. Other players are left out
// where they must not follow, and so is what the whole room sees, since it belongs to the room.
func (a *Area) withAttached(r *resident, players bool) []*resident {
	family := []*resident{r}
	for i := 0; i < len(family); i++ {
		for _, child := range a.carried[family[i].ID] {
			if child.Mount.GetParent() == family[i].ID && !child.gone && (players || child.Player == nil && !child.kind.Everywhere) && !slices.Contains(family, child) {
				family = append(family, child)
			}
		}
	}
	return family
}

func (a *Area) isDriven(r *resident) bool {
	return r.driver != 0 && a.tick-r.drivenAt <= a.ticks(idleSeconds)
}

// steer applies a player's input to whatever it moves. A vehicle obeys one driver at a time,
// or it would go faster with two.
func (a *Area) steer(p *resident, in motion.Input) {
	target := a.driven(p)
	if target != p {
		aimed := p.Motion
		aimed.Yaw = in.Yaw
		aimed.Pitch = in.Pitch
		a.move(p, &aimed)
		if target == nil || target.driver != p.ID && a.isDriven(target) {
			return
		}
		target.driver = p.ID
		target.drivenAt = a.tick
	}
	a.step(target, in)
}

// predicted returns the state that a player's client predicts from.
func (a *Area) predicted(p *resident) motion.State {
	target := a.driven(p)
	if target == nil || target == p {
		return p.Motion
	}
	state := target.Motion
	state.Stance |= motion.Driving
	return state
}
