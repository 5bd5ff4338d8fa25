package view

import "github.com/areamesh/areamesh/internal/protocol/wire"

// A slot is the number by which snapshots name an entity. A viewer has three arrays that are indexed by it.
// They are apart because every look reads all watches, few slots and fewer notes.

// watch is a slot's entity by its number, and below that how it is seen. It is 0 if the slot is empty, or has an entity
// that is not of this room: a keyed one, or the player's own from the last room.
type watch uint32

const (
	// slowBit is the slot's tier.
	slowBit watch = 1 << iota
	// keptBit marks an entity that is in view and at the full rate whatever the crowd.
	keptBit
	// pinnedBit marks one of those that also goes first when bytes are short.
	pinnedBit
	watchBits = iota
)

func watchOf(n number) watch   { return watch(n) << watchBits }
func (w watch) number() number { return number(w >> watchBits) }
func (w watch) tier() tier     { return tier(w & slowBit) }

// slot is what the client knows of one entity, as far as a snapshot with news of it needs.
type slot struct {
	// basePacket carried the acknowledged entry, if hasBase is set. Only a later packet can bring a better one.
	basePacket uint64
	// acked is the version of the track that the client is known to have, and sent the one that last went, at the tick sentAt.
	acked, sent, sentAt uint32
	// settledFields equals the entity's fieldsFor while the client has been sent all its traits and records.
	settledFields uint32
	// sends counts the slot's entries, and baseSend is the count at the acknowledged one.
	sends, baseSend uint16
	hasBase         bool
	// repeated is set if the last entry told the slow tier nothing new.
	repeated bool
	// announced is set once the client has been told that the entity entered.
	announced bool
	// owned is set if the player owns it.
	owned bool
}

// slotNotes is the rest of a slot, which is read only when the entity comes or goes, or its traits or records change.
type slotNotes struct {
	// shared is nil if the slot is empty.
	shared *sharedEntity
	// told holds, by priority, the version up to which fields have been sent,
	// and waitingSince the tick from which newer ones have waited.
	told, waitingSince [priorities]uint64
	// owners is the shared entity's count when it took the slot.
	owners uint32
	// described is set once the first traits and records have gone, which they do together.
	described bool
	// watched marks a keyed entity that the player watches.
	watched bool
}

type vacatedSlot struct {
	slot uint16
	// message counts the client's messages up to the one that says that the entity left.
	message uint64
}

// admit gives an entity of the room a slot, unless all are taken. It must have none yet.
func (v *Viewer) admit(n number) (i int, found bool) {
	r := v.room
	s := r.shared[n]
	// The player's own keeps one slot, for which rebindSelf chooses the copy.
	if s.id == v.self && v.own != noSlot {
		return 0, false
	}
	i, found = v.occupy(s)
	if !found {
		return 0, false
	}
	if s.id == v.self {
		v.own = i
	}
	v.bind(i, n)
	r.claim(n, i)
	return i, true
}

// claim notes that the viewer which is refreshing has an entity in a slot.
func (r *Room) claim(n number, slot int) {
	r.places[n].mark = r.mark
	r.places[n].slot = uint16(slot)
}

func (v *Viewer) bind(i int, n number) {
	v.room.shared[n].holders++
	v.watches[i] = watchOf(n)
	v.setPending(i)
}

func (v *Viewer) unbind(i int) {
	if n := v.watches[i].number(); n != 0 {
		v.room.letGo(n)
		v.watches[i] = 0
	}
}

func (v *Viewer) setPending(i int) { v.pending[uint(i)/64] |= 1 << (uint(i) % 64) }

// occupy gives an entity a slot, unless all are taken.
func (v *Viewer) occupy(s *sharedEntity) (i int, found bool) {
	if len(v.free) == 0 {
		v.reclaimVacated()
	}
	i = len(v.slots)
	if n := len(v.free); n > 0 {
		i = int(v.free[n-1])
		v.free = v.free[:n-1]
	} else if i == wire.MaxSlots {
		return 0, false
	} else {
		v.slots = extend(v.slots)
		v.watches = extend(v.watches)
		v.notes = extend(v.notes)
		if i%64 == 0 {
			v.pending = append(v.pending, 0)
		}
	}
	v.slots[i] = slot{owned: s.owner == v.player}
	v.notes[i] = slotNotes{shared: s, owners: s.owners, waitingSince: [priorities]uint64{v.tick}}
	return i, true
}

// reclaimVacated frees the slots of which the client has heard that their entity left.
func (v *Viewer) reclaimVacated() {
	if len(v.vacated) == 0 {
		return
	}
	delivered, heard := v.out.Delivered(), 0
	for heard < len(v.vacated) && v.vacated[heard].message <= delivered {
		v.free = append(v.free, v.vacated[heard].slot)
		heard++
	}
	v.vacated = append(v.vacated[:0], v.vacated[heard:]...)
}

// extend grows by a quarter where append would double: slots are most of a client's memory.
func extend[T any](s []T) []T {
	if len(s) == cap(s) {
		s = append(make([]T, 0, len(s)+len(s)/4+4), s...)
	}
	return s[:len(s)+1]
}

func (v *Viewer) vacate(i int) {
	if v.slots[i].announced {
		v.send(v.room.leaveMessage(v.notes[i].shared))
		v.vacated = append(v.vacated, vacatedSlot{uint16(i), v.out.Queued()})
	} else {
		v.free = append(v.free, uint16(i))
	}
	v.unbind(i)
	v.slots[i] = slot{}
	v.notes[i] = slotNotes{}
}
