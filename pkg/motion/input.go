package motion

import (
	"errors"
	"math"
)

// Input is what a player does during one tick.
type Input struct {
	// Forward and Right run from −1 to 1. At yaw 0, right is +x.
	Forward, Right float64
	// Yaw and Pitch are where the player aims, in radians.
	Yaw, Pitch                 float64
	Jump, Sprint, Crouch, Fire bool
	// ViewTick is the room's tick that the player saw others at, for lag compensation.
	ViewTick float64
	// Buttons and Data are the game's.
	Buttons uint32
	Data    string
}

// Normalize clamps the axes and rounds every number to what the wire can carry, so that a client
// predicts from exactly the input that the server gets.
func (in Input) Normalize() (Input, error) {
	for _, x := range [...]float64{in.Forward, in.Right, in.Yaw, in.Pitch, in.ViewTick} {
		if math.IsNaN(x) || math.IsInf(x, 0) {
			return Input{}, errors.New("input holds a number that is not finite")
		}
	}
	if len(in.Data) > MaxInputData {
		return Input{}, errors.New("input data is longer than 64 bytes")
	}
	in.Forward, in.Right = normalAxis(in.Forward), normalAxis(in.Right)
	in.Yaw = UnpackAngle(PackAngle(in.Yaw))
	in.Pitch = UnpackAngle(PackAngle(min(max(in.Pitch, -math.Pi/2), math.Pi/2)))
	in.ViewTick = math.Floor(min(max(in.ViewTick, 0), 1<<44)*256) / 256
	return in, nil
}

func normalAxis(x float64) float64 { return math.Floor(float64(min(max(x, -1), 1)*1000)+0.5) / 1000 }
