package motion

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func pathsEnd(g *Geometry, from Vec, waypoints []Vec, speed float64) Vec {
	state := State{Position: from}
	for _, to := range waypoints {
		for range 10_000 {
			var arrived bool
			state, arrived = Walk(state, to, speed, 30, g)
			if arrived && state.Stance&Airborne == 0 {
				break
			}
		}
	}
	return state.Position
}

func TestPathsGoRoundBlocksAndSolids(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	place := func() Vec { return Vec{X: 60*random.Float64() - 30, Z: 60*random.Float64() - 30}.Snap() }
	wall := func() Block { return Block{place(), Vec{1 + 5*random.Float64(), 2, 0.3}, 7 * random.Float64()} }
	var blocks []Block
	solids := NewSolids()
	for id := range uint64(20) {
		blocks = append(blocks, wall())
		solids.Set(id, wall())
	}
	g, err := (&Geometry{Bounds: Box{Vec{-99, -9, -99}, Vec{99, 99, 99}}}).WithBlocks(blocks)
	if err != nil {
		t.Fatal(err)
	}
	g = g.WithSolids(solids)
	for range 200 {
		from, to := g.Stand(place()), g.Stand(place())
		if from.Y > 0 || to.Y > 0 {
			continue
		}
		waypoints, ok := g.Path(from, to)
		if end := pathsEnd(g, from, waypoints, math.Pow(100, random.Float64())); !ok || end != to {
			t.Fatalf("from %v to %v, the path is %v, %v, and ends at %v", from, to, waypoints, ok, end)
		}
	}
}

func TestAPathIntoASolidEndsBesideItCheaply(t *testing.T) {
	solids := NewSolids()
	solids.Set(1, Block{Size: Vec{6, 3, 0.3}, Yaw: 0.5})
	g := (&Geometry{Bounds: Box{Vec{-99, -9, -99}, Vec{99, 99, 99}}}).WithSolids(solids)
	waypoints, ok, work := g.Search(Vec{X: 20}, Vec{})
	if end := waypoints[len(waypoints)-1]; ok || end.Length() > 0.8 || work > 5000 {
		t.Errorf("the path is %v, %v, after %d of work", waypoints, ok, work)
	}
}

func TestASolidElsewhereChangesNoPath(t *testing.T) {
	g, err := NewGeometry(Box{Vec{-99, -9, -99}, Vec{99, 99, 99}}, []Box{{Vec{-5, 0, 0}, Vec{5, 3, 1}}, {Vec{2, 0, 4}, Vec{9, 3, 5}}}, nil)
	if err != nil {
		t.Fatal(err)
	}
	solids := NewSolids()
	solids.Set(1, Block{Base: Vec{X: 50}, Size: Vec{1, 1, 1}})
	before, _ := g.Path(Vec{X: 3, Z: -9}, Vec{X: 4, Z: 9})
	if after, ok := g.WithSolids(solids).Path(Vec{X: 3, Z: -9}, Vec{X: 4, Z: 9}); !ok || len(after) < 2 || !slices.Equal(before, after) {
		t.Errorf("the path was %v, and is %v, %v", before, after, ok)
	}
}
