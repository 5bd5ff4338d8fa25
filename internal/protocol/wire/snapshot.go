package wire

import (
	"encoding/binary"
	"math"

	"github.com/areamesh/areamesh/internal/model/motioncodec"
	"github.com/areamesh/areamesh/pkg/motion"
)

var littleEndian = binary.LittleEndian

const (
	// MaxSlots bounds the entities in one client's view.
	MaxSlots = 1 << 14
	// MaxBases is how many of a slot's latest tracks a client must keep.
	MaxBases = 32
)

// Header starts a snapshot. The player's exact motion follows it, then the entries.
type Header struct {
	Visit uint8
	// Arrivals is the low byte of the player's generation: it changes with each handoff.
	Arrivals     uint8
	Tick         uint64
	LastInput    uint64
	QueuedInputs uint8
}

// AppendHeader encodes a header and the player's motion, which motioncodec.Append encoded.
func AppendHeader(dst []byte, h Header, own []byte) []byte {
	dst = append(dst, h.Visit, h.Arrivals, h.QueuedInputs)
	dst = binary.AppendUvarint(dst, h.Tick)
	dst = binary.AppendUvarint(dst, h.LastInput)
	return append(dst, own...)
}

// ReadHeader decodes a snapshot up to its entries, and returns those.
func ReadHeader(body []byte, h *Header, own *motion.State) (entries []byte, err error) {
	r := reader{rest: body}
	h.Visit = r.byte()
	h.Arrivals = r.byte()
	h.QueuedInputs = r.byte()
	h.Tick = r.unsigned(MaxSequence)
	h.LastInput = r.unsigned(MaxSequence)
	if r.failed {
		return nil, ErrMalformed
	}
	return motioncodec.Read(r.rest, own)
}

// Entry says which track a slot follows from now on.
type Entry struct {
	// Skipped counts the slots between the previous entry's and this one's.
	Skipped uint64
	// BaseAge is how many packets ago the base was sent, or 0 for no base.
	BaseAge uint64
	// TickAge is the snapshot's tick less the track's. Another host's may be ahead.
	TickAge int64
}

// Bits is the size of the entry without its delta.
func (e Entry) Bits() int {
	return UnsignedBits(e.Skipped, 0) + UnsignedBits(e.baseCode(), 0) + UnsignedBits(zigzag(e.TickAge), 0)
}

// baseCode gives the shortest code to the previous packet, the usual base on a good link.
func (e Entry) baseCode() uint64 {
	if e.BaseAge <= 1 {
		return 1 - e.BaseAge
	}
	return e.BaseAge
}

// shortCodes holds what Unsigned writes for small values at order 0.
var shortCodes = func() (codes [64]struct{ code, bits uint16 }) {
	for value := range codes {
		var w BitWriter
		w.Unsigned(uint64(value), 0)
		codes[value].code = uint16(w.pending)
		codes[value].bits = uint16(w.count)
	}
	return codes
}()

// WriteEntry appends one entry. Entries run in slot order to the end of the packet.
func WriteEntry(w *BitWriter, e Entry, d *Delta) {
	if base, age := e.baseCode(), zigzag(e.TickAge); e.Skipped|base|age < uint64(len(shortCodes)) {
		a, b, c := shortCodes[e.Skipped], shortCodes[base], shortCodes[age]
		w.Write(uint64(a.code)|uint64(b.code)<<a.bits|uint64(c.code)<<(a.bits+b.bits), uint(a.bits+b.bits+c.bits))
	} else {
		w.Unsigned(e.Skipped, 0)
		w.Unsigned(base, 0)
		w.Unsigned(age, 0)
	}
	d.writeTo(w)
}

// Tracks is a client's side of snapshots: the latest tracks of each slot.
type Tracks struct {
	slots [][]received
}

type received struct {
	packet uint64
	track  Track
}

// Read applies the entries of a snapshot that came in the given packet, and passes each on.
func (ts *Tracks) Read(entries []byte, packet, tick uint64, tickRate int, each func(slot uint32, track Track)) error {
	r := bitReader{bytes: entries}
	// Only padding is all zeros: every entry has a one within its first 15 bits.
	for slot := uint64(0); r.peek()&math.MaxUint32 != 0; slot++ {
		slot += r.unsigned(0)
		baseAge := Entry{BaseAge: r.unsigned(0)}.baseCode()
		trackTick := tick - uint64(r.signed(0))
		if r.failed || slot >= MaxSlots {
			return ErrMalformed
		}
		for uint64(len(ts.slots)) <= slot {
			ts.slots = append(ts.slots, nil)
		}
		kept := ts.slots[slot]
		var base Track
		if baseAge > 0 {
			at := len(kept) - 1
			for at >= 0 && kept[at].packet != packet-baseAge {
				at--
			}
			if at < 0 {
				return ErrMalformed
			}
			// The server never goes back to an older base.
			base = kept[at].track
			kept = kept[:copy(kept, kept[at:])]
		}
		track := r.track(&base, trackTick, tickRate)
		if r.failed {
			return ErrMalformed
		}
		if len(kept) == MaxBases {
			kept = kept[:copy(kept, kept[1:])]
		}
		ts.slots[slot] = append(kept, received{packet, track})
		each(uint32(slot), track)
	}
	return nil
}

// Latest returns the slot's newest track, or nil if no snapshot has named it.
func (ts *Tracks) Latest(slot uint32) *Track {
	if int(slot) >= len(ts.slots) || len(ts.slots[slot]) == 0 {
		return nil
	}
	return &ts.slots[slot][len(ts.slots[slot])-1].track
}

// Forget empties a slot whose entity has left.
func (ts *Tracks) Forget(slot uint32) {
	if int(slot) < len(ts.slots) {
		ts.slots[slot] = ts.slots[slot][:0]
	}
}
