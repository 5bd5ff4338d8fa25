package area

import (
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/motioncodec"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/saved"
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
	// unknown holds the fields that a later release put in the last entry. Every entry repeats them.
	unknown []byte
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
		l.durable = append(l.durable, r)
		l.urgent = true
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

// saveAll makes the next entry hold the volatile state too, for tests that read the world from its journals.
func (a *Area) saveAll() { a.volatileAt = 0 }

// nextEntry cuts a journal entry, or returns nil if none is due or one is in flight.
// The host appends it and then calls Appended.
func (a *Area) nextEntry() (payload []byte, checkpoint bool) {
	volatileDue := len(a.volatile) > 0 && a.tick >= a.volatileAt
	if a.inFlight || !a.urgent && !volatileDue {
		return nil, false
	}
	checkpoint = a.suspended || a.bytesSince > max(checkpointMinBytes, 2*a.checkpointBytes)
	a.noteFootings(a.durable)
	if checkpoint || volatileDue {
		a.noteFootings(a.volatile)
	}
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
	payload = saved.Marshal(entry)
	a.countEntry(payload, checkpoint)
	a.durable = nil
	a.removed = nil
	a.urgent = false
	a.waiting, a.writing, a.inFlight = promises{}, a.waiting, true
	a.cutAt = a.tick
	a.writingExits = a.countExits()
	return payload, checkpoint
}

func (a *Area) newEntry() *pb.Entry {
	entry := &pb.Entry{Tick: a.tick, Balance: a.balance, Room: a.room, Retired: a.retired}
	entry.ProtoReflect().SetUnknown(a.unknown)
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

func (l *ledger) countEntry(payload []byte, checkpoint bool) {
	l.bytesSince += max(len(payload), entryWeight)
	if checkpoint {
		l.checkpointBytes = len(payload)
		l.bytesSince = 0
	}
}

func save(entry *pb.Entry, residents []*resident) {
	for _, r := range residents {
		switch {
		case r.gone || r.unsaved == 0:
		case r.unsaved == entity.ChangedMotion:
			entry.Moved, entry.Motions = append(entry.Moved, r.ID), motioncodec.Append(entry.Motions, &r.Motion)
		default:
			entry.Entities = append(entry.Entities, r.encode())
		}
		r.unsaved = 0
	}
}

// appended reports that the journal has acknowledged the entry in flight.
func (a *Area) appended() {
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
	a.savedExits = a.writingExits
	a.writing = promises{}
	a.inFlight = false
	a.storageFull = false
}

// suspend makes the next entry the area's last on this host: a checkpoint, with the letters that
// are still on their way. The host then ticks it no more.
func (a *Area) suspend() {
	a.suspended = true
	a.urgent = true
	a.feedDue = true
	a.sendDue = true
}

// probe asks for an append, whose acknowledgement shows that the area is still this host's.
func (a *Area) probe() { a.urgent = true }

// setStorageFull says that the journal has no room, until the entry in flight is acknowledged.
func (a *Area) setStorageFull() { a.storageFull = a.inFlight }
