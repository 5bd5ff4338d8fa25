package content

import (
	"fmt"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/worldfile"
)

// CheckValues reports the first value in a world file that hooks or clients would misread. rules are what
// [Rules] made of that file. It is for a file on its way in: one that is stored already must load regardless.
func CheckValues(rules *entity.Rules, w *worldfile.World) error {
	for _, kind := range sortedKeys(w.Types) {
		for _, name := range sortedKeys(w.Types[kind].Traits) {
			declared := rules.Types[kind].DeclaredTrait(name)
			if err := checkNewValue(declared, declared.Default); err != nil {
				return fmt.Errorf("types.%s.traits.%s: %w", kind, name, err)
			}
		}
	}
	for _, scene := range w.SceneNames() {
		spawns := w.Scenes[scene].Spawns
		for _, name := range sortedKeys(spawns) {
			spawn := spawns[name]
			for _, trait := range sortedKeys(spawn.Traits) {
				if err := checkFirstValue(rules, spawn.Type, trait, spawn.Traits[trait]); err != nil {
					return fmt.Errorf("scenes.%s.spawns.%s: %w", scene, name, err)
				}
			}
		}
	}
	return nil
}

// checkFirstValue refuses a value that an entity is to be spawned with. The type and the trait must be declared.
func checkFirstValue(rules *entity.Rules, kind, trait string, value []byte) error {
	declared := rules.Traits[trait]
	if !declared.OnDemand {
		if err := rules.Types[kind].CheckHasTrait(trait); err != nil {
			return err
		}
	}
	return checkNewValue(declared, value)
}

// checkNewValue refuses a value from a file or a script that the trait's Go type or its clients would misread.
func checkNewValue(d *entity.Declaration, value []byte) error {
	if d.Fits != nil {
		if err := d.Fits(value); err != nil {
			return fmt.Errorf("trait %s: %w", d.Name, err)
		}
	}
	return d.Check(value)
}

// checkStored refuses an entity's trait if it was stored as another type or kind than it is declared with today.
func checkStored(rules *entity.Rules, e *entity.Entity, name string) error {
	d, stored := rules.Traits[name], e.Trait(name)
	if d == nil || stored == nil || isNull(stored.Value) {
		return nil
	}
	var err error
	if d.Fits != nil {
		err = d.Fits(stored.Value)
	} else {
		err = checkTrait(d, stored.Value)
	}
	if err != nil {
		return e.TraitMisfit(name, err)
	}
	return nil
}
