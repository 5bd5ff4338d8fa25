package area

import (
	"math"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/sim/holder"
	"github.com/areamesh/areamesh/pkg/motion"
)

// A thing that stands on the ground stays on it when the scene is edited, and one that the game hung in the
// air stays there. The old scene is gone by the time a stopped area starts again, so each thing's stored
// form says which it is. Solid entities are no ground in this sense; solids.go sees to what stands on those.

// footingSlack is how far from the ground a thing may be and still stand on it, in metres.
const footingSlack = 0.01

// isGrounded is true of what the ground can bear: neither a projectile, nor anything where physics is off.
func (pl *placement) isGrounded(e *entity.Entity, kind *entity.Type) bool {
	return pl.area.settings.Physics && kind.Hit == nil && e.Mount == nil && !e.Placeless
}

func stands(g *motion.Geometry, p motion.Vec) bool {
	return math.Abs(p.Y-g.Ground(p)) <= footingSlack && !isWalledIn(g, p)
}

func isWalledIn(g *motion.Geometry, p motion.Vec) bool {
	const side = 0.001
	return g.Blocked(motion.Standing(p.Add(motion.Vec{Y: footingSlack}), motion.Vec{X: side, Y: side, Z: side}))
}

func (pl *placement) noteFootings(residents []*holder.Resident) {
	for _, r := range residents {
		pl.area.Pace.Item()
		pl.noteFooting(residentOf(r))
	}
}

// noteFooting records whether a thing stands on the ground. It is called before the thing is
// stored or sent, and before the scene changes.
func (pl *placement) noteFooting(r *resident) {
	if r.Gone || r.Frozen || !isThing(r.Entity) && !r.Standing {
		return
	}
	// A walker's step has just found the ground, and to look again under thousands would make this tick a long one.
	standing := pl.isGrounded(r.Entity, r.Kind) && (r.Standing && r.isWalkingOnGround() || stands(pl.area.Geometry, r.Motion.Position))
	if standing != r.Standing {
		r.Standing = standing
		pl.area.core.Journal.MarkUnsaved(&r.Resident, entity.ChangedVolatile)
	}
}

// regainFooting puts a thing back on the ground after the scene has changed under it.
func (pl *placement) regainFooting(r *resident) {
	if r.Gone || !isThing(r.Entity) || !pl.isGrounded(r.Entity, r.Kind) {
		return
	}
	at, scene := r.Motion.Position, pl.area.Geometry
	ground := motion.Vec{X: at.X, Y: scene.Ground(at), Z: at.Z}
	// A type with a step of its own may burrow on purpose.
	buried := at.Y < ground.Y-footingSlack && r.Kind.Step == nil
	switch {
	case stands(scene, at) || !r.Standing && !buried:
	case isWalledIn(scene, at) || isWalledIn(scene, ground):
		pl.displace(r, at)
	default:
		pl.relocate(r, pl.nearestFloor(at))
	}
	pl.noteFooting(r)
}

// nearestFloor returns the place on the ground under a point, or on a level's floor that lies nearer and a little above it.
// A floor that has been raised has no inside that would show what it has buried.
func (pl *placement) nearestFloor(p motion.Vec) motion.Vec {
	g := pl.area.Geometry
	ground := g.Ground(p)
	nearest := math.Inf(-1)
	if g.HasLevel() {
		for _, floor := range g.Floors(p.X, p.Z, nil) {
			if floor.Y < p.Y+motion.CharacterHeight && math.Abs(floor.Y-p.Y) < math.Abs(nearest-p.Y) {
				nearest = floor.Y
			}
		}
	}
	return motion.Vec{X: p.X, Y: max(ground, nearest), Z: p.Z}
}

// regainPlayersFooting frees a buried character, or starts the fall of one whom the ground has left.
// Any step does that, but a player who stands still and sends no input takes none.
func (pl *placement) regainPlayersFooting(p *resident) {
	moving := p.Motion.Velocity != motion.Vec{} || p.Motion.Stance&motion.Airborne != 0
	if p.Player == nil || moving || !pl.isGrounded(p.Entity, p.Kind) || stands(pl.area.geometry(), p.Motion.Position) {
		return
	}
	if floor, raised := pl.raisedFloorOver(p.Entity); raised {
		p.Motion.Position = floor
		p.Motion.Teleports++
		pl.area.core.Changed(&p.Resident, entity.ChangedMotion)
	}
	pl.area.actors.step(p, motion.Input{Yaw: p.Motion.Yaw, Pitch: p.Motion.Pitch, Crouch: p.Motion.Stance&motion.Crouched != 0})
}

// raisedFloorOver returns the place on a level's floor that has risen through a standing character. A step would put it under that floor.
func (pl *placement) raisedFloorOver(e *entity.Entity) (floor motion.Vec, raised bool) {
	g, at := pl.area.Geometry, e.Motion.Position
	if e.Player == nil || !g.HasLevel() || e.Motion.Stance&motion.Airborne != 0 || stands(pl.area.geometry(), at) {
		return at, false
	}
	floor = g.Bounds.Clamp(pl.nearestFloor(at))
	return floor, floor.Y > at.Y
}

// unbury lifts a thing that is spawned under the ground onto it, with the volume that it claims.
func (pl *placement) unbury(e *entity.Entity) {
	a := pl.area
	kind := a.Rules.TypeOf(e)
	if e.Type == entity.MarkerType || kind.Placeless || !pl.isGrounded(e, kind) {
		return
	}
	lift := motion.Vec{Y: a.Geometry.Ground(e.Motion.Position) - e.Motion.Position.Y}
	if lift.Y <= 0 {
		return
	}
	e.Motion.Position = e.Motion.Position.Add(lift)
	if e.Volume != nil {
		e.Volume = &motion.Box{Min: e.Volume.Min.Add(lift), Max: e.Volume.Max.Add(lift)}
	}
}
