package holder

import (
	"iter"
	"maps"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/schemas"
)

// Resident is an entity that the holder owns. What every tick may touch comes first, to share cache lines.
type Resident struct {
	*entity.Entity
	Kind *entity.Type
	// Extra belongs to the extension that made the resident.
	Extra any
	// Frozen is set while the entity is in escrow. Nothing may change it then.
	Frozen bool
	// Gone is set once it has been removed, or has migrated.
	Gone bool
	// MovePending is set from Departures.Send until the router's answer.
	MovePending bool
	// spawnHeld is set while a quarantine keeps its spawn hook from running.
	spawnHeld bool
	woken     bool
	// inOutboxLine is set while it waits for a batch to take its unpublished items.
	inOutboxLine bool
	// shedsItems is set while it is frozen for the vault, but has not been handed over, so its items can still be taken off it.
	shedsItems bool
	unsaved    entity.Change
	// encoded caches Snapshot, so that a checkpoint of idle entities is a copy.
	encoded *entity.Snapshot
	// journaled is what the journal has of it, the entry in flight included. It is nil until its first entry.
	journaled *entity.Snapshot
	// Requests holds a player's requests that have not been answered, oldest first.
	Requests []*schemas.NumberedRequest
	// lastRefused, while it is among them, is the last that was refused ahead of its turn.
	lastRefused *schemas.NumberedRequest
	// MoveTarget is where the entity must go. Setting it to nil calls off a move that is yet to be asked for.
	MoveTarget *pb.Holder

	// AddedAt is the tick on which the holder got it.
	AddedAt uint64
	// index is its place in Holder.ordered.
	index int
	// timerPlace is its place in the heap of timers, from 1, and timerDue when its earliest is due.
	timerPlace int
	timerDue   int64
	// draws counts the turns that used randomness on tick drewAt.
	draws, drewAt uint64
	// delivery is set on a parcel.
	delivery *delivery
	// failing lists the hooks that failed when they last ran, of those that can be backed off.
	failing []*failingRun
}

func (r *Resident) encode() []byte {
	if r.encoded == nil {
		r.encoded = r.Snapshot()
	}
	return r.encoded.Encoded
}

// Edit returns the entity for a change that is worth no journal entry, and is saved with the next that is.
func (r *Resident) Edit() *entity.Entity {
	r.encoded = nil
	return r.Entity
}

// Find returns a resident, or nil.
func (h *Holder) Find(id uint64) *Resident { return h.byID[id] }

// Residents returns them all, in an order that a replay repeats. Adding or removing one changes the list.
func (h *Holder) Residents() []*Resident { return h.ordered }

// IDs yields the residents' ids, in no order.
func (h *Holder) IDs() iter.Seq[uint64] { return maps.Keys(h.byID) }

// Add makes an entity a resident. It runs no hook, and saves nothing.
// From then on only the resident's Entity counts, which may be a copy.
func (h *Holder) Add(added *entity.Entity) *Resident {
	r := h.extend.Entities.NewResident(added)
	e := r.Entity
	r.Kind = h.Rules.Adopt(e)
	r.AddedAt = h.Clock.Tick
	r.index = len(h.ordered)
	h.byID[e.ID] = r
	h.ordered = append(h.ordered, r)
	h.Mail.takeOn(e, 0)
	if e.Parcel != nil {
		h.Parcels.add(r)
	}
	h.Woken.add(r)
	h.extend.Entities.Added(r)
	h.Timers.schedule(r)
	h.Outboxes.note(r)
	return r
}

// Readopt fits a resident to the rules in force.
func (h *Holder) Readopt(r *Resident) {
	version := r.Version
	h.BackOffs.forget(r)
	r.Kind = h.Rules.Adopt(r.Entity)
	h.extend.Entities.Readopted(r)
	h.Timers.schedule(r)
	if r.Version != version {
		h.Changed(r, entity.ChangedVolatile)
	}
}

// Changed passes a change to a resident on to the extension, the timers and the journal.
func (h *Holder) Changed(r *Resident, change entity.Change) {
	if r == h.StandIn {
		return
	}
	change = h.extend.Entities.Changed(r, change)
	if change&entity.ChangedTimers != 0 {
		h.Timers.schedule(r)
	}
	if change&entity.ChangedDurable != 0 {
		h.Outboxes.note(r)
	}
	h.Journal.MarkUnsaved(r, change)
}

// Remove ends an entity's life, without its remove hook.
func (h *Holder) Remove(r *Resident) {
	h.drop(r, false)
	if r.Parcel == nil {
		h.Exits.noteRemoved(r.ID)
	}
	if r.Player == nil {
		h.Balance--
	}
	h.Outboxes.keepItemsOf(r)
}

// drop takes a resident out. sameRoom says that another holder of the room has it now.
func (h *Holder) drop(r *Resident, sameRoom bool) {
	r.Gone = true
	h.BackOffs.forget(r)
	delete(h.byID, r.ID)
	last := len(h.ordered) - 1
	h.ordered[last].index = r.index
	h.ordered[r.index] = h.ordered[last]
	h.ordered[last] = nil
	h.ordered = h.ordered[:last]
	h.Timers.schedule(r)
	h.Journal.markDropped(r.ID)
	if r.Player != nil {
		h.Journal.traces.note(r.ID)
	}
	// Nobody searches for either by its id.
	if r.Parcel == nil && r.Keyed == nil {
		h.Exits.note(r.ID)
	}
	h.extend.Entities.Dropped(r, sameRoom)
}

// ErrNoEntity refuses what was meant for an entity that does not exist.
func ErrNoEntity(id uint64) error { return refusal.New(refusal.NotFound, "there is no entity %d", id) }
