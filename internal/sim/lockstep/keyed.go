package lockstep

import (
	"github.com/areamesh/areamesh/internal/control/rooms"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/storage/shelf"
)

// shardCount lets calls between keyed entities cross shards. Each shard costs a tick in every step.
const shardCount = 2

func (w *World) openShards() error {
	core := rooms.Core{Ports: fixedNames{ports{w}}, Areas: w.rooms.Areas, Journal: w.rooms.Journal}
	if _, err := core.OpenShards(w.ctx, shardCount, 0); err != nil {
		return err
	}
	return w.startNewAreas(entity.ShardRoom)
}

// fixedNames gives the shards their seed without using up a name, so that rooms are numbered from 1.
type fixedNames struct{ ports }

func (fixedNames) NewName(int) string { return "lockstep" }

// resting returns what the shelf holds.
func (w *World) resting() (all []*entity.Entity, err error) {
	for after := uint64(0); ; {
		page, err := w.node.Store.Shelf.Page(w.ctx, "", after)
		if err != nil || len(page) == 0 {
			return all, err
		}
		for _, place := range page {
			after = place.Sequence
			e, err := decodeResting(place.Data)
			if err != nil {
				return nil, err
			}
			if e != nil {
				all = append(all, e)
			}
		}
	}
}

// decodeResting returns nil for a blank.
func decodeResting(stored []byte) (*entity.Entity, error) {
	encoded, err := shelf.Unwrap(stored)
	if err != nil || encoded == nil {
		return nil, err
	}
	return entity.Decode(encoded)
}
