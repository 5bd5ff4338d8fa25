package area

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/entity"
	"github.com/areamesh/areamesh/internal/pb"
	"github.com/areamesh/areamesh/internal/wire"
	"github.com/areamesh/areamesh/pkg/motion"
)

// A checkpoint is due once the entries since the last one outweigh it twice. However small an entry
// is, reading it costs about as much as entryWeight bytes.
const (
	checkpointMinBytes = 256 << 10
	entryWeight        = 256
)

// ledger tracks what the journal does not have yet, and who waits for it.
type ledger struct {
	// durable and volatile list the residents with unsaved changes of each kind.
	durable, volatile []*resident
	removed           []uint64
	// urgent is set when the next entry must not wait for the second to pass.
	urgent     bool
	volatileAt uint64
	// waiting needs the next entry; writing needs the one in flight.
	waiting, writing promises
	inFlight         bool
	cutAt            uint64
	// suspended is set when the area is being handed over, and storageFull while the journal has no room.
	suspended, storageFull bool

	checkpointBytes, bytesSince int
}

// promises may go out only once the journal has what they tell of.
type promises struct {
	answers []Answer
	notices []notice
	silent  []*resident
	retired bool
	checks  []Check
	// events come from requests, so that they never run ahead of the answer.
	events []func()
}

func (l *ledger) noteUnsaved(r *resident, change entity.Change) {
	if r.unsaved == 0 {
		l.volatile = append(l.volatile, r)
	}
	if change&^r.unsaved&entity.ChangedDurable != 0 {
		l.durable, l.urgent = append(l.durable, r), true
	}
	r.unsaved |= change
	r.encoded = nil
}

func (r *resident) encode() []byte {
	if r.encoded == nil {
		r.encoded = r.Encode()
	}
	return r.encoded
}

// Writing reports whether an entry is in flight.
func (a *Area) Writing() bool { return a.inFlight }

// SaveAll makes the next entry hold the volatile state too, as before a planned stop.
func (a *Area) SaveAll() { a.volatileAt = 0 }

// NextEntry cuts a journal entry, or returns nil if none is due or one is in flight.
// The host appends it and then calls Appended.
func (a *Area) NextEntry() (payload []byte, checkpoint bool) {
	volatileDue := len(a.volatile) > 0 && a.tick >= a.volatileAt
	if a.inFlight || !a.urgent && !volatileDue {
		return nil, false
	}
	checkpoint = a.suspended || a.bytesSince > max(checkpointMinBytes, 2*a.checkpointBytes)
	entry := a.newEntry()
	if checkpoint {
		a.listAll(entry)
		a.listLetters(entry)
	} else {
		entry.Removed = a.removed
		save(entry, a.durable)
		if volatileDue {
			save(entry, a.volatile)
		}
	}
	if checkpoint || volatileDue {
		for _, r := range a.volatile {
			r.unsaved = 0
		}
		a.volatile, a.volatileAt = nil, a.tick+a.ticks(1)
	}
	payload = marshal(entry)
	a.countEntry(payload, checkpoint)
	a.durable, a.removed, a.urgent = nil, nil, false
	a.waiting, a.writing, a.inFlight = promises{}, a.waiting, true
	a.cutAt = a.tick
	return payload, checkpoint
}

func (a *Area) newEntry() *pb.Entry {
	entry := &pb.Entry{Tick: a.tick, Balance: a.balance, Room: a.room, Retired: a.retired}
	for _, s := range a.seats {
		entry.Seats = append(entry.Seats, s.Seat)
	}
	for _, e := range a.escrows {
		entry.Escrows = append(entry.Escrows, e.Escrow)
	}
	return entry
}

func (a *Area) listAll(entry *pb.Entry) {
	entry.Entities = make([][]byte, 0, len(a.residents))
	for _, r := range a.roster {
		entry.Entities = append(entry.Entities, r.encode())
	}
}

// listLetters keeps messages once and in order through a planned move.
func (a *Area) listLetters(entry *pb.Entry) {
	if !a.suspended {
		return
	}
	entry.Desk = a.desk.Encode()
	for _, l := range a.letters {
		entry.Letters = append(entry.Letters, l.Letter)
	}
}

func (a *Area) restoreLetters(last *pb.Entry) {
	if desk, err := entity.Decode(last.Desk); err == nil {
		a.desk.Heard, a.desk.LastLetter = desk.Heard, desk.LastLetter
	}
	for _, letter := range last.Letters {
		a.post(letter, true)
	}
}

func (l *ledger) countEntry(payload []byte, checkpoint bool) {
	l.bytesSince += max(len(payload), entryWeight)
	if checkpoint {
		l.checkpointBytes, l.bytesSince = len(payload), 0
	}
}

