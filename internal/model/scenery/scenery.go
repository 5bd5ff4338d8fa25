// Package scenery makes the geometry that servers run a scene on: what the world file says,
// with the scene's level and the navigation mesh that goes with that.
package scenery

import (
	"fmt"

	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/level"
	"github.com/areamesh/areamesh/internal/model/navmesh"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/pkg/motion"
)

// Level is a whole level in memory. Any number of geometries and goroutines may share one.
type Level struct {
	surface *motion.Level
	mesh    *navmesh.Mesh
}

// Levels holds levels by their digests.
type Levels map[level.Digest]*Level

// Load decodes a level. file returns nil for a file that it lacks.
func Load(index level.Digest, file func(level.Digest) []byte) (*Level, error) {
	surface, contents, err := level.Load(index, file)
	if err != nil {
		return nil, err
	}
	files, err := level.Navigation(contents, file)
	if err != nil {
		return nil, err
	}
	mesh, err := navmesh.Load(files)
	if err != nil {
		return nil, err
	}
	return &Level{surface: surface, mesh: mesh}, nil
}

// AddTo returns a geometry with the level in it. A nil level adds nothing.
func (l *Level) AddTo(g *motion.Geometry) *motion.Geometry {
	if l == nil {
		return g
	}
	return g.WithLevel(l.surface).WithNavigator(l.mesh)
}

// Add loads a scene's level from files, unless the scene has none or it is loaded already.
func (ls Levels) Add(scene *worldfile.Scene, files level.Files) error {
	digest := scene.LevelDigest()
	if digest.IsZero() || ls[digest] != nil {
		return nil
	}
	loaded, err := Load(digest, files.Get)
	if err != nil {
		return fmt.Errorf("scenes.%s.level: %w", scene.Name, err)
	}
	ls[digest] = loaded
	return nil
}

// Geometry returns a scene's geometry. The scene's level is in it only if it is among these.
func (ls Levels) Geometry(scene *worldfile.Scene) *motion.Geometry {
	return ls[scene.LevelDigest()].AddTo(geo.Geometry(scene.Geometry()))
}

// Geometry returns the whole geometry of one scene, from the files of its level.
func Geometry(scene *worldfile.Scene, files level.Files) (*motion.Geometry, error) {
	levels := Levels{}
	if err := levels.Add(scene, files); err != nil {
		return nil, err
	}
	return levels.Geometry(scene), nil
}
