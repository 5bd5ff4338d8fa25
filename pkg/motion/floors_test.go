package motion_test

import (
	"testing"

	"github.com/areamesh/areamesh/pkg/motion"
)

func TestAPathEndsOnTheFloorThatWasAskedFor(t *testing.T) {
	deck := box(-3, 2.5, 8, 3, 3, 14)
	withStairs := []motion.Box{deck}
	for step := range 6 {
		x := 9 - float64(step)
		withStairs = append(withStairs, box(x-1, 0, 10, x, float64(step+1)/2, 13))
	}
	upstairs, downstairs := vec{Y: 3, Z: 10}, vec{Z: 10}
	for _, c := range []struct {
		name          string
		g             *motion.Geometry
		from, to, end vec
		reached       bool
	}{
		{"no stairs", build(t, nil, deck), vec{}, upstairs, downstairs, false},
		{"no stairs, from right below", build(t, nil, deck), downstairs, upstairs, downstairs, false},
		{"a little inside the deck", build(t, nil, deck), vec{}, vec{Y: 2.99, Z: 10}, downstairs, false},
		{"inside a block, by its far wall", build(t, nil, box(-5, 0, 2, 5, 3, 12)), vec{}, vec{Z: 11}, vec{Z: 12.43}, false},
		{"inside a block, by a side wall", build(t, nil, box(-5, 0, 2, 5, 3, 12)), vec{}, vec{X: 4, Z: 8}, vec{X: 5.43, Z: 8}, false},
		{"under the deck", build(t, nil, deck), vec{}, downstairs, downstairs, true},
		{"up the stairs", build(t, nil, withStairs...), vec{}, upstairs, upstairs, true},
		{"up the stairs, from right below", build(t, nil, withStairs...), downstairs, upstairs, upstairs, true},
		{"down from the deck", build(t, nil, deck), upstairs, downstairs, downstairs, true},
		{"a point under a hill", build(t, ramp(0.5)), vec{}, downstairs, vec{Y: 2, Z: 10}, true},
		{"a point over a valley", build(t, ramp(-0.5)), vec{}, downstairs, vec{Y: -2, Z: 10}, true},
		{"no physics, level", build(t, nil).WithoutPhysics(), vec{Y: 3}, upstairs, upstairs, true},
		{"no physics, higher", build(t, nil).WithoutPhysics(), vec{}, upstairs, downstairs, false},
	} {
		waypoints, reached := c.g.Path(c.from, c.to)
		end := follow(c.g, c.from, waypoints)
		if reached != c.reached || end.Distance(c.end) > 0.01 {
			t.Errorf("%s: %v (complete: %v) leads to %v", c.name, waypoints, reached, end)
		}
	}
}

func TestStand(t *testing.T) {
	g := build(t, ramp(1), box(10, 2.5, -9, 20, 3, -1), box(30, 0, -9, 40, 8, -1))
	for from, want := range map[vec]vec{
		{Z: 10}:                {Y: 4, Z: 10},
		{Y: 9, Z: 10}:          {Y: 4, Z: 10},
		{X: 15, Y: 1, Z: -5}:   {X: 15, Z: -5},
		{X: 15, Y: 2.9, Z: -5}: {X: 15, Y: 3, Z: -5},
		{X: 31, Z: -5}:         {X: 29.6, Z: -5},
	} {
		if got := g.Stand(from); got.Distance(want) > 0.01 {
			t.Errorf("%v stands at %v, want %v", from, got, want)
		}
	}
}
