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
)

func (c *Core) newMap(room string, scene *worldfile.Scene) *pb.RoomMap {
	m := &pb.RoomMap{Room: room, Scene: scene.Name, OpenedUnixMs: (c.Now().Unix() - 1) * 1000}
	for _, name := range scene.AreaNames() {
		declared := scene.Areas[name]
		m.Areas = append(m.Areas, &pb.MapArea{
			Id: c.NewName(12), Name: name, Declared: name, MaxPlayers: areaLimit(scene, name),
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
func (c *Core) seed(ctx context.Context, m *pb.RoomMap, scene *worldfile.Scene, state *pb.RoomState) error {
	for _, a := range m.Areas {
		var seeded []*entity.Entity
		if scene.Areas[a.Name].Contains(scene.SpawnPoints[0]) {
			id := c.NewEntityID()
			if id == 0 {
				return refusal.New(refusal.Unavailable, "no entity id is to be had just now")
			}
			// Each clone draws its own random numbers.
			seeded = append(seeded, entity.NewScene(id, m.Room))
		}
		if err := journal.Create(ctx, c.Journal, a.Id, saved.RoomGenesis(seeded, state)); err != nil {
			return err
		}
	}
	return nil
}

// OpenNormal opens a normal scene's room, named after it. Of several callers, one wins.
func (c *Core) OpenNormal(ctx context.Context, scene *worldfile.Scene) error {
	m := c.newMap(scene.Name, scene)
	if err := c.seed(ctx, m, scene, nil); err != nil {
		return err
	}
	opened := &pb.RoomMap{}
	entry, err := store.Update(ctx, c.Areas, m.Room, func(current store.Entry) ([]byte, error) {
		if current.Value != nil {
			return nil, nil
		}
		return proto.Marshal(m)
	})
	if err := errors.Join(err, proto.Unmarshal(entry.Value, opened)); err != nil {
		return err
	}
	if geo.AreaByID(opened, m.Areas[0].Id) != nil {
		return nil
	}
	// Another caller has won, and no map will ever name these journals.
	for _, a := range m.Areas {
		err = errors.Join(err, c.Journal.Purge(ctx, a.Id, 0))
	}
	return err
}

// OpenClone opens a room for a party, whose first player owns it if the scene has owners. A shared
// room that is opened for nobody never has one. Unless somebody enters within unused, it closes again.
func (c *Core) OpenClone(ctx context.Context, scene *worldfile.Scene, party []string, byInvitation bool, unused time.Duration) (*pb.RoomMap, error) {
	m := c.newMap(scene.Name+"-"+c.NewName(12), scene)
	m.Areas[0].State = pb.MapArea_OPENING
	state := &pb.RoomState{ByInvitation: byInvitation, Invited: party, CloseUnixMs: c.Now().Add(unused).UnixMilli()}
	state.Ownerless = scene.Kind == worldfile.MultiClone && (len(party) == 0 || !scene.HasOwners())
	if len(party) > 0 && !state.Ownerless {
		state.Owner = party[0]
	}
	value, err := proto.Marshal(m)
	if err == nil {
		_, err = c.Areas.Swap(ctx, m.Room, value, 0)
	}
	if err == nil {
		err = c.seed(ctx, m, scene, state)
	}
	if err == nil {
		err = c.Start(ctx, m.Room, m.Areas[0].Id)
	}
	m.Areas[0].State = pb.MapArea_ACTIVE
	return m, err
}
