package geo

import (
	"github.com/areamesh/areamesh/internal/world"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
)

// SceneGeometry is what movement collides with in a scene. Servers and clients both build their
// geometry from this message, so they cannot differ.
func SceneGeometry(scene *world.Scene) *schemas.Geometry {
	low, high := scene.Bounds()
	return &schemas.Geometry{Bounds: BoxMessage(motion.Box{Min: Point(low), Max: Point(high)})}
}
