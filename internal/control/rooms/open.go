package rooms

import (
	"context"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/control/mapedit"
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
	return mapedit.ForEachJournal(ctx, m.Areas, func(a *pb.MapArea) error {
		var seeded []*entity.Entity
		if scene.Areas[a.Name].Contains(scene.SpawnPoints[0]) && !state.GetBlank() {
			id := c.NewEntityID()
			if id == 0 {
				return refusal.New(refusal.Unavailable, "no entity id is to be had just now")
			}
			// Each clone draws its own random numbers.
			seeded = append(seeded, entity.NewScene(id, m.Room))
		}
		return journal.Create(ctx, c.Journal, a.Id, saved.RoomGenesis(seeded, state))
	})
}

// OpenNormal opens a normal scene's room, named after it. Each caller puts areas of its own on the map as opening,
// and then writes their journals. The first to finish wins, so none waits for another that may have died,
// unless the room has thousands of areas.
func (c *Core) OpenNormal(ctx context.Context, scene *worldfile.Scene) error {
	own := c.newMap(scene.Name, scene)
	for _, a := range own.Areas {
		a.State = pb.MapArea_OPENING
	}
	lost := false
	_, err := store.Update(ctx, c.Areas, own.Room, func(current store.Entry) ([]byte, error) {
		if current.Value == nil {
			lost = false
			return proto.Marshal(own)
		}
		m, err := catalog.Decode[pb.RoomMap](current)
		if err != nil {
			return nil, err
		}
		lost = hasOpened(m)
		if lost || geo.AreaByID(m, own.Areas[0].Id) != nil {
			return nil, nil
		}
		m.Areas = slices.Concat(own.Areas, m.Areas)
		if mapedit.CheckGrowth(own, m) != nil {
			return nil, refusal.New(refusal.Busy, "another scene-room has begun to open it, and its map cannot hold the areas of both")
		}
		return proto.Marshal(m)
	})
	if err != nil || lost {
		return err
	}
	if err := c.seed(ctx, own, scene, nil); err != nil {
		return err
	}
	_, err = mapedit.Try(ctx, c.Areas, own.Room, func(m *pb.RoomMap) error { return finishOpening(m, own) })
	if refusal.Code(err) == refusal.NotFound {
		return errClearedAway
	}
	return err
}

var errClearedAway = refusal.New(refusal.Unavailable, "the room took so long to open that it was cleared away")

// hasOpened is false of a normal room until a call of OpenNormal has finished.
func hasOpened(m *pb.RoomMap) bool {
	return m.Closing || slices.ContainsFunc(m.Areas, func(a *pb.MapArea) bool {
		return a.State != pb.MapArea_OPENING && a.State != pb.MapArea_RETIRED
	})
}

// finishOpening starts one caller's areas and retires those of the others, unless the room has opened.
func finishOpening(m, own *pb.RoomMap) error {
	if hasOpened(m) {
		return nil
	}
	stored, isOwn := geo.AreasByID(m), geo.AreasByID(own)
	if slices.ContainsFunc(own.Areas, func(a *pb.MapArea) bool { return stored[a.Id].GetState() != pb.MapArea_OPENING }) {
		return errClearedAway
	}
	for _, a := range m.Areas {
		a.State = pb.MapArea_RETIRED
		if isOwn[a.Id] != nil {
			a.State = pb.MapArea_ACTIVE
		}
	}
	return nil
}

// OpenClone opens a room for a party, whose first player owns it if the scene has owners. A shared
// room that is opened for nobody never has one. Unless somebody enters within unused, it closes again.
func (c *Core) OpenClone(ctx context.Context, scene *worldfile.Scene, party []string, byInvitation bool, unused time.Duration) (*pb.RoomMap, error) {
	owner := ""
	if len(party) > 0 {
		owner = party[0]
	}
	want := c.newPlan(scene.Name+"-"+c.NewName(12), scene, owner, byInvitation, unused)
	want.state.Invited = party
	m := c.newMap(want.id, scene)
	m.Areas[0].State = pb.MapArea_OPENING
	value, err := proto.Marshal(m)
	if err == nil {
		_, err = c.Areas.Swap(ctx, m.Room, value, 0)
	}
	if err != nil {
		return m, err
	}
	return m, c.launch(ctx, m, scene, want.state)
}

// launch writes the journal of a clone whose map is stored, and has a host run it.
func (c *Core) launch(ctx context.Context, m *pb.RoomMap, scene *worldfile.Scene, state *pb.RoomState) error {
	if err := c.seed(ctx, m, scene, state); err != nil {
		return err
	}
	m.Areas[0].State = pb.MapArea_ACTIVE
	return c.Start(ctx, m.Room, m.Areas[0].Id)
}