func save(entry *pb.Entry, residents []*resident) {
	for _, r := range residents {
		switch {
		case r.gone || r.unsaved == 0:
		case r.unsaved == entity.ChangedMotion:
			entry.Moved, entry.Motions = append(entry.Moved, r.ID), wire.AppendMotion(entry.Motions, &r.Motion)
		default:
			entry.Entities = append(entry.Entities, r.encode())
		}
		r.unsaved = 0
	}
}

// Appended reports that the journal has acknowledged the entry in flight.
func (a *Area) Appended() {
	a.effects.Answers = append(a.effects.Answers, a.writing.answers...)
	a.notices = append(a.notices, a.writing.notices...)
	a.effects.Retired = a.effects.Retired || a.writing.retired
	// Answers do not wait for the next send tick.
	a.freshPlayers = a.freshPlayers || len(a.writing.notices) > 0
	a.effects.Checks = append(a.effects.Checks, a.writing.checks...)
	for _, emit := range a.writing.events {
		emit()
	}
	if a.tick-a.cutAt > a.ticks(deafSeconds) {
		a.forgiveSilence()
	}
	a.reportSilent(a.writing.silent)
	a.writing, a.inFlight, a.storageFull = promises{}, false, false
}

// marshal cannot fail: all text in these messages was checked on its way in.
func marshal(m proto.Message) []byte {
	data, err := proto.MarshalOptions{Deterministic: true}.Marshal(m)
	if err != nil {
		panic(err)
	}
	return data
}

// Genesis returns the first entry of a new area's journal.
func Genesis(seeded []*entity.Entity) []byte { return RoomGenesis(seeded, nil) }

// RoomGenesis is Genesis for an area that may be a clone's.
func RoomGenesis(seeded []*entity.Entity, room *pb.RoomState) []byte {
	entry := &pb.Entry{Tick: 1, Balance: int64(len(seeded)), Room: room}
	for _, e := range seeded {
		entry.Entities = append(entry.Entities, e.Encode())
	}
	return marshal(entry)
}

// Stored is the state that a journal describes.
type Stored struct {
	Entities map[uint64]*entity.Entity
	// Last is the newest entry, which has the tick, seats, escrows and balance.
	Last *pb.Entry
	// encoded holds the stored form of each entity that has not moved since it was written.
	encoded map[uint64][]byte
}

// Replay folds a checkpoint and the entries after it.
func Replay(payloads [][]byte) (Stored, error) {
	stored := Stored{Entities: map[uint64]*entity.Entity{}, encoded: map[uint64][]byte{}}
	for i, payload := range payloads {
		if err := stored.apply(payload); err != nil {
			return Stored{}, fmt.Errorf("journal entry %d after the checkpoint: %w", i, err)
		}
	}
	return stored, nil
}

func (s *Stored) apply(payload []byte) error {
	s.Last = &pb.Entry{}
	if err := proto.Unmarshal(payload, s.Last); err != nil {
		return err
	}
	// Removals come first: an entity may have left and come back within one entry.
	for _, id := range s.Last.Removed {
		delete(s.Entities, id)
		delete(s.encoded, id)
	}
	entities, err := entity.DecodeAll(s.Last.Entities)
	if err != nil {
		return err
	}
	for i, e := range entities {
		s.Entities[e.ID], s.encoded[e.ID] = e, s.Last.Entities[i]
	}
	motions := s.Last.Motions
	for _, id := range s.Last.Moved {
		var state motion.State
		if motions, err = wire.ReadMotion(motions, &state); err != nil {
			return err
		}
		if e := s.Entities[id]; e != nil {
			e.Motion = state
			delete(s.encoded, id)
		}
	}
	return nil
}

// Restore brings an area back from its journal, with its clock at tick.
func Restore(config Config, payloads [][]byte, tick uint64) (*Area, error) {
	if len(payloads) == 0 {
		return nil, errors.New("the journal has no checkpoint")
	}
	stored, err := Replay(payloads)
	if err != nil {
		return nil, err
	}
	a := newArea(config)
	a.tick, a.balance = tick, stored.Last.GetBalance()
	a.room, a.retired = stored.Last.Room, stored.Last.Retired
	a.effects.RoomChanged, a.effects.Retired = a.room != nil, a.retired
	for i, payload := range payloads {
		a.countEntry(payload, i == 0)
	}
	ids := slices.Sorted(maps.Keys(stored.Entities))
	// Keeping the stored form spares the first checkpoint from encoding every entity. It also keeps
	// an escrow as it was, though adding an entity fits it to this host's rules.
	for _, id := range ids {
		a.add(stored.Entities[id]).encoded = stored.encoded[id]
	}
	for _, r := range a.roster {
		r.stray = a.isStray(r)
	}
	for _, p := range a.players {
		p.link.fresh, a.freshPlayers = true, true
	}
	a.restoreLetters(stored.Last)
	if err := a.restoreTickets(stored.Last); err != nil {
		return nil, err
	}
	for _, id := range ids {
		if r := a.residents[id]; r != nil && !r.frozen {
			a.bringToLife(r)
			a.reload(r)
		}
	}
	return a, nil
}
