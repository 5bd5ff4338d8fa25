package motion_test

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/areamesh/areamesh/pkg/motion"
)

func TestSinCosAtEveryAngle(t *testing.T) {
	for packed := range 1 << 16 {
		angle := motion.UnpackAngle(uint16(packed))
		sin, cos := motion.SinCos(angle)
		if math.Abs(sin-math.Sin(angle)) > 1e-9 || math.Abs(cos-math.Cos(angle)) > 1e-9 || max(math.Abs(sin), math.Abs(cos)) > 1 {
			t.Fatalf("SinCos(%v) = %v, %v", angle, sin, cos)
		}
		if got := motion.PackAngle(angle + 6*math.Pi); got != uint16(packed) {
			t.Fatalf("angle %d packs as %d three turns later", packed, got)
		}
	}
}

func TestStepKeepsToSpeedGridAndBounds(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for _, x := range []float64{0, 999_990} {
		bounds := motion.Box{Min: motion.Vec{X: x - 0.7, Z: -0.7}, Max: motion.Vec{X: x + 0.7, Y: 1, Z: 0.7}}
		s := motion.State{Position: motion.Vec{X: x}}
		for range 5000 {
			in, err := motion.Input{Forward: random.NormFloat64(), Right: random.NormFloat64(), Yaw: random.NormFloat64() * 1e6, Sprint: random.IntN(2) == 0}.Normalize()
			if again, _ := in.Normalize(); err != nil || again != in {
				t.Fatalf("%+v normalizes to %+v (error: %v)", in, again, err)
			}
			limit := map[bool]float64{false: motion.WalkSpeed, true: motion.SprintSpeed}[in.Sprint]
			next := motion.Step(s, in, 60, &motion.Geometry{Bounds: bounds})
			if next.Position.Distance(s.Position)*60 > limit+1e-6 || next != next.Snap() || !bounds.Contains(next.Position) {
				t.Fatalf("%+v took %+v to %+v", in, s, next)
			}
			s = next
		}
	}
}

func TestBadInputIsRefused(t *testing.T) {
	for _, in := range []motion.Input{
		{Forward: math.NaN()}, {Right: math.Inf(1)}, {Yaw: math.Inf(-1)}, {Pitch: math.NaN()}, {ViewTick: math.NaN()},
		{Data: strings.Repeat("x", motion.MaxInputData+1)},
	} {
		if _, err := in.Normalize(); err == nil {
			t.Errorf("accepted %+v", in)
		}
	}
}
