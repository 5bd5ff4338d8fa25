package motion

import "math"

// maxStepsAhead is the most steps that a Walker works out at once.
const maxStepsAhead = 32

// Walker does what [Walk] does for one character, with the same results, and on a level several times faster.
// Most of a step there is the wait for triangles to come from memory. So a Walker works out the next
// steps while it has them, and hands those out for as long as nothing else changes.
// The zero value is ready to use, and holds nothing that needs saving.
type Walker struct{ ahead stepsAhead }

// walkStart is all that the result of a walk on the ground depends on.
type walkStart struct {
	geometry, solids uint64
	at, to           Vec
	speed            float64
	tickRate         int32
	crouched         bool
}

type stepsAhead struct {
	// start is that of steps[next]. The steps up to count are worked out.
	start       walkStart
	next, count uint8
	// limit bounds count. It grows while all steps get used.
	limit uint8
	steps [maxStepsAhead]shortStep
}

// shortStep is a move in multiples of Unit that ends on the ground, and a packed yaw.
type shortStep struct {
	x, y, z int16
	yaw     uint16
}

// Walk is like the function [Walk].
func (w *Walker) Walk(s State, to Vec, speed float64, tickRate int, g *Geometry) (next State, arrived bool) {
	if g.mesh == nil || g.mesh.missing.Load() != 0 {
		return Walk(s, to, speed, tickRate, g)
	}
	ahead := &w.ahead
	if ahead.limit == 0 {
		ahead.limit = maxStepsAhead / 4
	}
	start := walkStart{g.serial, g.solids.Version(), s.Position, to, speed, int32(tickRate), s.Stance&Crouched != 0}
	if ahead.next < ahead.count && start == ahead.start && s.Velocity.Y == 0 {
		ahead.take(&s)
		return s, ahead.next == ahead.count && s.isAt(g.Bounds.Clamp(to.Snap()))
	}
	if ahead.next < ahead.count {
		ahead.limit = 1
	}
	ahead.next = 0
	ahead.count = 0
	next, arrived = Walk(s, to, speed, tickRate, g)
	if !arrived && next.Stance&Airborne == 0 && next.Position != s.Position {
		start.at = next.Position
		start.crouched = next.Stance&Crouched != 0
		ahead.workOut(start, g)
	}
	return next, arrived
}

func (a *stepsAhead) take(s *State) {
	step := a.steps[a.next]
	move := Vec{float64(step.x), float64(step.y), float64(step.z)}.Scale(Unit)
	s.Position = s.Position.Add(move)
	s.Velocity = Vec{X: move.X, Z: move.Z}.Scale(float64(a.start.tickRate))
	s.Yaw = UnpackAngle(step.yaw)
	s.Stance &^= Airborne
	a.start.at = s.Position
	a.next++
}

// workOut notes steps until one is unusual. A body that ends a step on the ground is just as the
// next step would place it, so it is placed only once.
func (a *stepsAhead) workOut(start walkStart, g *Geometry) {
	var b body
	b.place(g, start.at, start.crouched)
	isMisplaced := b.at != start.at || b.stuck || b.trappedAt != nil || b.obstacles != g.obstacles
	if isMisplaced || !b.grounded || (b.height == crouchingHeight) != start.crouched {
		return
	}
	a.start = start
	a.limit = min(2*a.limit, maxStepsAhead)
	// The number varies with the place, so that a crowd does not do all its work in the same tick.
	hash := (math.Float64bits(start.at.X) ^ math.Float64bits(start.at.Z)>>16) * 0x9e3779b97f4a7c15
	wanted := a.limit - uint8(hash>>56)%(a.limit-a.limit/4)
	s, to, rate := State{Position: start.at}, g.Bounds.Clamp(start.to.Snap()), float64(start.tickRate)
	for a.count < wanted && !s.isAt(to) {
		from := s.Position
		s.move(&b, s.aim(to, start.speed, rate), false, rate)
		move := s.Position.Sub(from).Scale(1 / Unit)
		if !b.grounded || move.Dot(move) > math.MaxInt16*math.MaxInt16 {
			return
		}
		a.steps[a.count] = shortStep{int16(move.X), int16(move.Y), int16(move.Z), PackAngle(s.Yaw)}
		a.count++
	}
}
