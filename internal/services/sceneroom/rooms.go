package sceneroom

import (
	"context"
	"errors"
	"fmt"

	"github.com/areamesh/areamesh/internal/proc"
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
		case was.Kind != world.Normal && !sameArea(was, now):
			return fmt.Errorf("scenes.%s.areas cannot be renamed or resized: the scene is a clone", name)
		}
	}
	return nil
}

func sameArea(was, now *world.Scene) bool {
	name := was.AreaNames()[0]
	a, b := was.Areas[name], now.Areas[name]
	return b != nil && a.Min == b.Min && a.Max == b.Max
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
			err = registry.Declare(ctx, s.Store, scene, func() string { return proc.NewID(12) }, s.Now())
		}
		if err != nil {
			return fmt.Errorf("opening room %s: %w", name, err)
		}
	}
	return nil
}
