package motion

import "math"

// Speeds in metres a second.
const (
	WalkSpeed   = 5
	SprintSpeed = 8
)

// Geometry is what movement collides with.
type Geometry struct {
	// Bounds holds every area of the room.
	Bounds Box
}

// StepFunc is the shape of [Step], and of a game's replacement for it.
type StepFunc = func(s State, in Input, tickRate int, g *Geometry) State

// Step advances a character by one tick. The input must be normalized.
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
	to := g.Bounds.Clamp(s.Position.Add(direction.Scale(speed / rate).Snap()))
	s.Velocity = to.Sub(s.Position).Scale(rate)
	s.Position, s.Yaw, s.Pitch = to, in.Yaw, in.Pitch
	return s
}
