package sceneroom

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/area"
	"github.com/areamesh/areamesh/internal/entity"
	"github.com/areamesh/areamesh/internal/geo"
	"github.com/areamesh/areamesh/internal/journal"
	"github.com/areamesh/areamesh/internal/pb"
	"github.com/areamesh/areamesh/internal/proc"
	"github.com/areamesh/areamesh/internal/registry"
	"github.com/areamesh/areamesh/internal/store"
	"github.com/areamesh/areamesh/internal/world"
	"github.com/areamesh/areamesh/pkg/motion"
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
			err = s.openRoom(ctx, name, scene)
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

// openRoom writes the areas' first journal entries and then the map, whose creation opens the room.
func (s *service) openRoom(ctx context.Context, room string, scene *world.Scene) error {
	m := &pb.RoomMap{Room: room, Scene: scene.Name, OpenedUnixMs: (s.Clock.Now().Unix() - 1) * 1000}
	for _, name := range scene.AreaNames() {
		declared := scene.Areas[name]
		a := &pb.MapArea{
			Id: proc.NewID(12), Name: name, MaxPlayers: uint32(declared.MaxPlayers),
			Box: geo.BoxMessage(motion.Box{Min: geo.Point(declared.Min), Max: geo.Point(declared.Max)}),
		}
		var seeded []*entity.Entity
		if m.Areas = append(m.Areas, a); declared.Contains(scene.SpawnPoints[0]) {
			id := s.ids.Next()
			if id == 0 {
				return errors.New("no entity id is to be had just now")
			}
			seeded = append(seeded, entity.NewScene(id, scene.Name))
		}
		if err := journal.Create(ctx, s.Store.Journal, a.Id, area.Genesis(seeded)); err != nil {
			return err
		}
	}
	entry, err := store.Update(ctx, s.Store.Areas, room, func(current store.Entry) ([]byte, error) {
		if current.Value != nil {
			return nil, nil
		}
		return proto.Marshal(m)
	})
	if err != nil {
		return err
	}
	opened, err := registry.Decode[pb.RoomMap](entry)
	if err != nil || geo.AreaByID(opened, m.Areas[0].Id) != nil {
		return err
	}
	// Another scene-room was first, and no map will ever name these journals.
	for _, a := range m.Areas {
		err = errors.Join(err, s.Store.Journal.Purge(ctx, a.Id, 0))
	}
	return err
}
