package lockstep

import (
	"errors"
	"maps"
	"slices"

	"github.com/areamesh/areamesh/internal/control/balance"
	"github.com/areamesh/areamesh/internal/control/rooms"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/saved"
	"github.com/areamesh/areamesh/internal/storage/journal"
	"github.com/areamesh/areamesh/schemas"
)

// KeptRooms describes a scene's kept rooms, or with "" all, in order of id.
func (w *World) KeptRooms(scene string) (all []*schemas.RoomInfo) {
	for _, m := range w.roomMaps() {
		if m.Kept != nil && (scene == "" || scene == m.Scene) {
			owner := rooms.OwnerOfKept(m, w.build.File)
			all = append(all, &schemas.RoomInfo{Id: m.Room, Scene: m.Scene, Key: m.Kept.Key, Owner: owner, Stowed: balance.IsStowed(m)})
		}
	}
	return all
}

// DeleteRoom has a kept room destroyed, as the console does.
func (w *World) DeleteRoom(id string) error {
	if _, err := w.rooms.Condemn(w.ctx, id); err != nil {
		return err
	}
	w.runTasks()
	return w.reopen(id)
}

// reopen gives a room to the host, if it is stowed.
func (w *World) reopen(room string) error {
	if !balance.IsStowed(w.roomMap(room)) {
		return nil
	}
	return w.editMap(room, func(m *pb.RoomMap) { balance.Reopen(m.Areas[0], w.host.ID) })
}

// reopenCondemned lets the stowed rooms close that are to be destroyed.
func (w *World) reopenCondemned() (err error) {
	for _, room := range w.stowedRooms() {
		if room.Closing {
			err = errors.Join(err, w.reopen(room.Room))
		}
	}
	return err
}

func (w *World) stowedRooms() []*pb.RoomMap {
	return slices.DeleteFunc(w.roomMaps(), func(m *pb.RoomMap) bool { return !balance.IsStowed(m) })
}

// journaledAreas returns the ids of the areas that run or are stowed.
func (w *World) journaledAreas() (ids []string) {
	for a := range w.host.Areas {
		ids = append(ids, a.ID)
	}
	for _, room := range w.stowedRooms() {
		ids = append(ids, room.Areas[0].Id)
	}
	return ids
}

// stowedRoomOf returns the stowed room that has an entity, or nil.
func (w *World) stowedRoomOf(id uint64) *pb.RoomMap {
	for _, room := range w.stowedRooms() {
		if slices.Contains(slices.Collect(balance.StowedEntities(room.Areas[0])), id) {
			return room
		}
	}
	return nil
}

// stowedEntities reads a stowed room's entities from its journal.
func (w *World) stowedEntities(room *pb.RoomMap) (map[uint64]*entity.Entity, error) {
	history, err := journal.Read(w.ctx, w.node.Store.Journal, room.Areas[0].Id)
	if err != nil {
		return nil, err
	}
	stored, err := saved.Replay(history.Payloads())
	return stored.Entities, err
}

// findStowed is Find for an entity that no running area has.
func (w *World) findStowed(id uint64) (*entity.Entity, string) {
	room := w.stowedRoomOf(id)
	if room == nil {
		return nil, ""
	}
	entities, err := w.stowedEntities(room)
	w.fail(err)
	return entities[id], room.Areas[0].Name
}

// stowedOfType returns a room's entities of a type, in no order, if the room is stowed.
func (w *World) stowedOfType(room, name string) []*entity.Entity {
	m := w.roomMap(room)
	if !balance.IsStowed(m) {
		return nil
	}
	entities, err := w.stowedEntities(m)
	w.fail(err)
	return slices.DeleteFunc(slices.Collect(maps.Values(entities)), func(e *entity.Entity) bool { return e.Type != name })
}
