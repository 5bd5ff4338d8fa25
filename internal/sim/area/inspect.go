package area

import (
	"iter"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/schemas"
)

// Resident returns an entity that the area owns, for reading, or nil.
func (a *Area) Resident(id uint64) *entity.Entity {
	if r := a.residents[id]; r != nil {
		return r.Entity
	}
	return nil
}

// Residents yields the area's entities for reading, in no order.
func (a *Area) Residents(yield func(*entity.Entity) bool) {
	for _, r := range a.residents {
		if !yield(r.Entity) {
			return
		}
	}
}

// do runs a hook on a resident between two ticks. A failure is in the effects, like any hook's.
func (a *Area) do(id uint64, hook entity.Hook) error {
	r := a.residents[id]
	switch {
	case r == nil || r.Hidden():
		return errNoEntity(id)
	case r.frozen:
		return refusal.New(refusal.Busy, "entity %d is migrating", id)
	}
	_ = a.runHook(r, "do", "", hook)
	a.requestCrossings()
	return nil
}

// doAtDesk is Do for a hook of no entity, whose randomness comes from the seed.
func (a *Area) doAtDesk(seed uint64, hook entity.Hook) {
	a.desk.Seed = seed
	a.desk.draws = 0
	_ = a.runHook(a.desk, "do", "", hook)
	a.desk.Seed = a.desk.ID
	a.requestCrossings()
}

// Ticks counts the ticks run under this epoch.
func (a *Area) Ticks() uint64 { return a.ticksRun }

// Entities describes up to limit entities with ids above after, in order of id.
func (a *Area) Entities(after uint64, limit int) []*schemas.EntityInfo {
	ids := lowest(maps.Keys(a.residents), after, limit)
	list := make([]*schemas.EntityInfo, len(ids))
	for i, id := range ids {
		list[i] = a.residents[id].Summary()
	}
	return list
}

// lowest returns the first ids above after, in order, in one pass and without sorting them all.
func lowest(ids iter.Seq[uint64], after uint64, limit int) []uint64 {
	kept, ceiling := make([]uint64, 0, 2*limit), uint64(math.MaxUint64)
	for id := range ids {
		if id <= after || id > ceiling {
			continue
		}
		kept = append(kept, id)
		if len(kept) == 2*limit {
			slices.Sort(kept)
			kept, ceiling = kept[:limit], kept[limit-1]
		}
	}
	slices.Sort(kept)
	return kept[:min(len(kept), limit)]
}

// Clients describes up to limit players with entity ids above after, in order of id.
func (a *Area) Clients(after uint64, limit int, now time.Time) (list []*schemas.ClientInfo) {
	for _, p := range a.players {
		if p.ID <= after {
			continue
		} else if len(list) == limit {
			break
		}
		silence := time.Duration(a.tick-p.link.heard) * time.Second / time.Duration(a.Scene.TickRate)
		list = append(list, &schemas.ClientInfo{
			Id: p.Owner, Name: p.Player.Name, Entity: p.ID, Gateway: p.Player.Connection.GetGateway(),
			LastHeartbeatUnixMs: now.Add(-silence).UnixMilli(), SilentSeconds: silence.Seconds(),
			LastInput: p.Player.LastInput, Dropped: p.Player.Dropped,
		})
	}
	return list
}
