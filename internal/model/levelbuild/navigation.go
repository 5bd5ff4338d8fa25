package levelbuild

import (
	"github.com/areamesh/areamesh/internal/model/level"
	"github.com/areamesh/areamesh/internal/model/navmesh"
	"github.com/areamesh/areamesh/pkg/motion"
)

// addNavigation bakes the navigation mesh on the level as a host will load it, together with the rest of the scene.
func (b *builder) addNavigation(rest *motion.Geometry) error {
	// So far, the index lacks only the mesh.
	draft := b.Files.Add(encodeIndex(b.index))
	surface, _, err := level.Load(draft, b.Files.Get)
	delete(b.Files, draft)
	if err != nil {
		return err
	}
	plan, err := level.Plan(b.index)
	if err != nil {
		return err
	}
	if err := checkEffort(surface, plan.Tiles); err != nil {
		return err
	}
	files, area, err := navmesh.Bake(rest.WithLevel(surface), plan)
	if err != nil {
		return err
	}
	for _, data := range files {
		b.index.Navigation = append(b.index.Navigation, b.add(data))
	}
	b.index.WalkableArea = area
	return nil
}
