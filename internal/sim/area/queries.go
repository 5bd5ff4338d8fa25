package area

import (
	"iter"
	"math"
	"slices"
	"time"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/feed"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
)

// This file has the area's methods that only read.

// Now returns the latest tick.
func (a *Area) Now() uint64 { return a.clock.Tick }

// Ticks counts the ticks run under this epoch.
func (a *Area) Ticks() uint64 { return a.clock.TicksRun }

// Writing reports whether a journal entry is in flight.
func (a *Area) Writing() bool { return a.core.Journal.Writing() }

// UnfinishedJobs counts the jobs that have no outcome yet.
func (a *Area) UnfinishedJobs() int { return a.core.Jobs.Len() }

// Traffic counts the entities that have migrated in and out under this epoch.
func (a *Area) Traffic() (arrived, departed uint64) {
	return a.core.Tickets.Arrived, a.core.Tickets.Departed
}

// Population counts the area's players, and all its entities.
func (a *Area) Population() (players, entities int) {
	return len(a.players.list), len(a.core.Residents())
}

// Evacuated reports that the map still allows for entities outside the area's new box, and there are none.
func (a *Area) Evacuated() bool { return a.evacuation.wasWider && !a.evacuation.reshaped }

// Cells yields, in no order, the cells that the area publishes.
func (a *Area) Cells(yield func(feed.Cell) bool) { a.publisher.feed.Cells(yield) }

// CellsVersion changes whenever Cells would.
func (a *Area) CellsVersion() uint64 { return a.publisher.feed.CellsVersion() }

// Room describes the clone that the area is, or returns nil.
func (a *Area) Room() *schemas.RoomInfo {
	if a.clone.state == nil {
		return nil
	}
	return &schemas.RoomInfo{
		Id: a.Map.Room, Scene: a.Scene.Name, Kind: string(a.Scene.Kind), Owner: a.clone.state.Owner, Players: uint32(len(a.players.list)),
		MaxPlayers: uint32(a.Scene.MaxPlayers), Closing: a.clone.state.Closing, Version: a.Epoch<<40 | a.clone.version, Key: a.Map.Kept.GetKey(),
		// No list may offer a room that is still blank.
		ByInvitation: a.clone.state.ByInvitation || a.clone.state.Blank,
	}
}

// Report answers a search for a set of entities.
func (a *Area) Report(wanted map[uint64]bool) *pb.AreaReport {
	report := a.core.Exits.Report(wanted)
	report.Retired = a.retirement.saved
	return report
}

// Digest hashes the area's entities, tickets, room and waiting letters.
// each gets every entity's own digest, in an order that a replay repeats.
func (a *Area) Digest(each func(e *entity.Entity, digest uint64)) uint64 { return a.core.Digest(each) }

// Median returns the middle of the area's load on each axis: of its players if it is more full of
// those than busy, and otherwise of all that act.
func (a *Area) Median(ofPlayers bool) motion.Vec {
	weighed := a.players.list
	if !ofPlayers {
		weighed = slices.Concat(a.players.list, a.actors.list)
	}
	if len(weighed) == 0 {
		weighed = slices.Collect(a.residents)
	}
	var xs, zs []float64
	for _, r := range weighed {
		if r.Parcel == nil && !r.Placeless {
			xs = append(xs, r.Motion.Position.X)
			zs = append(zs, r.Motion.Position.Z)
		}
	}
	if len(xs) == 0 {
		return a.box.Min.Add(a.box.Max).Scale(0.5)
	}
	return motion.Vec{X: middle(xs), Z: middle(zs)}
}

// middle lies between two values and not on one, since the margin keeps an entity on a cut from leaving.
func middle(values []float64) float64 {
	slices.Sort(values)
	upper := len(values) / 2
	return (values[max(upper-1, 0)] + values[upper]) / 2
}

// Resident returns an entity that the area owns, for reading, or nil.
func (a *Area) Resident(id uint64) *entity.Entity {
	if r := a.core.Find(id); r != nil {
		return r.Entity
	}
	return nil
}

// Residents yields the area's entities for reading, in an order that a replay repeats.
func (a *Area) Residents(yield func(*entity.Entity) bool) {
	for _, r := range a.core.Residents() {
		if !yield(r.Entity) {
			return
		}
	}
}

// Entities describes up to limit entities with ids above after, in order of id.
func (a *Area) Entities(after uint64, limit int) []*schemas.EntityInfo {
	ids := lowest(a.core.IDs(), after, limit)
	list := make([]*schemas.EntityInfo, len(ids))
	for i, id := range ids {
		list[i] = a.core.Find(id).Summary()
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
			kept = kept[:limit]
			ceiling = kept[limit-1]
		}
	}
	slices.Sort(kept)
	return kept[:min(len(kept), limit)]
}

// Clients describes up to limit players with entity ids above after, in order of id.
func (a *Area) Clients(after uint64, limit int, now time.Time) (list []*schemas.ClientInfo) {
	for _, p := range a.players.list {
		if p.ID <= after {
			continue
		} else if len(list) == limit {
			break
		}
		silence := time.Duration(a.clock.Tick-p.link.heard) * time.Second / time.Duration(a.Scene.TickRate)
		list = append(list, &schemas.ClientInfo{
			Id: p.Owner, Name: p.Player.Name, Entity: p.ID, Gateway: p.Player.Connection.GetGateway(),
			LastHeartbeatUnixMs: now.Add(-silence).UnixMilli(), SilentSeconds: silence.Seconds(),
			LastInput: p.Player.LastInput, Dropped: p.Player.Dropped,
		})
	}
	return list
}
