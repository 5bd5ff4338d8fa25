package clients

import (
	"github.com/areamesh/areamesh/internal/model/level"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/protocol/wire"
	"github.com/areamesh/areamesh/schemas"
)

// sceneGeometry is what clients are told of a scene's geometry.
type sceneGeometry struct {
	scene  *worldfile.Scene
	whole  *schemas.Geometry
	digest level.Digest
	// large is set if clients that can fetch the geometry are sent only its digest.
	large bool
}

func newSceneGeometry(scene *worldfile.Scene) *sceneGeometry {
	whole := scene.Geometry()
	file, large := level.GeometryFile(whole)
	return &sceneGeometry{scene: scene, whole: whole, digest: level.DigestOf(file), large: large}
}

func (g *sceneGeometry) hasLevel() bool { return len(g.whole.Level) > 0 }

// messageFor returns what a client of some version of the protocol is sent.
func (g *sceneGeometry) messageFor(version uint32) *schemas.Geometry {
	if !g.large || version < wire.FilesVersion {
		return g.whole
	}
	return &schemas.Geometry{Bounds: g.whole.Bounds, Digest: g.digest[:]}
}
