package motion_test

import (
	"fmt"
	"log"

	"github.com/areamesh/areamesh/pkg/motion"
)

// A character walks for two seconds, and stops at a wall.
func Example() {
	bounds := motion.Box{Min: motion.Vec{X: -50, Y: -50, Z: -50}, Max: motion.Vec{X: 50, Y: 50, Z: 50}}
	wall := motion.Box{Min: motion.Vec{X: -5, Z: 8}, Max: motion.Vec{X: 5, Y: 3, Z: 9}}
	geometry, err := motion.NewGeometry(bounds, []motion.Box{wall}, nil)
	if err != nil {
		log.Fatal(err)
	}
	var s motion.State
	for range 120 {
		s = motion.Step(s, motion.Input{Forward: 1}, 60, geometry)
	}
	fmt.Printf("z = %.1f\n", s.Position.Z)
	// Output: z = 7.6
}
