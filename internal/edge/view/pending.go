package view

import (
	"math/bits"

	"github.com/areamesh/areamesh/internal/base/readahead"
)

// markChanged makes the slots pending whose entity has changed since the last look.
func (v *Viewer) markChanged() {
	stamps, seen := v.room.stamps, v.seen
	if seen == v.room.clock {
		return
	}
	v.seen = v.room.clock
	for word := range v.pending {
		watches := v.watches[word*64 : min(word*64+64, len(v.watches))]
		var changed uint64
		// No branch depends on a stamp, since the processor could not foresee it.
		for i, w := range watches {
			changed |= (seen - stamps[w.number()][w.tier()]) >> 63 << (i & 63)
		}
		v.pending[word] |= changed
	}
}

// pendingSlot is a slot that this look reviews.
type pendingSlot struct {
	slot uint16
	// fieldsChanged is set unless the client is known to have been sent all its traits and records.
	fieldsChanged bool
}

// listPending is the first to read the slots, which have left the cache. It is short and decides nothing by them,
// so the processor can wait for them all at once.
func (v *Viewer) listPending() {
	motions, listed := v.room.motions, v.room.reviews[:0]
	for word, pending := range v.pending {
		for ; pending != 0; pending &= pending - 1 {
			i := word*64 + bits.TrailingZeros64(pending)
			s := &v.slots[i]
			listed = append(listed, pendingSlot{uint16(i), s.settledFields != motions[v.watches[i].number()].fieldsFor(s.owned)})
		}
	}
	v.room.reviews = listed
	for _, p := range listed {
		if p.fieldsChanged {
			readahead.Value(&v.notes[p.slot])
		}
	}
}

// reviewPending lists, in the room's scratch, the reliable changes and the moves that the client lacks.
func (v *Viewer) reviewPending() {
	clear(v.pending)
	for _, p := range v.room.reviews {
		if v.review(int(p.slot), p.fieldsChanged) {
			v.setPending(int(p.slot))
		}
	}
}

// review lists what the client lacks of one slot, and reports whether the next look must come back to it.
func (v *Viewer) review(i int, fieldsChanged bool) (pending bool) {
	r, w := v.room, v.watches[i]
	if w == 0 {
		return false
	}
	// A refresh is not enough: the entity may have been hidden, or teleported, to a cell that this viewer does not watch.
	if i != v.own && !v.plainlyInSight(&r.places[w.number()]) && v.lost(i) {
		v.vacate(i)
		return false
	}
	s, m := &v.slots[i], &r.motions[w.number()]
	if fieldsChanged {
		if i == v.own {
			v.readCharacter()
		}
		pending = v.listChanges(i)
		if !pending {
			s.settledFields = m.fieldsFor(s.owned)
		}
	}
	if !s.announced || s.acked == m.version || i == v.own {
		return pending
	}
	if w.tier() == slowRated && !newer(m.released, s.acked) {
		return pending
	}
	// A track goes again until it is acknowledged, in the slow tier once straight away and then at that tier's rate.
	if w.tier() == fullRate || newer(m.released, s.sent) || !s.repeated || uint64(uint32(v.tick)-s.sentAt) >= r.slowPeriod {
		r.moves = append(r.moves, move{number: w.number(), slot: uint16(i)})
	}
	return true
}

// readCharacter takes from the player's own entity what the game has said about their view.
func (v *Viewer) readCharacter() {
	s := v.notes[v.own].shared
	v.character = &s.copy.Entity
	v.hasPins = len(s.pins) > 0
	v.watched.read(v.character)
}
