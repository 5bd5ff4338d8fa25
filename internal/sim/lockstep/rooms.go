package lockstep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/areamesh/areamesh/internal/control/balance"
	"github.com/areamesh/areamesh/internal/control/mapedit"
	"github.com/areamesh/areamesh/internal/control/migration"
	"github.com/areamesh/areamesh/internal/control/rooms"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/model/saved"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/sim/area"
	"github.com/areamesh/areamesh/internal/storage/journal"
	"github.com/areamesh/areamesh/schemas"
)

// requestTimeout is on the scheduler's clock, which only a service that backs off can move during a request.
const requestTimeout = 10 * time.Second

// openFirstRoom lays the start scene out as the world's cut says.
func (w *World) openFirstRoom() error {
	room, err := layOut(w.Scene, w.cut)
	if err != nil {
		return err
	}
	for _, placed := range room.Areas {
		var seeded []*entity.Entity
		if geo.Box(placed.Box).Contains(geo.Point(w.Scene.SpawnPoints[0])) {
			seeded = append(seeded, entity.NewScene(w.newID(), w.Scene.Name))
		}
		if err := journal.Create(w.ctx, w.node.Store.Journal, placed.Id, saved.Genesis(seeded)); err != nil {
			return err
		}
	}
	value, err := proto.Marshal(room)
	if err != nil {
		return err
	}
	if _, err := w.node.Store.Areas.Swap(w.ctx, room.Room, value, 0); err != nil {
		return err
	}
	err = w.startNewAreas(room.Room)
	w.settle()
	return err
}

func (w *World) openNormalRooms() error {
	file := w.build.File
	for _, name := range file.SceneNames() {
		scene := file.Scenes[name]
		if scene.Kind != worldfile.Normal || w.roomMap(name) != nil {
			continue
		}
		if err := w.rooms.OpenNormal(w.ctx, scene); err != nil {
			return err
		}
		if err := w.startNewAreas(name); err != nil {
			return err
		}
	}
	w.settle()
	return nil
}

// startNewAreas gives the host those of a room's areas that have never run.
func (w *World) startNewAreas(room string) error {
	w.runTasks()
	for _, placed := range w.host.Maps().Get(room).GetAreas() {
		if w.usedAreaIDs[placed.Id] {
			continue
		}
		w.usedAreaIDs[placed.Id] = true
		if err := w.startArea(&pb.Holder{Area: placed.Id, Room: room}); err != nil {
			return err
		}
	}
	return nil
}

// startArea gives the host an area under a new epoch, as the balancer would.
func (w *World) startArea(at *pb.Holder) error {
	err := w.editArea(at, func(placed *pb.MapArea) {
		if placed.State == pb.MapArea_OPENING {
			placed.State = pb.MapArea_ACTIVE
		}
		placed.Host = w.host.ID
		placed.Epoch++
	})
	if err != nil {
		return err
	}
	if w.area(at.Area) == nil {
		return fmt.Errorf("restoring area %s: %w", at.Area, errors.Join(w.TakeFailures()...))
	}
	for _, p := range w.players {
		// The journal may not have the end of their loading.
		p.loaded = 0
	}
	return nil
}

// editArea changes an area's place on its map, and lets the services act on that.
func (w *World) editArea(at *pb.Holder, edit func(*pb.MapArea)) error {
	return w.editMap(at.Room, func(m *pb.RoomMap) { edit(geo.AreaByID(m, at.Area)) })
}

func (w *World) editMap(room string, edit func(*pb.RoomMap)) error {
	_, err := mapedit.Edit(w.ctx, w.node.Store.Areas, room, func(m *pb.RoomMap) bool {
		edit(m)
		return true
	})
	w.runTasks()
	return err
}

// collectRetired clears away the retired areas that a migration still named when their host tried to.
func (w *World) collectRetired() (err error) {
	for _, room := range w.host.Maps().Values() {
		for _, placed := range room.Areas {
			if placed.State == pb.MapArea_RETIRED {
				err = errors.Join(err, mapedit.Collect(w.ctx, w.node.Store, room.Room))
			}
		}
	}
	return err
}

// isOpenRoom is false of the shards' map, and of one that lists nothing but retired areas.
func isOpenRoom(room *pb.RoomMap) bool {
	return room.GetShards() == nil && slices.ContainsFunc(room.GetAreas(), func(placed *pb.MapArea) bool { return placed.State != pb.MapArea_RETIRED })
}

// roomMap returns a room's map, or nil if there is no such room.
func (w *World) roomMap(id string) *pb.RoomMap {
	if room := w.host.Maps().Get(id); isOpenRoom(room) {
		return room
	}
	return nil
}

