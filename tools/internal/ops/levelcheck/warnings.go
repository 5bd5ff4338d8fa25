package levelcheck

import (
	"fmt"
	"math"

	"github.com/areamesh/areamesh/internal/model/levelbuild"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/pkg/motion"
)

func (s *Survey) warn(key, format string, args ...any) {
	s.Warnings = append(s.Warnings, key+": "+fmt.Sprintf(format, args...))
}

func (s *Survey) key(rest string) string { return "scenes." + s.scene.Name + "." + rest }

func point(p motion.Vec) string {
	round := func(x float64) float64 { return math.Round(x*100)/100 + 0 }
	return fmt.Sprintf("[%v, %v, %v]", round(p.X), round(p.Y), round(p.Z))
}

// Misplaced warns of each level that is mostly outside its scene. Unlike a survey it takes no time, so every load of a world can afford it.
func Misplaced(w *worldfile.World) (warnings []string) {
	for _, name := range w.SceneNames() {
		if warning := misplacement(name, w.Imported[name]); warning != "" {
			warnings = append(warnings, warning)
		}
	}
	return warnings
}

// misplacement returns "" for a level that is mostly inside its scene.
func misplacement(scene string, imported levelbuild.Summary) string {
	if 2*imported.Outside <= imported.Triangles {
		return ""
	}
	return fmt.Sprintf("scenes.%s.level: %d of its %d triangles are outside the scene's areas, and are left out; it runs from %s to %s; "+
		"check that it is in metres, with y up, or change scale, at or the areas",
		scene, imported.Outside, imported.Triangles, point(imported.Extent.Min), point(imported.Extent.Max))
}

func (s *Survey) checkPlacement(imported levelbuild.Summary) {
	if warning := misplacement(s.scene.Name, imported); warning != "" {
		s.Warnings = append(s.Warnings, warning)
	} else if len(s.scene.Level.Files) > 0 && s.Tiles == 0 {
		s.warn(s.key("level"), "nothing in it is solid: its triangles are all decoration, or have no area")
	}
}

// hasPhysics reports whether the level matters at a point.
func (s *Survey) hasPhysics(p worldfile.Point) bool {
	for _, a := range s.scene.Areas {
		if a.Contains(p) {
			return a.Physics
		}
	}
	return false
}
