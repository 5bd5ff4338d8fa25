package view

import (
	"math"

	"github.com/areamesh/areamesh/internal/protocol/wire"
)

const (
	// nearestBoost outranks any ordinary wait, yet lets a long one through in the end.
	nearestBoost = 256
	// firstViewBoost applies while a first view takes half the budget, or the nearest would take all the rest.
	firstViewBoost = 8
	// typicalEntryBits sizes the motion lane before anything is encoded.
	typicalEntryBits = 64
	// leastEntryBits is less than entries ever take on average.
	leastEntryBits = 24
)

// move is a slot whose track the client may not have.
type move struct {
	number  number
	slot    uint16
	skipped bool
}

// MotionBytes estimates the room that all pending motion needs.
func (v *Viewer) MotionBytes() int { return len(v.room.moves) * typicalEntryBits / 8 }

func (v *Viewer) entry(s *slot, m *sharedMotion, packet uint64) (wire.Entry, *wire.Delta) {
	entry, back := wire.Entry{TickAge: int64(v.tick - m.track.Tick)}, m.version-s.acked
	if s.hasBase && back <= keptTracks && s.sends-s.baseSend < wire.MaxBases {
		entry.BaseAge = packet - s.basePacket
	} else {
		back = 0
	}
	return entry, m.delta(back, v.room.TickRate)
}

// AppendEntries ends a snapshot with the most pressing motion that keeps it within limit bytes.
func (v *Viewer) AppendEntries(dst []byte, packet uint64, limit int) []byte {
	r := v.room
	log := &v.sent
	room := (limit - len(dst)) * 8
	v.toldOfSolid = false
	// Only entries far larger than usual could overflow here, and the loop below checks each.
	if v.short || len(r.moves)*2*typicalEntryBits > room {
		v.choose(packet, room)
	}
	w, next := wire.NewBitWriter(dst), uint16(0)
	for _, m := range r.moves {
		if m.skipped {
			continue
		}
		s, shared := &v.slots[m.slot], &r.motions[m.number]
		entry, delta := v.entry(s, shared, packet)
		entry.Skipped = uint64(m.slot - next)
		if w.Len()+entry.Bits()+delta.Bits() > limit*8 {
			v.short = true
			continue
		}
		wire.WriteEntry(&w, entry, delta)
		if s.sent != shared.version && v.meetsSoon(m.number, 0) {
			v.toldOfSolid = true
		}
		s.sends++
		s.repeated = !newer(shared.released, s.sent)
		s.sent = shared.version
		s.sentAt = uint32(v.tick)
		next = m.slot + 1
		log.entries = append(log.entries, sentEntry{slot: m.slot, send: s.sends, version: s.sent})
	}
	log.close(packet)
	return w.Bytes()
}

// choose skips the least pressing moves until the rest fit in room bits.
func (v *Viewer) choose(packet uint64, room int) {
	r := v.room
	// Gaps between slots cost the most when they are even, so this is an upper bound on average.
	entries := max(1, min(len(r.moves), room/(2*typicalEntryBits)))
	gapBits := wire.UnsignedBits(uint64(len(v.slots)/entries), 0) + 1
	cost := func(m move) int {
		entry, delta := v.entry(&v.slots[m.slot], &r.motions[m.number], packet)
		return entry.Bits() + delta.Bits() + gapBits
	}
	total := 0
	if len(r.moves)*leastEntryBits > room {
		total = math.MaxInt
	}
	for i := 0; i < len(r.moves) && total <= room; i++ {
		total += cost(r.moves[i])
	}
	v.short = total > room
	if !v.short {
		return
	}
	if v.nearbyAt != v.refreshed {
		v.findNearest()
	}
	r.order = r.order[:0]
	for i, m := range r.moves {
		distance := v.distance(int(m.slot))
		waited := max(int32(uint32(v.tick)-v.slots[m.slot].sentAt), 0)
		score := v.score(0, v.tick-uint64(waited), distance)
		if v.meetsSoon(m.number, 0) {
			score *= solidBoost
		} else if distance <= v.nearby && v.first != nil {
			score *= firstViewBoost
		} else if distance <= v.nearby {
			score *= nearestBoost
		}
		r.order = append(r.order, rank(score, i))
		r.moves[i].skipped = true
	}
	for ranked := range ascending(r.order) {
		m := &r.moves[uint32(ranked)]
		room -= cost(*m)
		if room < 0 {
			return
		}
		m.skipped = false
	}
}

// findNearest measures how far the nearest of the crowd are.
func (v *Viewer) findNearest() {
	r := v.room
	r.order = r.order[:0]
	for i, w := range v.watches {
		if p := &r.places[w.number()]; w.tier() == fullRate && p.is(inCrowd) {
			r.order = append(r.order, uint64(math.Float32bits(float32(p.position.Distance(v.center))))<<32|uint64(i))
		}
	}
	v.nearby = 0
	if count := min(len(r.order), nearest); count > 0 {
		selectSmallest(r.order, count)
		v.nearby = math.Float32frombits(uint32(r.order[count-1] >> 32))
	}
	v.nearbyAt = v.refreshed
}
