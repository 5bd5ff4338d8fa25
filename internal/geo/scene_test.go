package geo_test

import (
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/geo"
	"github.com/areamesh/areamesh/internal/world"
	"github.com/areamesh/areamesh/pkg/motion"
)

func emptyScene() *world.Scene {
	return &world.Scene{Areas: map[string]*world.Area{"main": {Min: world.Point{-1e6, -1e6, -1e6}, Max: world.Point{1e6, 1e6, 1e6}}}}
}

func TestGeometryCarriesObstaclesAndTerrain(t *testing.T) {
	scene := emptyScene()
	scene.Obstacles = []world.Box{{Min: world.Point{50, 0, 60}, Max: world.Point{50.0001, 9.5, 61}}}
	scene.Terrain = &world.Terrain{Origin: [2]float64{10, 20}, Spacing: 2, Heights: [][]float64{{1, 2, 3}, {-4, 5.25, 6}}}
	g := geo.Geometry(geo.SceneGeometry(scene))
	for _, p := range []motion.Vec{{X: 14, Y: 3, Z: 20}, {X: 10, Y: -4, Z: 22}, {X: 12, Y: 5.25, Z: 22}, {X: 50, Y: 9.5, Z: 60}} {
		if got := g.Ground(p.Add(motion.Vec{Y: 50})); got != p.Y {
			t.Errorf("the ground of %v is at %v", p, got)
		}
	}
}

func TestLargestGeometryFitsAMessage(t *testing.T) {
	scene := emptyScene()
	for range 4096 {
		scene.Obstacles = append(scene.Obstacles, world.Box{Min: world.Point{-1e6, -1e6, -1e6}, Max: world.Point{1e6, 9e5, 1e6}})
	}
	scene.Terrain = &world.Terrain{Spacing: 1, Heights: make([][]float64, 257)}
	for i := range 257 * 257 {
		scene.Terrain.Heights[i/257] = append(scene.Terrain.Heights[i/257], float64(i%2)*2e6-1e6)
	}
	message := geo.SceneGeometry(scene)
	if size := proto.Size(message); size > 450<<10 {
		t.Errorf("the message has %d bytes", size)
	}
	if got := geo.Geometry(message).Ground(motion.Vec{Y: 9.5e5}); got != 9e5 {
		t.Errorf("the ground is at %v", got)
	}
}
