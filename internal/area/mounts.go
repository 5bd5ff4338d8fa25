package area

import (
	"slices"

	"github.com/areamesh/areamesh/internal/entity"
	"github.com/areamesh/areamesh/internal/geo"
	"github.com/areamesh/areamesh/internal/pb"
	"github.com/areamesh/areamesh/pkg/motion"
)

const (
	// maxDepth bounds a chain of attachments, and so breaks any loop.
	maxDepth = 8
	// strandedSeconds without its parent in the same area detach an entity.
	strandedSeconds = 2
)

func (a *Area) noteMount(r *resident) {
	if _, listed := indexByID(a.mounted, r.ID); r.Mount != nil && !listed {
		a.mounted = insertByID(a.mounted, r)
	}
	r.parentSeen = a.tick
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
	a.mounted = slices.DeleteFunc(a.mounted, func(r *resident) bool { return r.gone || r.Mount == nil })
	for _, r := range a.mounted {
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
		r.Detach()
		a.changed(r, entity.ChangedDurable|entity.ChangedMotion)
		return
	}
	if parent == nil {
		return
	}
	if !parent.ghost {
		a.carry(a.parentOf(r), depth+1)
	} else if !r.listed && a.tick >= r.retryAt {
		r.target, r.listed = &pb.Holder{Area: a.ghosts[parent.ID].owner(), Room: a.Map.Room}, true
		a.outside = append(a.outside, r)
	}
	if r.Mount == nil {
		return
	}
	offset, next := geo.Vec(r.Mount.Offset), r.Motion
	sin, cos := motion.SinCos(parent.Motion.Yaw)
	turned := motion.Vec{X: float64(offset.X*cos) + float64(offset.Z*sin), Y: offset.Y, Z: float64(offset.Z*cos) - float64(offset.X*sin)}
	next.Position, next.Velocity = a.geometry().Bounds.Clamp(parent.Motion.Position.Add(turned).Snap()), parent.Motion.Velocity
	if next.Stance = next.Stance&^motion.Airborne | motion.Attached; r.Player == nil {
		next.Yaw = parent.Motion.Yaw
	}
	a.move(r, &next)
}

// withAttached returns a resident and all that is attached to it. Other players are left out
// where they must not follow, and so is what the whole room sees, since it belongs to the room.
func (a *Area) withAttached(r *resident, players bool) []*resident {
	family := []*resident{r}
	for i := 0; i < len(family); i++ {
		for _, child := range a.mounted {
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
		aimed.Yaw, aimed.Pitch = in.Yaw, in.Pitch
		if a.move(p, &aimed); target == nil || target.driver != p.ID && a.isDriven(target) {
			return
		}
		target.driver, target.drivenAt = p.ID, a.tick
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
