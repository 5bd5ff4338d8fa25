// Package content adds what the world file declares to a game's rules: types, AI, spawners and portals,
// and by way of package script, its scripts.
package content

import (
	"maps"
	"slices"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/sim/script"
)

// reserved starts the names of the spawners' type, traits, timers and messages.
const reserved = entity.ReservedPrefix

// Rules returns a game's rules with the world file's added. It changes neither argument.
func Rules(base *entity.Rules, w *worldfile.World) (*entity.Rules, error) {
	scripts, err := script.Load(w)
	if err != nil {
		return nil, err
	}
	return RulesWithScripts(base, w, scripts)
}

// RulesWithScripts is Rules for a caller that has loaded the world file's scripts.
func RulesWithScripts(base *entity.Rules, w *worldfile.World, scripts script.Set) (*entity.Rules, error) {
	rules := base.Clone()
	freeNames(rules, w)
	rules.Scenes = w.SceneNames()
	rules.Clones = maps.Clone(w.Scenes)
	maps.DeleteFunc(rules.Clones, func(_ string, scene *worldfile.Scene) bool { return scene.Kind == worldfile.Normal })
	portals, err := addPortals(rules, w)
	if err != nil {
		return nil, err
	}
	if err := addIndexes(rules, w); err != nil {
		return nil, err
	}
	if err := addOutboxes(rules, w); err != nil {
		return nil, err
	}
	if err := addTypes(rules, w); err != nil {
		return nil, err
	}
	if err := addTraits(rules, w); err != nil {
		return nil, err
	}
	if err := addRecords(rules, w); err != nil {
		return nil, err
	}
	if err := scripts.Bind(rules); err != nil {
		return nil, err
	}
	if err := addSpawners(rules, w, portals); err != nil {
		return nil, err
	}
	return rules, nil
}

// Check reports the first script that does not compile and load. It needs no game.
func Check(w *worldfile.World) error {
	_, err := script.Load(w)
	return err
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
