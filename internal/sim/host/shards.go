package host

import (
	"context"
	"errors"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/sim/area"
	"github.com/areamesh/areamesh/internal/sim/shard"
	"github.com/areamesh/areamesh/internal/storage/shelf"
	"github.com/areamesh/areamesh/internal/storage/store"
)

// shelfTimeout is how long a shard waits for the shelf before it starts afresh.
const shelfTimeout = 5 * time.Second

// adoptShards tells every area how the world's keyed entities are spread.
func (h *Host) adoptShards(shards *pb.Shards) {
	if shards == nil || proto.Equal(shards, h.shards) {
		return
	}
	h.shards = shards
	for _, a := range h.running {
		h.giveShards(a)
	}
}

// giveShards leaves an area asleep, since one that has something to send is awake.
func (h *Host) giveShards(a *hostedArea) {
	if a.shards != h.shards {
		a.shards = h.shards
		a.step(area.SetShards(h.shards))
	}
}

// countShards counts those that the ledger has.
func (h *Host) countShards() (count int) {
	for _, a := range h.rooms[entity.ShardRoom] {
		if a.stage != stageStopped {
			count++
		}
	}
	return count
}

// useShelf wakes a shard's entities, and stores those that are to rest.
func (h *Host) useShelf(a *hostedArea, effects shard.Effects) {
	for _, address := range effects.Touches {
		h.askShelf(a, address, area.Touched, func(ctx context.Context) (*pb.Shelved, error) {
			return shelf.Touch(ctx, h.Store.Shelf, address)
		})
	}
	for _, put := range effects.Puts {
		h.askShelf(a, put.Address, area.Shelved, func(ctx context.Context) (*pb.Shelved, error) {
			sequence, err := shelf.Put(ctx, h.Store.Shelf, put)
			return &pb.Shelved{Address: put.Address, Sequence: sequence}, err
		})
	}
}

func (h *Host) askShelf(a *hostedArea, address *pb.Address, outcome func(*pb.Shelved, error) area.Event, ask func(context.Context) (*pb.Shelved, error)) {
	h.background(a, func(ctx context.Context) {
		bounded, cancel := task.WithTimeout(ctx, shelfTimeout)
		defer cancel()
		result, err := ask(bounded)
		if err != nil {
			result = &pb.Shelved{Address: address}
			// A conflict is routine: a blank has expired.
			if ctx.Err() == nil && (bounded.Err() != nil || !errors.Is(err, store.ErrConflict)) {
				h.Count("shelf_failures", 1)
				h.Log.Warn("a keyed entity cannot be read or stored just now", "type", address.Type, "key", address.Key, "error", err)
			}
		}
		h.resume(a, func() { a.step(outcome(result, err)) })
	})
}

// countEffects adds what an area has done to the host's counters.
func (h *Host) countEffects(effects *area.Effects) {
	count := func(name string, n int) {
		if n > 0 {
			h.Count(name, n)
		}
	}
	count("wakes", effects.Shelf.Woken)
	count("rests", effects.Shelf.Rested)
	count("calls_answered", effects.CallsAnswered)
	count("calls_refused", effects.CallsRefused)
	count("path_searches", effects.Searches.Made)
	count("path_work", effects.Searches.Work)
	count("path_waits", effects.Searches.PutOff)
}
