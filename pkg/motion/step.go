package motion

import "math"

// Speeds in metres a second.
const (
	WalkSpeed   = 5
	SprintSpeed = 8
	JumpSpeed   = 7

	slipSpeed = 5
	// A body that would sink more slowly than leastSlipDrop down triangles is wedged, and may walk and jump.
	leastSlipDrop = 0.5
	maxFallSpeed  = 50
	// maxSpeed bounds the work of a step, whatever velocity a game has set.
	maxSpeed = 200
)

// Gravity pulls characters down, in metres a second squared.
const Gravity = 20

// StepFunc is the shape of [Step], and of a game's replacement for it.
type StepFunc = func(s State, in Input, tickRate int, g *Geometry) State

// Step advances a character by one tick. The input must be normalized.
// To throw a character, give it a velocity that points upwards.
func Step(s State, in Input, tickRate int, g *Geometry) State {
	forward, right := in.Forward, in.Right
	if square := float64(forward*forward) + float64(right*right); square > 1 {
		length := math.Sqrt(square)
		forward, right = forward/length, right/length
	}
	speed := float64(WalkSpeed)
	if in.Sprint {
		speed = SprintSpeed
	}
	sin, cos := SinCos(in.Yaw)
	direction := Vec{X: float64(forward*sin) + float64(right*cos), Z: float64(forward*cos) - float64(right*sin)}
	rate := float64(tickRate)
	s.advance(direction.Scale(speed/rate).Snap(), in.Jump, in.Crouch, rate, g)
	s.Yaw = in.Yaw
	s.Pitch = in.Pitch
	return s
}

// Walk advances a character by one tick towards a point, facing it, and reports whether it is there.
// The point's height does not matter.
func Walk(s State, to Vec, speed float64, tickRate int, g *Geometry) (next State, arrived bool) {
	to = g.Bounds.Clamp(to.Snap())
	rate := float64(tickRate)
	s.advance(s.aim(to, speed, rate), false, s.Stance&Crouched != 0, rate, g)
	return s, s.isAt(to)
}

func (s *State) isAt(p Vec) bool { return s.Position.X == p.X && s.Position.Z == p.Z }

// aim turns a walker to a point, and returns the way that it wishes to go during this tick.
func (s *State) aim(to Vec, speed, rate float64) Vec {
	way := Vec{X: to.X - s.Position.X, Z: to.Z - s.Position.Z}
	length := way.Length()
	stride := min(max(speed, 0), maxSpeed) / rate
	if length > 0 {
		s.Yaw = heading(way)
	}
	if length > stride {
		way = way.Scale(stride / length)
	}
	if s.Velocity.Y <= 0 {
		// A walker that drops off a ledge still steers, or it would overshoot.
		s.Velocity.X = 0
		s.Velocity.Z = 0
	}
	return way.Snap()
}

// advance moves a character that wishes to go a level way during this tick.
func (s *State) advance(way Vec, jump, crouch bool, rate float64, g *Geometry) {
	if g.mesh != nil && g.mesh.missing.Load() != 0 && !g.mesh.isLoaded(s.Position, s.loadRadius(way, rate)) {
		return
	}
	s.Stance &^= Airborne | Crouched
	if g.weightless {
		from := g.Bounds.Clamp(s.Position.Snap())
		s.Position = g.Bounds.Clamp(from.Add(way))
		s.Velocity = s.Position.Sub(from).Scale(rate)
		if crouch {
			s.Stance |= Crouched
		}
		return
	}
	var b body
	b.place(g, s.Position, crouch)
	if b.stuck {
		s.Position = b.at
		s.Velocity = Vec{}
		s.Stance |= Crouched
		return
	}
	s.move(&b, way, jump, rate)
}

// move is the rest of advance, for a body that has been placed.
func (s *State) move(b *body, way Vec, jump bool, rate float64) {
	from := b.at
	b.grounded = b.grounded && s.Velocity.Y <= 0
	rise := 0.0
	if !b.grounded {
		rise = limit(s.Velocity.Y, maxSpeed)
		// In the air a body keeps its velocity, unless it steers and is no faster than a sprint.
		if drift := (Vec{X: s.Velocity.X, Z: s.Velocity.Z}); way == (Vec{}) || drift.Dot(drift) > SprintSpeed*SprintSpeed+1 {
			way = Vec{X: limit(drift.X, maxSpeed) / rate, Z: limit(drift.Z, maxSpeed) / rate}.Snap()
		}
	}
	if !b.slip(rate) {
		if jump && b.grounded {
			rise = JumpSpeed
			b.grounded = false
		}
		b.travel(way)
	}
	if !b.grounded {
		rise = b.fall(rise, rate)
	}
	s.Position = b.at
	s.Velocity = Vec{float64((b.at.X - from.X) * rate), rise, float64((b.at.Z - from.Z) * rate)}
	if !b.grounded {
		s.Stance |= Airborne
	}
	if b.height == crouchingHeight {
		s.Stance |= Crouched
	}
}

// loadRadius is how far around it a step may look. That is more than LoadRadius only for a very long one.
func (s *State) loadRadius(way Vec, rate float64) float64 {
	drift := min(max(math.Abs(s.Velocity.X), math.Abs(s.Velocity.Z)), maxSpeed) / rate
	return max(LoadRadius, 6+float64(3*max(math.Abs(way.X), math.Abs(way.Z), drift)))
}
