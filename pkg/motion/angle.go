package motion

import "math"

// angleUnit is the resolution of angles: 1/65536 turn.
const angleUnit = 2 * math.Pi / 65536

// PackAngle rounds radians to 1/65536 turn.
func PackAngle(radians float64) uint16 {
	// Most rolls are 0, and many pitches.
	if radians == 0 {
		return 0
	}
	if math.Abs(radians) > 1e6 {
		radians = math.Mod(radians, 2*math.Pi)
	}
	return uint16(int64(math.Floor(radians/angleUnit + 0.5)))
}

// UnpackAngle returns radians in [−π, π).
func UnpackAngle(packed uint16) float64 { return float64(int16(packed)) * angleUnit }

// SinCos is like math.Sincos at the resolution of [PackAngle], with the same bits on every machine.
func SinCos(radians float64) (sin, cos float64) {
	packed := PackAngle(radians)
	// The cosine is the sine a quarter turn further on. The processor sums both Taylor series at once if they share a loop.
	ahead := packed + 16384
	x, y := fold(packed), fold(ahead)
	squareX, squareY := float64(x*x), float64(y*y)
	sumX, sumY := 1.0, 1.0
	for _, divisor := range [...]float64{156, 110, 72, 42, 20, 6} {
		sumX = 1 - float64(squareX*sumX)/divisor
		sumY = 1 - float64(squareY*sumY)/divisor
	}
	return unfold(packed, float64(sumX*x)), unfold(ahead, float64(sumY*y))
}

// fold returns the angle of the first quadrant whose sine is as large, in radians.
func fold(packed uint16) float64 {
	folded := packed & 32767
	if folded > 16384 {
		folded = 32768 - folded
	}
	return float64(float64(folded) * angleUnit)
}

// unfold returns an angle's sine, given the sum of the series for its folded angle.
func unfold(packed uint16, sum float64) float64 {
	if sum > 1 || packed&32767 == 16384 {
		sum = 1
	}
	if packed >= 32768 {
		return 0 - sum
	}
	return sum
}

// heading returns the yaw that faces along a level direction, with the same bits on every machine.
func heading(way Vec) float64 {
	x, z := math.Abs(way.X), math.Abs(way.Z)
	// The arctangent's series is summed for an angle of up to π/8, and the rest follows by symmetry.
	tangent := x / z
	if x > z {
		tangent = z / x
	}
	angle := 0.0
	if tangent > math.Sqrt2-1 {
		tangent = (tangent - 1) / (tangent + 1)
		angle = math.Pi / 4
	}
	square := float64(tangent * tangent)
	sum := 1.0 / 9
	for _, term := range [...]float64{1.0 / 7, 1.0 / 5, 1.0 / 3, 1} {
		sum = term - float64(square*sum)
	}
	angle += float64(sum * tangent)
	if x > z {
		angle = math.Pi/2 - angle
	}
	if way.Z < 0 {
		angle = math.Pi - angle
	}
	return UnpackAngle(PackAngle(math.Copysign(angle, way.X)))
}
