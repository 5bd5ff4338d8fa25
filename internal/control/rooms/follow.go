package rooms

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/control/mapedit"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/storage/store"
)

// followFile makes the rooms match a file that is in force.
func (s *Service) followFile(ctx context.Context, file *worldfile.World) error {
	if err := s.openNormalRooms(ctx, file); err != nil {
		return err
	}
	open, err := catalog.ListMaps(ctx, s.node.Store.Areas)
	if err != nil {
		return err
	}
	return s.closeRemovedRooms(ctx, open, file)
}

// checkScenesAreFree refuses to add a scene while the rooms of a removed one of that name are closing.
func (s *Service) checkScenesAreFree(ctx context.Context, old, file *worldfile.World) error {
	open, err := catalog.ListMaps(ctx, s.node.Store.Areas)
	if err != nil {
		return err
	}
	for _, m := range open {
		if old.Scenes[m.Scene] == nil && file.Scenes[m.Scene] != nil {
			return refusal.New(refusal.Busy, "scene %s was removed, and cannot come back until its room %s has closed", m.Scene, m.Room)
		}
	}
	return nil
}

// closeForgottenRooms finishes a removal whose scene-room died, and closes a clone that opened just as its scene went.
func (s *Service) closeForgottenRooms(ctx context.Context) {
	ctx, cancel := task.WithTimeout(ctx, bus.FileTimeout)
	defer cancel()
	file := s.world()
	if err := s.closeRemovedRooms(ctx, s.chores.roomsWithoutScene(file), file); err != nil {
		s.node.Log.Warn("the rooms of a removed scene could not be closed yet", "error", err)
	}
}

// closeRemovedRooms marks the rooms whose scene has left the world file. Their areas do the rest.
// known is a file that was in force lately. It may be older than a room, so it only says which rooms to
// suspect, and the stored file decides.
func (s *Service) closeRemovedRooms(ctx context.Context, open []*pb.RoomMap, known *worldfile.World) error {
	suspects := slices.DeleteFunc(slices.Clone(open), func(m *pb.RoomMap) bool { return m.Closing || m.Shards != nil || known.Scenes[m.Scene] != nil })
	if len(suspects) == 0 {
		return nil
	}
	stored, err := catalog.ReadWorld(ctx, s.node.Store.Rooms)
	if err != nil {
		return err
	}
	suspects = slices.DeleteFunc(suspects, func(m *pb.RoomMap) bool { return stored.Scenes[m.Scene] != nil })
	if len(suspects) == 0 {
		return nil
	}
	// A read may be stale, and closing cannot be undone. Only a write proves that this file is the one in force.
	err = catalog.WriteHeader(ctx, s.node.Store.Rooms, stored.Header, stored)
	if errors.Is(err, store.ErrConflict) {
		// The next round of closeForgottenRooms reads the file again.
		return nil
	} else if err != nil {
		return err
	}
	for _, suspect := range suspects {
		_, err := mapedit.Edit(ctx, s.node.Store.Areas, suspect.Room, func(m *pb.RoomMap) bool {
			// The scene may have come back since, with a new room of the same name.
			closes := !m.Closing && m.OpenedUnixMs == suspect.OpenedUnixMs
			m.Closing = true
			return closes
		})
		if err != nil {
			return fmt.Errorf("closing room %s: %w", suspect.Room, err)
		}
	}
	return nil
}

// openNormalRooms makes sure that each normal scene has its one room, named after it.
func (s *Service) openNormalRooms(ctx context.Context, w *worldfile.World) error {
	for _, name := range w.SceneNames() {
		scene := w.Scenes[name]
		if scene.Kind != worldfile.Normal {
			continue
		}
		if err := s.openOrDeclare(ctx, scene); err != nil {
			return fmt.Errorf("opening room %s: %w", name, err)
		}
	}
	return nil
}

func (s *Service) openOrDeclare(ctx context.Context, scene *worldfile.Scene) error {
	entry, err := s.node.Store.Areas.Get(ctx, scene.Name)
	if errors.Is(err, store.ErrNotFound) {
		return s.core.OpenNormal(ctx, scene)
	} else if err != nil {
		return err
	}
	m, err := catalog.Decode[pb.RoomMap](entry)
	if err != nil {
		return err
	} else if !hasOpened(m) {
		return s.core.OpenNormal(ctx, scene)
	}
	return mapedit.Declare(ctx, s.node.Store, scene, func() string { return s.node.NewID(12) }, s.node.Clock.Now())
}
