package scenarios

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/testkit/simulator"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/tools/internal/e2e/driver"
	"github.com/areamesh/areamesh/tools/internal/e2e/fixture"
)

// Ada's view is not that of a newcomer: she has walked, and it still holds some whom she has left behind.
func TestAMoveKeepsAFullViewOfACrowdThatStandsStill(t *testing.T) {
	t.Parallel()
	const size = 130
	valley := fixture.Valley(fixture.Seats{World: 200, Forest: 200, Hills: 200, Town: 200})
	w := startMovingIn(t, strings.Replace(valley, "kind: normal", "kind: normal\n    view_limit: 100", 1), nil)
	standing := crowd(w.world, size)
	driver.Check(t, driver.Together(w.Context(), size, func(i int) error {
		return standing[i].Call(w.Context(), "jump", motion.Vec{X: -2 - float64(i)/10, Z: math.Mod(float64(i), 3)}, nil)
	}))
	ada := w.joinMover(simulator.Conditions{Delay: 40 * time.Millisecond, Loss: 0.03})
	ada.WalkTo(motion.Vec{X: -14})
	w.wait(time.Second)
	if seen := len(ada.Entities()); seen <= 100 || seen >= size {
		t.Fatalf("Ada sees %d entities", seen)
	}
	ada.told = nil
	ada.move()
	w.wait(time.Second)
	ada.wantUnharmed()
}
