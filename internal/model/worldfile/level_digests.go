package worldfile

import (
	"slices"

	"github.com/areamesh/areamesh/internal/model/level"
)

// LevelDigest names the scene's level. It is zero if there is none, and for a nil scene.
func (s *Scene) LevelDigest() level.Digest {
	if s == nil || s.Level == nil {
		return level.Digest{}
	}
	return s.Level.Digest
}

// LevelDigests names the levels of all scenes, sorted, and each once. A nil world has none.
func (w *World) LevelDigests() (digests []level.Digest) {
	if w == nil {
		return nil
	}
	for _, scene := range w.Scenes {
		if scene.Level != nil {
			digests = append(digests, scene.Level.Digest)
		}
	}
	slices.SortFunc(digests, level.Digest.Compare)
	return slices.Compact(digests)
}
