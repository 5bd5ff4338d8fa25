package lockstep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/control/migration"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/sim/area"
	"github.com/areamesh/areamesh/internal/storage/journal"
	"github.com/areamesh/areamesh/schemas"
)

const hostName = "lockstep"

// tickOf returns a room's tick at the world's time. Rooms open on whole seconds.
func (w *World) tickOf(room *pb.RoomMap) uint64 {
	rate := uint64(w.settings[room.Scene].Scene.TickRate)
	return w.tick*rate/uint64(w.Scene.TickRate) - uint64(room.OpenedUnixMs-openedUnixMs)/1000*rate
}

func (w *World) openNormalRooms() error {
	ctx := context.Background()
	for _, name := range w.file.SceneNames() {
		if scene := w.file.Scenes[name]; scene.Kind == worldfile.Normal && w.maps[name] == nil {
			if err := w.rooms.OpenNormal(ctx, scene); err != nil {
				return err
			}
			if err := (ports{w}).Start(ctx, name, ""); err != nil {
				return err
			}
		}
	}
	w.settle()
	return nil
}

func (w *World) clearAway(h *host) {
	// A copy, since the list is being walked.
	w.hosts = slices.DeleteFunc(slices.Clone(w.hosts), func(other *host) bool { return other == h })
	w.retired[h.ID] = true
	h.room.Areas = slices.DeleteFunc(slices.Clone(h.room.Areas), func(a *pb.MapArea) bool { return a == h.place })
	if len(h.room.Areas) == 0 {
		delete(w.maps, h.room.Room)
	}
}

// RoomOf returns the room that an entity is in, and its setting; or else "" and the first room's.
func (w *World) RoomOf(id uint64) (string, area.Setting) {
	if h := w.owner(id); h != nil {
		return h.room.Room, h.Setting
	}
	return "", w.Setting
}

// Rooms describes a scene's rooms, or with "" all, in order of id. Those that are closing are included.
func (w *World) Rooms(scene string) (all []*schemas.RoomInfo) {
	for _, id := range slices.Sorted(maps.Keys(w.maps)) {
		room := w.maps[id]
		if cmp.Or(scene, room.Scene) != room.Scene {
			continue
		}
		info := w.host(room.Areas[0].Id).Room()
		if info == nil {
			info = &schemas.RoomInfo{Id: id, Scene: room.Scene, Kind: string(worldfile.Normal), MaxPlayers: uint32(w.settings[room.Scene].Scene.MaxPlayers)}
			for _, place := range room.Areas {
				players, _ := w.host(place.Id).Population()
				info.Players += uint32(players)
			}
		}
		all = append(all, info)
	}
	return all
}

// CreateRoom opens an empty clone, as the console does, and returns its id.
func (w *World) CreateRoom(name string) (string, error) {
	const emptyLife = time.Minute
	scene := w.file.Scenes[name]
	if scene == nil || scene.Kind == worldfile.Normal {
		return "", fmt.Errorf("the world file has no clone scene %q", name)
	}
	defer w.settle()
	room, err := w.rooms.OpenClone(context.Background(), scene, nil, false, emptyLife)
	return room.Room, err
}

// CloseRoom closes a clone, as the console does.
func (w *World) CloseRoom(id string) error {
	room := w.maps[id]
	if room == nil {
		return refusal.New(refusal.NotFound, "there is no room %q", id)
	}
	defer w.settle()
	answer, err := holders{w}.Call(context.Background(), &pb.HolderCall{Holder: &pb.Holder{Area: room.Areas[0].Id}, Kind: &pb.HolderCall_Close{Close: true}})
	return cmp.Or(err, migration.RefusalIn(answer))
}

// ports is the world as scene-room sees it.
type ports struct{ w *World }

func (s ports) World() *worldfile.World                        { return s.w.file }
func (s ports) Now() time.Time                                 { return s.w.now() }
func (s ports) NewEntityID() uint64                            { return s.w.newID() }
func (s ports) Map(_ context.Context, room string) *pb.RoomMap { return s.w.maps[room] }
func (s ports) Rooms(scene string) []*schemas.RoomInfo         { return s.w.Rooms(scene) }

func (s ports) NewName(length int) string {
	s.w.lastName++
	return fmt.Sprintf("%0*d", length, s.w.lastName)
}

func (s ports) Character(ctx context.Context, player string) (*pb.Character, error) {
	return s.w.vault.Get(ctx, player)
}

func (s ports) Migrate(ctx context.Context, m *pb.Migration) error {
	_, err := s.w.router.Move(ctx, proto.CloneOf(m))
	return err
}

// Start runs all of a room's areas, from the map and journals that the service has stored.
func (s ports) Start(ctx context.Context, id, _ string) error {
	w, room := s.w, &pb.RoomMap{}
	entry, err := w.rooms.Areas.Get(ctx, id)
	if err = errors.Join(err, proto.Unmarshal(entry.Value, room)); err != nil {
		return err
	}
	for _, place := range room.Areas {
		history, err := journal.Read(ctx, w.rooms.Journal, place.Id)
		if err != nil {
			return err
		}
		place.State = pb.MapArea_ACTIVE
		place.Host = hostName
		h := &host{room: room, place: place, journal: [][]byte{history.Entries[0].Payload}}
		if err := errors.Join(w.restore(h), w.rooms.Journal.Purge(ctx, place.Id, 0)); err != nil {
			return err
		}
		w.hosts = append(w.hosts, h)
	}
	w.maps[id] = room
	return nil
}
