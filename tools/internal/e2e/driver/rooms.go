package driver

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/storage/store"
	"github.com/areamesh/areamesh/schemas"
)

// Rooms returns the rooms that the console lists, by id.
func (w *Operator) Rooms() map[string]*schemas.RoomInfo {
	w.T.Helper()
	rooms := map[string]*schemas.RoomInfo{}
	w.Await(func() error {
		list, err := w.Console.Rooms(w.ctx)
		for _, room := range list {
			rooms[room.Id] = room
		}
		return err
	})
	return rooms
}

// AwaitOnlyRooms waits until no other room is listed, or has a map or a journal.
func (w *Operator) AwaitOnlyRooms(rooms ...string) {
	w.T.Helper()
	w.Await(func() error { return OnlyRooms(w.ctx, w.Store, rooms...) })
	w.Await(func() error {
		listed := w.Rooms()
		return Unless(len(listed) == len(rooms), "the console lists %v, want only %v", slices.Collect(maps.Keys(listed)), rooms)
	})
}

// OnlyRooms names a map or a journal that belongs to none of the rooms.
func OnlyRooms(ctx context.Context, s *store.Store, rooms ...string) error {
	entries, err := s.Areas.List(ctx, "")
	if err != nil {
		return err
	}
	named := map[string]bool{}
	for _, entry := range entries {
		m, err := catalog.Decode[pb.RoomMap](entry)
		if err != nil {
			return err
		} else if m.Shards == nil && !slices.Contains(rooms, m.Room) {
			return fmt.Errorf("one of %d maps is {%v}", len(entries), m)
		}
		for _, a := range m.Areas {
			named[a.Id] = true
		}
	}
	journals, err := s.Journal.ReadAll(ctx)
	for id := range journals {
		if !named[id] {
			return fmt.Errorf("area %s has a journal and is in no map", id)
		}
	}
	return err
}

// AwaitRoom waits until the client says that it is in a room.
func (p *Player) AwaitRoom(room string) {
	p.T.Helper()
	p.world.Await(func() error {
		self := p.Self()
		return Unless(self.Room == room, "%s is %s in room %q, want %s", p.name, self.State, self.Room, room)
	})
}
