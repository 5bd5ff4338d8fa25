package sceneroom

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/areamesh/areamesh/internal/pb"
	"github.com/areamesh/areamesh/internal/registry"
	"github.com/areamesh/areamesh/internal/store"
	"github.com/areamesh/areamesh/internal/world"
)

// checkChange refuses a new world file that would strand what is stored.
func checkChange(old, next *world.World) error {
	for _, name := range old.SceneNames() {
		was, now := old.Scenes[name], next.Scenes[name]
		switch {
		case now == nil:
			return fmt.Errorf("scene %s cannot be removed: its rooms may hold entities", name)
		case was.Kind != now.Kind:
			return fmt.Errorf("scenes.%s.kind cannot change from %s", name, was.Kind)
		case was.TickRate != now.TickRate:
			return fmt.Errorf("scenes.%s.tick_rate cannot change from %d: its rooms' clocks count in it", name, was.TickRate)
		case !slices.Equal(was.AreaNames(), now.AreaNames()):
			return fmt.Errorf("scenes.%s.areas cannot be added, removed or renamed", name)
		}
		for _, area := range was.AreaNames() {
			if a, b := was.Areas[area], now.Areas[area]; a.Min != b.Min || a.Max != b.Max {
				return fmt.Errorf("scenes.%s.areas.%s cannot be resized", name, area)
			}
		}
	}
	return nil
}

// openNormalRooms makes sure that each normal scene has its one room, named after it.
func (s *service) openNormalRooms(ctx context.Context, w *world.World) error {
	for _, name := range w.SceneNames() {
		scene := w.Scenes[name]
		if scene.Kind != world.Normal {
			continue
		}
		_, err := s.Store.Areas.Get(ctx, name)
		if errors.Is(err, store.ErrNotFound) {
			err = s.rooms.OpenNormal(ctx, scene)
		} else if err == nil {
			_, err = registry.EditMap(ctx, s.Store.Areas, name, func(m *pb.RoomMap) bool { return setLimits(m, scene) })
		}
		if err != nil {
			return fmt.Errorf("opening room %s: %w", name, err)
		}
	}
	return nil
}

func setLimits(m *pb.RoomMap, scene *world.Scene) (changed bool) {
	for _, a := range m.Areas {
		if declared := scene.Areas[a.Name]; declared != nil && a.MaxPlayers != uint32(declared.MaxPlayers) {
			a.MaxPlayers, changed = uint32(declared.MaxPlayers), true
		}
	}
	return changed
}
