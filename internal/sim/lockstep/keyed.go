package lockstep

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/areamesh/areamesh/internal/control/migration"
	"github.com/areamesh/areamesh/internal/control/rooms"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/storage/shelf"
	"github.com/areamesh/areamesh/internal/storage/store"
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

// awake yields the keyed entities that shards have, empty ones included.
func (w *World) awake(yield func(*entity.Entity) bool) {
	for a := range w.host.Areas {
		if !a.IsShard() {
			continue
		}
		for e := range a.Residents {
			if e.Keyed != nil && !yield(e) {
				return
			}
		}
	}
}

// awakeAt returns nil unless a shard has an entity at an address.
func (w *World) awakeAt(address *pb.Address) *entity.Entity {
	for e := range w.awake {
		if e.Type == address.Type && e.Keyed.Key == address.Key {
			return e
		}
	}
	return nil
}

func (w *World) exists(e *entity.Entity) bool {
	return e != nil && !e.IsEmptyAs(w.Rules.TypeOf(e))
}

// IsAwake reports whether a keyed entity exists, and is not at rest.
func (w *World) IsAwake(address *pb.Address) bool { return w.exists(w.awakeAt(address)) }

// Keyed returns a snapshot of a keyed entity without waking it, or nil if it does not exist.
func (w *World) Keyed(address *pb.Address) (*entity.Entity, error) {
	if e := w.awakeAt(address); e != nil {
		if !w.exists(e) {
			return nil, nil
		}
		return snapshot(e), nil
	}
	stored, err := w.node.Store.Shelf.Get(w.ctx, shelf.Name(address))
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return nil, err
	}
	return decodeResting(stored.Data)
}

// KeyedOfType returns snapshots of a type's keyed entities, awake or resting, in order of key.
func (w *World) KeyedOfType(name string) ([]*entity.Entity, error) {
	resting, err := w.resting()
	byKey := map[string]*entity.Entity{}
	for _, e := range slices.AppendSeq(resting, w.awake) {
		if e.Type == name {
			byKey[e.Keyed.Key] = snapshot(e)
		}
	}
	maps.DeleteFunc(byKey, func(_ string, e *entity.Entity) bool { return !w.exists(e) })
	return slices.SortedFunc(maps.Values(byKey), func(a, b *entity.Entity) int { return cmp.Compare(a.Keyed.Key, b.Keyed.Key) }), err
}

// Invoke runs the hook of a call on a keyed entity, as a service does, and returns its answer.
func (w *World) Invoke(address *pb.Address, name string, data []byte) ([]byte, error) {
	shard := entity.ShardOf(w.host.Maps().Get(entity.ShardRoom).Shards, address)
	call := &pb.HolderCall{Holder: shard, Kind: &pb.HolderCall_Invoke{Invoke: &pb.Invoke{Address: address, Name: name, Data: data}}}
	var answer pb.HolderAnswer
	err := bus.Call(w.ctx, w.node.Bus, w.node.Subjects.Area(shard.Area), requestTimeout, call, &answer)
	w.settle()
	return answer.Data, cmp.Or(err, migration.RefusalIn(&answer))
}

// DoKeyed is Do for a keyed entity, which it wakes.
func (w *World) DoKeyed(address *pb.Address, hook entity.Hook) error {
	// No call has an empty name, so this only wakes the entity.
	if _, err := w.Invoke(address, "", nil); refusal.Code(err) != refusal.NoHandler {
		return err
	}
	return w.Do(w.awakeAt(address).ID, hook)
}

// SetIdle changes how long a keyed entity stays awake after its last use. 0 stands for the default.
func (w *World) SetIdle(idle time.Duration) error {
	return w.editMap(entity.ShardRoom, func(m *pb.RoomMap) { m.Shards.IdleMs = uint32(idle.Milliseconds()) })
}

// AllRest reports whether every keyed entity rests, but for those that a timer is about to need.
func (w *World) AllRest() bool {
	soon := w.now.Add(3 * time.Second).UnixMilli()
	for e := range w.awake {
		isNeeded := slices.ContainsFunc(e.Timers, func(t *pb.Timer) bool { return t.DueUnixMs < soon })
		if !entity.IsShardsOwn(e.Type) && !isNeeded {
			return false
		}
	}
	return true
}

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
