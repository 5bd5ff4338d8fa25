package worldfile

import "github.com/areamesh/areamesh/internal/model/level"

// Level is what a scene has imported: its mesh files, its terrain if that is large, or both.
type Level struct {
	Files []LevelFile `json:"files,omitempty"`
	// Digest names the level's index, and so all that the import made.
	Digest level.Digest `json:"digest"`
}

// HasLevel reports whether there is such a scene, and it has a level.
func (s *Scene) HasLevel() bool { return s != nil && s.Level != nil }

// LevelFile places a mesh file in a scene: scaled, then turned, then moved.
type LevelFile struct {
	File  string  `json:"file"` // the path from the world file's folder
	At    Point   `json:"at"`
	Yaw   float64 `json:"yaw"` // radians
	Scale Point   `json:"scale"`
}
