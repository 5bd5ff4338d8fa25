// Package motioncodec encodes an entity's exact motion, as journals store it and as snapshots carry
// the player's own. docs/protocol.md lays the bytes out.
package motioncodec

import (
	"encoding/binary"
	"errors"
	"math/bits"

	"github.com/areamesh/areamesh/pkg/motion"
)

// motionFields is the count of numbers in a state. They are ordered by how often they are
// non-zero, so that the mask of a walker fits in one byte.
const motionFields = 15

const maxUnits = int64(motion.MaxCoordinate / motion.Unit)

// ErrMalformed is returned for bytes that Append does not write.
var ErrMalformed = errors.New("malformed packet body")

// Append encodes a snapped state exactly.
func Append(dst []byte, s *motion.State) []byte {
	units := func(x float64) int64 { return int64(x / motion.Unit) }
	angle := func(x float64) int64 { return int64(int16(motion.PackAngle(x))) }
	fields := [motionFields]int64{
		units(s.Position.X), units(s.Position.Z), units(s.Velocity.X), units(s.Velocity.Z), angle(s.Yaw),
		units(s.Position.Y), int64(s.Teleports), angle(s.Pitch), units(s.Velocity.Y), int64(s.Stance), angle(s.Roll),
		units(s.Predicted[0]), units(s.Predicted[1]), units(s.Predicted[2]), units(s.Predicted[3]),
	}
	var mask uint64
	for i, value := range fields {
		if value != 0 {
			mask |= 1 << i
		}
	}
	dst = binary.AppendUvarint(dst, mask)
	for _, value := range fields {
		if value != 0 {
			dst = binary.AppendVarint(dst, value)
		}
	}
	return dst
}

// Read decodes a state and returns the bytes after it.
func Read(src []byte, s *motion.State) ([]byte, error) {
	mask, size := binary.Uvarint(src)
	if size <= 0 || mask >= 1<<motionFields {
		return nil, ErrMalformed
	}
	src = src[size:]
	var fields [motionFields]int64
	for ; mask != 0; mask &= mask - 1 {
		value, size := binary.Varint(src)
		if size <= 0 || value < -maxUnits || value > maxUnits {
			return nil, ErrMalformed
		}
		fields[bits.TrailingZeros64(mask)] = value
		src = src[size:]
	}
	metres := func(i int) float64 { return float64(fields[i]) * motion.Unit }
	angle := func(i int) float64 { return motion.UnpackAngle(uint16(fields[i])) }
	*s = motion.State{
		Position: motion.Vec{X: metres(0), Y: metres(5), Z: metres(1)},
		Velocity: motion.Vec{X: metres(2), Y: metres(8), Z: metres(3)},
		Yaw:      angle(4), Pitch: angle(7), Roll: angle(10),
		Stance: motion.Stance(fields[9]), Teleports: uint8(fields[6]),
		Predicted: [4]float64{metres(11), metres(12), metres(13), metres(14)},
	}
	return src, nil
}
