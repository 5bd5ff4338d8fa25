package rooms

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/control/mapedit"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/saved"
	"github.com/areamesh/areamesh/internal/storage/journal"
	"github.com/areamesh/areamesh/internal/storage/store"
	"github.com/areamesh/areamesh/pkg/motion"
)

const (
	// DefaultShards is how many shards a world gets, unless it is told otherwise. It may get up to MaxShards.
	DefaultShards = 8
	MaxShards     = 256
	// seedLength is in letters and digits.
	seedLength = 26
)

// openShards makes sure that the world has its shards.
func (s *Service) openShards(ctx context.Context) error {
	wanted := cmp.Or(s.config.Shards, DefaultShards)
	has, err := s.core.OpenShards(ctx, wanted, s.config.KeyedIdle)
	if err != nil {
		return fmt.Errorf("opening the shards: %w", err)
	}
	if has != wanted && wanted != DefaultShards {
		s.node.Log.Warn("a world keeps the number of shards that it was made with", "has", has, "asked_for", wanted)
	}
	return nil
}

// OpenShards opens the room whose areas are the world's shards, unless it is open, and returns how many it has.
// idle is how long their entities stay awake from now on; 0 stands for the default.
//
// The first map to be stored fixes the count and the seed. Each caller then does whatever is left, and since
// the shards' ids are fixed, all do the same. So none waits for another, and nothing is ever to be cleared away.
func (c *Core) OpenShards(ctx context.Context, count int, idle time.Duration) (int, error) {
	entry, err := store.Update(ctx, c.Areas, entity.ShardRoom, func(current store.Entry) ([]byte, error) {
		if current.Value != nil {
			return nil, nil
		}
		return proto.Marshal(c.newShardMap(count))
	})
	if err != nil {
		return 0, err
	}
	m, err := catalog.Decode[pb.RoomMap](entry)
	if err != nil {
		return 0, err
	}
	opening := slices.DeleteFunc(m.Areas, func(a *pb.MapArea) bool { return a.State != pb.MapArea_OPENING })
	err = mapedit.ForEachJournal(ctx, opening, func(a *pb.MapArea) error {
		if err := journal.Create(ctx, c.Journal, a.Id, saved.Genesis(nil)); !errors.Is(err, journal.ErrExists) {
			return err
		}
		return nil
	})
	if err != nil {
		return 0, err
	}
	_, err = mapedit.Try(ctx, c.Areas, entity.ShardRoom, func(m *pb.RoomMap) error {
		m.Shards.IdleMs = uint32(idle.Milliseconds())
		for _, a := range m.Areas {
			a.State = pb.MapArea_ACTIVE
		}
		return nil
	})
	return int(m.Shards.Count), err
}

func (c *Core) newShardMap(count int) *pb.RoomMap {
	m := &pb.RoomMap{
		Room: entity.ShardRoom, Scene: entity.ShardRoom, OpenedUnixMs: (c.Now().Unix() - 1) * 1000,
		Shards: &pb.Shards{Count: uint32(count), Seed: []byte(c.NewName(seedLength))},
	}
	for number := range count {
		// Every area has a box. These lie too far apart to be neighbours.
		corner := motion.Vec{X: float64(number) * 2048}
		box := motion.Box{Min: corner, Max: corner.Add(motion.Vec{X: 1, Y: 1, Z: 1})}
		id := entity.ShardID(number)
		m.Areas = append(m.Areas, &pb.MapArea{Id: id, Name: id, Declared: id, Box: geo.BoxMessage(box), State: pb.MapArea_OPENING})
	}
	return m
}
