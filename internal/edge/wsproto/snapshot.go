package wsproto

import (
	"math"
	"strconv"

	"github.com/areamesh/areamesh/internal/protocol/wire"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
)

// follower reads snapshots as a client would, so that it can spell positions out.
type follower struct {
	self          uint64
	tickRate      int
	tick, packets uint64
	tracks        wire.Tracks
	slots         []followed
	slotOf        map[uint64]uint32
	solidTypes    map[string]bool
	text          []byte
}

type followed struct {
	entity   uint64
	typeName string
	track    wire.Track
	// changed is set while the client has yet to hear of the track.
	changed bool
}

func (f *follower) noteSolidTypes(manifest *schemas.Manifest) {
	f.solidTypes = map[string]bool{}
	for _, t := range manifest.GetTypes() {
		if t.Solid != nil {
			f.solidTypes[t.Name] = true
		}
	}
}

func isOpen(solid motion.State) bool { return solid.Stance&motion.Open != 0 }

func (f *follower) follow(entered *schemas.EntityEnter, track wire.Track) {
	entity, slot := entered.Entity, entered.Slot
	if entity == f.self || slot >= wire.MaxSlots {
		return
	}
	if f.slotOf == nil {
		f.slotOf = map[uint64]uint32{}
	}
	for int(slot) >= len(f.slots) {
		f.slots = append(f.slots, followed{})
	}
	f.slotOf[entity] = slot
	f.slots[slot] = followed{entity: entity, typeName: entered.Type, track: track}
}

func (f *follower) forget(entity uint64) {
	if slot, known := f.slotOf[entity]; known {
		delete(f.slotOf, entity)
		f.slots[slot] = followed{}
		f.tracks.Forget(slot)
	}
}

// snapshot is written by hand, since it is nearly all that a connection sends.
func (f *follower) snapshot(header wire.Header, own motion.State, entries []byte) ([]byte, error) {
	f.packets++
	err := f.tracks.Read(entries, f.packets, header.Tick, f.tickRate, func(slot uint32, track wire.Track) {
		if int(slot) < len(f.slots) {
			f.slots[slot].track = track
			f.slots[slot].changed = true
		}
	})
	text := strconv.AppendUint(append(f.text[:0], `{"type":"snapshot","tick":`...), header.Tick, 10)
	text = strconv.AppendUint(append(text, `,"ack":`...), header.LastInput, 10)
	text = appendPlace(append(text, `,"entities":[`...), f.self, own, false)
	for i := range f.slots {
		if s := &f.slots[i]; s.entity != 0 && (s.changed || s.track.Moving()) {
			s.changed = false
			text = appendPlace(append(text, ','), s.entity, s.track.State(float64(header.Tick), f.tickRate), f.solidTypes[s.typeName])
		}
	}
	f.text = append(text, "]}"...)
	return f.text, err
}

func appendPlace(text []byte, entity uint64, s motion.State, solid bool) []byte {
	text = append(strconv.AppendUint(append(text, `{"entityId":"`...), entity, 10), '"')
	number := func(name string, x float64) {
		text = strconv.AppendFloat(append(text, name...), rounded(x), 'f', -1, 64)
	}
	number(`,"x":`, s.Position.X)
	number(`,"y":`, s.Position.Y)
	number(`,"z":`, s.Position.Z)
	number(`,"yaw":`, s.Yaw)
	if solid {
		text = strconv.AppendBool(append(text, `,"open":`...), isOpen(s))
	}
	return append(text, '}')
}

func rounded(x float64) float64 { return math.Floor(x*1e4+0.5) / 1e4 }
