package content

import (
	"fmt"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/sim/untyped"
)

// CheckValues reports the first value in a world file that hooks or clients would misread. rules are what
// [Rules] made of that file. It is for a file on its way in: one that is stored already must load regardless.
func CheckValues(rules *entity.Rules, w *worldfile.World) error {
	for _, kind := range sortedKeys(w.Types) {
		for _, name := range sortedKeys(w.Types[kind].Traits) {
			declared := rules.Types[kind].DeclaredTrait(name)
			if err := untyped.CheckNewValue(declared, declared.Default); err != nil {
				return fmt.Errorf("types.%s.traits.%s: %w", kind, name, err)
			}
		}
	}
	for _, scene := range w.SceneNames() {
		spawns := w.Scenes[scene].Spawns
		for _, name := range sortedKeys(spawns) {
			spawn := spawns[name]
			for _, trait := range sortedKeys(spawn.Traits) {
				if err := untyped.CheckFirstValue(rules, spawn.Type, trait, spawn.Traits[trait]); err != nil {
					return fmt.Errorf("scenes.%s.spawns.%s: %w", scene, name, err)
				}
			}
		}
	}
	return nil
}
