// Package rooms opens rooms and takes players to them. It keeps no state that matters: a clone's
// own area decides who enters, so any copy of scene-room may die at any step.
package rooms

import (
	"context"
	"errors"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/model/saved"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/storage/journal"
	"github.com/areamesh/areamesh/internal/storage/store"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
)

// Ports is the rest of the world.
type Ports interface {
	World() *worldfile.World
	Now() time.Time
	// NewName returns random letters and digits, and NewEntityID an unused id or 0.
	NewName(length int) string
	NewEntityID() uint64
	// Map returns a room's map, or nil if there is no such room.
	Map(ctx context.Context, room string) *pb.RoomMap
	// Rooms describes a scene's rooms as last heard. It may be behind.
	Rooms(scene string) []*schemas.RoomInfo
	// Start has a host run a new room's area, and waits until it does.
	Start(ctx context.Context, room, area string) error
	Character(ctx context.Context, player string) (*pb.Character, error)
	Migrate(ctx context.Context, m *pb.Migration) error
}

// Service opens and enters rooms.
type Service struct {
	Ports
	Areas   store.Bucket
	Journal store.Log
	// MayOpen, if set, can refuse a player another new room.
	MayOpen func(call *pb.JourneyCall, scene *worldfile.Scene) error
}

func (s *Service) newMap(room string, scene *worldfile.Scene) *pb.RoomMap {
	m := &pb.RoomMap{Room: room, Scene: scene.Name, OpenedUnixMs: (s.Now().Unix() - 1) * 1000}
	for _, name := range scene.AreaNames() {
		declared := scene.Areas[name]
		m.Areas = append(m.Areas, &pb.MapArea{
			Id: s.NewName(12), Name: name, Declared: name, MaxPlayers: areaLimit(scene, name),
			Box: geo.BoxMessage(motion.Box{Min: geo.Point(declared.Min), Max: geo.Point(declared.Max)}),
		})
	}
	return m
}

// areaLimit returns how many players a declared area holds. A clone's one area holds all of its players.
func areaLimit(scene *worldfile.Scene, name string) uint32 {
	if scene.Kind != worldfile.Normal {
		return uint32(scene.MaxPlayers)
	}
	return uint32(scene.Areas[name].MaxPlayers)
}

// seed writes the areas' first journal entries. The scene entity goes where the first spawn point is.
func (s *Service) seed(ctx context.Context, m *pb.RoomMap, scene *worldfile.Scene, state *pb.RoomState) error {
	for _, a := range m.Areas {
		var seeded []*entity.Entity
		if scene.Areas[a.Name].Contains(scene.SpawnPoints[0]) {
			id := s.NewEntityID()
			if id == 0 {
				return refusal.New(refusal.Unavailable, "no entity id is to be had just now")
			}
			// Each clone draws its own random numbers.
			seeded = append(seeded, entity.NewScene(id, m.Room))
		}
		if err := journal.Create(ctx, s.Journal, a.Id, saved.RoomGenesis(seeded, state)); err != nil {
			return err
		}
	}
	return nil
}

// OpenNormal opens a normal scene's room, named after it. Of several callers, one wins.
func (s *Service) OpenNormal(ctx context.Context, scene *worldfile.Scene) error {
	m := s.newMap(scene.Name, scene)
	if err := s.seed(ctx, m, scene, nil); err != nil {
		return err
	}
	opened := &pb.RoomMap{}
	entry, err := store.Update(ctx, s.Areas, m.Room, func(current store.Entry) ([]byte, error) {
		if current.Value != nil {
			return nil, nil
		}
		return proto.Marshal(m)
	})
	if err = errors.Join(err, proto.Unmarshal(entry.Value, opened)); err != nil || geo.AreaByID(opened, m.Areas[0].Id) != nil {
		return err
	}
	// No map will ever name these journals.
	for _, a := range m.Areas {
		err = errors.Join(err, s.Journal.Purge(ctx, a.Id, 0))
	}
	return err
}

// OpenClone opens a room for a party, whose first player owns it if the scene has owners. A shared
// room that is opened for nobody never has one. Unless somebody enters within unused, it closes again.
func (s *Service) OpenClone(ctx context.Context, scene *worldfile.Scene, party []string, byInvitation bool, unused time.Duration) (*pb.RoomMap, error) {
	m := s.newMap(scene.Name+"-"+s.NewName(12), scene)
	m.Areas[0].State = pb.MapArea_OPENING
	state := &pb.RoomState{ByInvitation: byInvitation, Invited: party, CloseUnixMs: s.Now().Add(unused).UnixMilli()}
	state.Ownerless = scene.Kind == worldfile.MultiClone && (len(party) == 0 || !scene.HasOwners())
	if len(party) > 0 && !state.Ownerless {
		state.Owner = party[0]
	}
	value, err := proto.Marshal(m)
	if err == nil {
		_, err = s.Areas.Swap(ctx, m.Room, value, 0)
	}
	if err == nil {
		err = s.seed(ctx, m, scene, state)
	}
	if err == nil {
		err = s.Start(ctx, m.Room, m.Areas[0].Id)
	}
	m.Areas[0].State = pb.MapArea_ACTIVE
	return m, err
}
