// Package motion is the movement step that servers run and clients predict. It gives the same
// bits on every machine: state sits on a fixed grid, and no operation depends on the platform.
//
// Each float64(a*b) around a product is there to forbid a fused multiply-add, which rounds differently.
// The JavaScript SDK has the same arithmetic in the same order, so neither may be rearranged alone.
package motion

const (
	// Unit is the resolution of positions (metres), velocities and predicted state.
	Unit = 1.0 / 65536
	// MaxCoordinate bounds every axis of a room, in metres.
	MaxCoordinate = 1_000_000
	// MaxInputData bounds [Input.Data], in bytes.
	MaxInputData = 64
)

// Stance is a set of flags that others need in order to draw an entity.
type Stance uint8

// The stances that areamesh sets. The upper three bits are the game's.
const (
	Airborne Stance = 1 << iota
	Crouched
	// Attached is set on an entity that its parent carries.
	Attached
	// Driving tells a client that the state it predicts is that of the entity it controls.
	Driving
	// Loading is set on a player who cannot be hit, because their client is still loading the scene.
	Loading
)

// Open is set on a solid entity that stops nothing for now, such as an open door. It shares a bit with
// [Driving], which no entity has.
const Open = Driving

// State is all that the movement step reads and writes.
type State struct {
	Position Vec
	// Velocity is in metres a second.
	Velocity Vec
	// Yaw, Pitch and Roll are radians. Yaw 0 faces +z and π/2 faces +x; positive pitch looks up.
	Yaw, Pitch, Roll float64
	Stance           Stance
	// Teleports counts jumps of position, so that nothing is drawn or hit between their ends.
	Teleports uint8
	// Predicted is for a game's own step, to hold stamina or a cool-down.
	Predicted [4]float64
}

// Snap returns the state as it is stored and sent.
func (s State) Snap() State {
	s.Position = s.Position.Snap()
	s.Velocity = s.Velocity.Snap()
	s.SetPose(s.Pose())
	for i := range s.Predicted {
		if s.Predicted[i] == 0 {
			// It may have been −0.
			s.Predicted[i] = 0
		} else {
			s.Predicted[i] = snap(s.Predicted[i])
		}
	}
	return s
}

// Valid reports whether every number is finite and within ±[MaxCoordinate].
func (s *State) Valid() bool {
	p := &s.Predicted
	return s.Position.Valid() && s.Velocity.Valid() && inRange(s.Yaw) && inRange(s.Pitch) && inRange(s.Roll) &&
		inRange(p[0]) && inRange(p[1]) && inRange(p[2]) && inRange(p[3])
}

// Pose packs the angles, stance and teleport count as the feed carries them.
func (s *State) Pose() uint64 {
	return uint64(PackAngle(s.Yaw)) | uint64(PackAngle(s.Pitch))<<16 | uint64(PackAngle(s.Roll))<<32 |
		uint64(s.Stance)<<48 | uint64(s.Teleports)<<56
}

// SetPose is the inverse of [State.Pose].
func (s *State) SetPose(pose uint64) {
	s.Yaw = UnpackAngle(uint16(pose))
	s.Pitch = UnpackAngle(uint16(pose >> 16))
	s.Roll = UnpackAngle(uint16(pose >> 32))
	s.Stance = Stance(pose >> 48)
	s.Teleports = uint8(pose >> 56)
}
