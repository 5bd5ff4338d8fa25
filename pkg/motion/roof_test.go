package motion

import (
	"math/rand/v2"
	"testing"
)

func geometryOf(t *testing.T, terrain *Terrain, obstacles ...Box) *Geometry {
	t.Helper()
	g, err := NewGeometry(Box{Vec{-12, -10, -12}, Vec{12, 20, 12}}, obstacles, terrain)
	if err != nil {
		t.Fatal(err)
	}
	return g
}

func TestARoofIsOutOfReachUnlessSomethingLeadsUp(t *testing.T) {
	house := Box{Vec{0, 0, 0}, Vec{4, 1.5, 4}}
	annex := Box{Vec{4, 0, 0}, Vec{6, 1.25, 4}}
	upperStep, lowerStep := Box{Vec{6, 0, 0}, Vec{7, 0.75, 4}}, Box{Vec{7, 0, 0}, Vec{8, 0.25, 4}}
	slope := func(rise float64) *Terrain {
		return &Terrain{Spacing: 4, Heights: [][]float64{{0, rise}, {0, rise}}}
	}
	for _, c := range []struct {
		name string
		g    *Geometry
		want bool
	}{
		{"a house", geometryOf(t, nil, house), true},
		{"a house with an annex", geometryOf(t, nil, house, annex), true},
		{"stairs that lack a step", geometryOf(t, nil, house, annex, lowerStep), true},
		{"stairs to the annex", geometryOf(t, nil, house, annex, upperStep, lowerStep), false},
		{"a house on a slope", geometryOf(t, slope(0.5), house), true},
		{"a house dug into a slope", geometryOf(t, slope(1.2), house), false},
	} {
		if got := c.g.isOutOfReach(Vec{1, 1.5, 2}); got != c.want {
			t.Errorf("%s: out of reach is %v", c.name, got)
		}
	}
}

func TestAPathIntoAHouseDoesNotLookForStairs(t *testing.T) {
	g := geometryOf(t, nil, Box{Vec{0, 0, 0}, Vec{4, 3, 4}})
	// Each leg that a search queues is an allocation, and the lattice has thousands.
	if allocations := testing.AllocsPerRun(1, func() { g.Path(Vec{X: -5, Z: 2}, Vec{X: 1, Z: 2}) }); allocations > 200 {
		t.Errorf("the search made %v allocations", allocations)
	}
}

func TestNoSearchFindsARoofThatIsOutOfReach(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	outOfReach, climbed := 0, 0
	for range 150 {
		var boxes []Box
		for range 12 {
			corner := Vec{X: random.Float64()*10 - 5, Z: random.Float64()*10 - 5}
			boxes = append(boxes, Box{corner, corner.Add(Vec{2, 0.2 + 2*random.Float64(), 2})})
		}
		heights := [][]float64{{0, random.Float64()}, {random.Float64(), random.Float64()}}
		g := geometryOf(t, &Terrain{OriginX: -6, OriginZ: -6, Spacing: 12, Heights: heights}, boxes...)
		goal := boxes[0].Min.Add(Vec{X: 1, Z: 1}).Snap()
		goal.Y = g.floorOf(goal)
		var start body
		start.place(g, g.Stand(Vec{X: -10, Z: -10}), false)
		start.grounded = true
		s := search{g: g, goal: goal, spacing: 1}
		_, found := s.run(start)
		switch {
		case found && g.isOutOfReach(goal):
			t.Fatalf("a path leads to %v among %v on %v", goal, boxes, heights)
		case found:
			climbed++
		case g.isOutOfReach(goal):
			outOfReach++
		}
	}
	if outOfReach < 10 || climbed < 10 {
		t.Errorf("only %d roofs were out of reach and %d were climbed", outOfReach, climbed)
	}
}
