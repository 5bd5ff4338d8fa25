package worldfile_test

import (
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/pkg/motion"
)

func emptyScene() *worldfile.Scene {
	return &worldfile.Scene{Areas: map[string]*worldfile.Area{"main": {Min: worldfile.Point{-1e6, -1e6, -1e6}, Max: worldfile.Point{1e6, 1e6, 1e6}}}}
}

func TestGeometryCarriesObstaclesAndTerrain(t *testing.T) {
	scene := emptyScene()
	scene.Obstacles = []worldfile.Box{{Min: worldfile.Point{50, 0, 60}, Max: worldfile.Point{50.0001, 9.5, 61}}}
	scene.Terrain = &worldfile.Terrain{Origin: [2]float64{10, 20}, Spacing: 2, Heights: [][]float64{{1, 2, 3}, {-4, 5.25, 6}}}
	g := geo.Geometry(scene.Geometry())
	for _, p := range []motion.Vec{{X: 14, Y: 3, Z: 20}, {X: 10, Y: -4, Z: 22}, {X: 12, Y: 5.25, Z: 22}, {X: 50, Y: 9.5, Z: 60}} {
		if got := g.Ground(p.Add(motion.Vec{Y: 50})); got != p.Y {
			t.Errorf("the ground of %v is at %v", p, got)
		}
	}
}

func TestLargestGeometryFitsAMessage(t *testing.T) {
	scene := emptyScene()
	for range 4096 {
		scene.Obstacles = append(scene.Obstacles, worldfile.Box{Min: worldfile.Point{-1e6, -1e6, -1e6}, Max: worldfile.Point{1e6, 9e5, 1e6}})
	}
	scene.Terrain = &worldfile.Terrain{Spacing: 1, Heights: make([][]float64, 257)}
	for i := range 257 * 257 {
		scene.Terrain.Heights[i/257] = append(scene.Terrain.Heights[i/257], float64(i%2)*2e6-1e6)
	}
	message := scene.Geometry()
	if size := proto.Size(message); size > 450<<10 {
		t.Errorf("the message has %d bytes", size)
	}
	if got := geo.Geometry(message).Ground(motion.Vec{Y: 9.5e5}); got != 9e5 {
		t.Errorf("the ground is at %v", got)
	}
}