// roomMaps returns the maps in order of id.
func (w *World) roomMaps() []*pb.RoomMap {
	return slices.DeleteFunc(w.host.Maps().Values(), func(room *pb.RoomMap) bool { return !isOpenRoom(room) })
}

// RoomOf returns the room that an entity is in, and its setting; or else "" and the first room's.
func (w *World) RoomOf(id uint64) (string, area.Setting) {
	if a := w.owner(id); a != nil && !a.IsShard() {
		return a.Map.Room, a.Setting
	}
	if room := w.stowedRoomOf(id); room != nil {
		return room.Room, w.settingOf(room.Scene)
	}
	return "", w.Setting
}

// Rooms describes a scene's rooms, or with "" all, in order of id. Those that are closing are included.
func (w *World) Rooms(scene string) (all []*schemas.RoomInfo) {
	normal := map[string]*schemas.RoomInfo{}
	for a := range w.host.Areas {
		if a.IsShard() || scene != "" && scene != a.Map.Scene {
			continue
		}
		if clone := a.Room(); clone != nil {
			all = append(all, clone)
			continue
		}
		info := normal[a.Map.Room]
		if info == nil {
			info = &schemas.RoomInfo{Id: a.Map.Room, Scene: a.Map.Scene, Kind: string(worldfile.Normal), MaxPlayers: uint32(a.Scene.MaxPlayers)}
			normal[info.Id] = info
			all = append(all, info)
		}
		players, _ := a.Population()
		info.Players += uint32(players)
	}
	slices.SortFunc(all, func(x, y *schemas.RoomInfo) int { return cmp.Compare(x.Id, y.Id) })
	return all
}

// CreateRoom opens an empty clone, as the console does, and returns its id.
func (w *World) CreateRoom(name string) (string, error) {
	const emptyLife = time.Minute
	scene := w.build.File.Scenes[name]
	if scene == nil || scene.Kind == worldfile.Normal {
		return "", fmt.Errorf("the world file has no clone scene %q", name)
	}
	if scene.Kept {
		return "", fmt.Errorf("a room of %s is kept, so it is made by entering it or by a hook, with its key", name)
	}
	room, err := w.rooms.OpenClone(w.ctx, scene, nil, false, emptyLife)
	w.settle()
	return room.Room, err
}

// CloseRoom closes a clone, as the console does.
func (w *World) CloseRoom(id string) error {
	room := w.roomMap(id)
	if room == nil {
		return refusal.New(refusal.NotFound, "there is no room %q", id)
	}
	if balance.IsStowed(room) {
		return nil
	}
	var answer pb.HolderAnswer
	call := &pb.HolderCall{Kind: &pb.HolderCall_Close{Close: true}}
	err := bus.Call(w.ctx, w.node.Bus, w.node.Subjects.Area(room.Areas[0].Id), requestTimeout, call, &answer)
	w.settle()
	return cmp.Or(err, migration.RefusalIn(&answer))
}

func (w *World) serveJourney(ctx context.Context, call *pb.JourneyCall) (*emptypb.Empty, error) {
	_, err := w.rooms.Travel(ctx, call)
	return nil, err
}

// ports is the world as scene-room's core sees it.
type ports struct{ w *World }

func (s ports) World() *worldfile.World                        { return s.w.build.File }
func (s ports) Now() time.Time                                 { return s.w.now }
func (s ports) NewEntityID() uint64                            { return s.w.newID() }
func (s ports) Map(_ context.Context, room string) *pb.RoomMap { return s.w.roomMap(room) }

func (s ports) Start(_ context.Context, room, _ string) error {
	return errors.Join(s.w.reopen(room), s.w.startNewAreas(room))
}

func (s ports) OpenClones(scene string, mostPlayers uint32, limit int) []*schemas.RoomInfo {
	return rooms.Fullest(s.w.Rooms(scene), mostPlayers, limit)
}

func (s ports) PlayersIn(room *pb.RoomMap) (players uint32) {
	for _, info := range s.w.Rooms(room.Scene) {
		players += info.Players
	}
	return players
}

func (s ports) NewName(length int) string {
	s.w.lastName++
	return fmt.Sprintf("%0*d", length, s.w.lastName)
}

func (s ports) Character(ctx context.Context, player string) (*pb.Character, error) {
	return s.w.vault.Get(ctx, player)
}

func (s ports) Migrate(ctx context.Context, m *pb.Migration) error {
	return bus.Call(ctx, s.w.node.Bus, s.w.node.Subjects.Migrate(), requestTimeout, m, nil)
}
