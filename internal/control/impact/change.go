// Package impact works out what a new world file would do to the entities that exist.
// A survey is shown the entities one by one, or reads them from the store.
package impact

import (
	"fmt"
	"maps"
	"reflect"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/model/belonging"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/schemas"
)

// Check refuses the changes that no running world can follow, forced or not.
func Check(old, next *worldfile.World) error {
	for _, name := range old.SceneNames() {
		was, now := old.Scenes[name], next.Scenes[name]
		switch {
		case now == nil:
		case was.Kind != now.Kind:
			return fmt.Errorf("scenes.%s.kind cannot change from %s; remove the scene first, or give the new one another name", name, was.Kind)
		case was.Kept && !now.Kept:
			return fmt.Errorf("scenes.%s.kept cannot be taken back; remove the scene first, which destroys its rooms, or give the new one another name", name)
		case was.TickRate != now.TickRate:
			return fmt.Errorf("scenes.%s.tick_rate cannot change from %d: its rooms' clocks count in it", name, was.TickRate)
		case was.Kind != worldfile.Normal && !sameArea(was, now):
			return fmt.Errorf("scenes.%s.areas cannot be renamed or resized: the scene is a clone", name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(old.Types)) {
		if was, now := old.Types[name], next.Types[name]; now != nil && was.Keyed != now.Keyed {
			return fmt.Errorf("types.%s.keyed cannot change from %t; give the new type another name", name, was.Keyed)
		}
	}
	return nil
}

func sameArea(was, now *worldfile.Scene) bool {
	name := was.AreaNames()[0]
	a, b := was.Areas[name], now.Areas[name]
	return b != nil && a.Min == b.Min && a.Max == b.Max
}

// Types describes the types of a game with a world file, as far as a survey needs them.
func Types(rules *entity.Rules) *schemas.GameTypes {
	described := &schemas.GameTypes{Types: map[string]*schemas.GameType{}, ReplacedKeyed: rules.ReplacedKeyed}
	for name, kind := range rules.Types {
		described.Types[name] = &schemas.GameType{Size: geo.Vector(kind.Size), FirstValues: belonging.FirstValues(kind)}
	}
	return described
}

// losesContent reports whether a type or a spawn goes, or a spawn is edited. Their entities may be in any room by now.
func losesContent(old, next *worldfile.World, types *schemas.GameTypes) bool {
	for name := range old.Types {
		if types.Types[name] == nil {
			return true
		}
	}
	for name, was := range old.Scenes {
		for key, spawn := range was.Spawns {
			if now := next.Scenes[name]; now == nil || !reflect.DeepEqual(spawn, now.Spawns[key]) {
				return true
			}
		}
	}
	return false
}

// losesSpace reports whether any area goes, or gives up a part of its box.
func losesSpace(was, now *worldfile.Scene) bool {
	return slices.ContainsFunc(was.AreaNames(), func(name string) bool {
		before, after := was.Areas[name], now.Areas[name]
		if after == nil {
			return true
		}
		for axis := range before.Min {
			if after.Min[axis] > before.Min[axis] || after.Max[axis] < before.Max[axis] {
				return true
			}
		}
		return false
	})
}

// SameGeometry reports whether movement is the same in two versions of a scene.
func SameGeometry(was, now *worldfile.Scene) bool {
	return proto.Equal(was.Geometry(), now.Geometry())
}
