package holder

import (
	"bytes"
	"cmp"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/motioncodec"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/saved"
)

// A checkpoint is due once the entries since the last one outweigh it eight times, or twice if they would
// otherwise pass checkpointQuickBytes, up to which a restore takes no time to speak of.
// However small an entry is, reading it costs about as much as entryWeight bytes. Reading a delta copies its entity, less the
// records, and copying patchedPerWeight bytes costs about as much as reading one.
const (
	checkpointMinBytes   = 256 << 10
	checkpointQuickBytes = 1 << 20
	entryWeight          = 256
	patchedPerWeight     = 32
)

// Journal tracks what the holder's journal does not have yet, cuts it into entries, and holds back
// whatever must not be told until they are acknowledged.
type Journal struct {
	holder *Holder
	// volatile lists the residents with unsaved changes, and durable those of them whose changes cannot wait.
	durable, volatile []*Resident
	dropped           []uint64
	// urgent is set when the next entry must not wait for volatileAt, the tick on which volatile changes are due.
	urgent     bool
	volatileAt uint64
	// unhurriedAt is the tick on which changes that nobody waits for are due, or 0 if there are none.
	unhurriedAt uint64
	// waiting needs the next entry; writing needs the one in flight, which was cut on tick cutAt.
	waiting, writing heldBack
	inFlight         bool
	cutAt            uint64
	// suspended is set when the holder is being handed over, and storageFull while the journal has no room.
	suspended, storageFull bool
	// needsCheckpoint is set when dropped no longer lists every removal, or when an erasure asks for one.
	needsCheckpoint bool
	traces          traces

	checkpointBytes, bytesSince int
	// unknown holds the fields that a later release put in the last entry. Every entry repeats them.
	unknown []byte
	// room is the encoded RoomState that the journal has.
	room []byte
}

// heldBack may go out only once the journal has what it tells of.
type heldBack struct {
	answers []Answer
	notices []Notice
	// events come from requests, so that they never run ahead of the answer.
	events []func()
	// actions come from OnceSaved.
	actions []func()
}

// MarkUnsaved lists a change to a resident for an entry.
func (j *Journal) MarkUnsaved(r *Resident, change entity.Change) {
	if r.unsaved == 0 {
		j.volatile = append(j.volatile, r)
	}
	if change&^r.unsaved&entity.ChangedDurable != 0 {
		j.durable = append(j.durable, r)
		j.Hurry()
	}
	r.unsaved |= change
	r.encoded = nil
}

func (j *Journal) markDropped(id uint64) {
	j.dropped = append(j.dropped, id)
	j.boundRemovals()
	j.Hurry()
}

// Hurry makes an entry due, even if nothing has changed.
func (j *Journal) Hurry() { j.urgent = true }

// Unhurried makes durable changes that nobody waits for. Unless something else needs an entry sooner, they share one at the next tick.
func (j *Journal) Unhurried(change func()) {
	wasUrgent := j.urgent
	change()
	j.urgent = wasUrgent
	j.unhurriedAt = cmp.Or(j.unhurriedAt, j.holder.Clock.Tick+1)
}

// OnceSaved runs an action when the journal has acknowledged all that has happened so far.
func (j *Journal) OnceSaved(action func()) {
	j.waiting.actions = append(j.waiting.actions, action)
	j.Hurry()
}

// SaveAll makes volatile changes due at once.
func (j *Journal) SaveAll() { j.volatileAt = 0 }

// Suspend makes the next entry the holder's last on this host: a checkpoint, with the letters that are still on their way.
func (j *Journal) Suspend() {
	j.suspended = true
	j.Hurry()
}

// SetStorageFull says that the journal has no room, until the entry in flight is acknowledged.
func (j *Journal) SetStorageFull() { j.storageFull = j.inFlight }

// Writing reports whether an entry is in flight.
func (j *Journal) Writing() bool { return j.inFlight }

// TicksInFlight is the age of the entry in flight, or 0 if there is none.
func (j *Journal) TicksInFlight() uint64 {
	if !j.inFlight {
		return 0
	}
	return j.holder.Clock.Tick - j.cutAt
}

// NextEntry cuts a journal entry, or returns nil if none is due or one is in flight.
// The host appends it and then calls Appended.
func (j *Journal) NextEntry() (payload []byte, checkpoint bool) {
	h := j.holder
	if !j.inFlight && !j.suspended {
		h.Outboxes.takeBatch()
	}
	if j.unhurriedAt != 0 && h.Clock.Tick >= j.unhurriedAt {
		j.Hurry()
	}
	volatileDue := len(j.volatile) > 0 && h.Clock.Tick >= j.volatileAt
	if j.inFlight || !j.urgent && !volatileDue {
		return nil, false
	}
	checkpoint = j.suspended || j.needsCheckpoint || j.bytesSince > j.bytesBetweenCheckpoints()
	h.extend.Entities.Saving(j.durable)
	if checkpoint || volatileDue {
		h.extend.Entities.Saving(j.volatile)
	}
	entry := j.newEntry()
	j.omitSameRoom(entry, checkpoint)
	if checkpoint {
		j.listAll(entry)
		j.traces.checkpointCut()
		j.listLetters(entry)
	} else {
		entry.Removed = j.dropped
		j.save(entry, j.durable)
		if volatileDue {
			j.save(entry, j.volatile)
		}
	}
	if checkpoint || volatileDue {
		for _, r := range j.volatile {
			r.unsaved = 0
		}
		j.volatile = nil
		j.volatileAt = h.Clock.Tick + h.Clock.Ticks(1)
	}
	payload = saved.Marshal(entry)
	j.countEntry(payload, checkpoint)
	j.durable = nil
	j.dropped = nil
	j.urgent = false
	j.unhurriedAt = 0
	j.needsCheckpoint = false
	j.writing = j.waiting
	j.waiting = heldBack{}
	j.inFlight = true
	j.cutAt = h.Clock.Tick
	h.Exits.writingExits = h.Exits.count()
	return payload, checkpoint
}

func (j *Journal) bytesBetweenCheckpoints() int {
	return max(checkpointMinBytes, min(8*j.checkpointBytes, checkpointQuickBytes), 2*j.checkpointBytes)
}

// newEntry returns what every entry has in full.
func (j *Journal) newEntry() *pb.Entry {
	h := j.holder
	entry := &pb.Entry{Tick: h.Clock.Tick, Balance: h.Balance, Resting: h.Resting, Seats: h.Tickets.held.Seats, Escrows: h.Tickets.held.Escrows}
	entry.ProtoReflect().SetUnknown(j.unknown)
	h.extend.Entities.FillEntry(entry)
	return entry
}

// omitSameRoom keeps a clone's lists of players out of the entries that do not change them.
func (j *Journal) omitSameRoom(entry *pb.Entry, checkpoint bool) {
	room := saved.Marshal(entry.Room)
	if !checkpoint && len(room) > 0 && bytes.Equal(room, j.room) {
		entry.Room = nil
		entry.SameRoom = true
	}
	j.room = room
}

func (j *Journal) listAll(entry *pb.Entry) {
	h := j.holder
	entry.Entities = make([][]byte, 0, len(h.ordered))
	for _, r := range h.ordered {
		h.Pace.Item()
		j.saveWhole(entry, r)
	}
}

func (j *Journal) saveWhole(entry *pb.Entry, r *Resident) {
	entry.Entities = append(entry.Entities, r.encode())
	r.journaled = r.encoded
}

func (j *Journal) saveDelta(entry *pb.Entry, r *Resident) {
	// An escrow has been answered with the cached form, which the journal must then match.
	now := r.encoded
	if now == nil {
		now = r.SnapshotForDelta()
	}
	entry.Deltas = append(entry.Deltas, r.Delta(r.journaled, now))
	r.journaled = now
	j.bytesSince += len(now.Encoded) / patchedPerWeight
}

// listLetters keeps messages once and in order through a planned move.
func (j *Journal) listLetters(entry *pb.Entry) {
	h := j.holder
	if !j.suspended {
		return
	}
	entry.Desk = h.StandIn.Encode()
	for _, l := range h.Mail.letters {
		entry.Letters = append(entry.Letters, l.Letter)
	}
}

func (j *Journal) countEntry(payload []byte, checkpoint bool) {
	j.bytesSince += max(len(payload), entryWeight)
	if checkpoint {
		j.checkpointBytes = len(payload)
		j.bytesSince = 0
	}
}

// save adds the unsaved changes of some residents to an entry. Of one that has only moved, it adds only the motion.
func (j *Journal) save(entry *pb.Entry, residents []*Resident) {
	for _, r := range residents {
		j.holder.Pace.Item()
		switch {
		case r.Gone || r.unsaved == 0:
		case r.unsaved == entity.ChangedMotion:
			entry.Moved = append(entry.Moved, r.ID)
			entry.Motions = motioncodec.Append(entry.Motions, &r.Motion)
		case r.CanFollow(r.journaled):
			j.saveDelta(entry, r)
		default:
			j.saveWhole(entry, r)
		}
		r.unsaved = 0
	}
}

// Appended reports that the journal has acknowledged the entry in flight, and lets out what was waiting for it.
func (j *Journal) Appended() {
	h := j.holder
	h.effects.Answers = append(h.effects.Answers, j.writing.answers...)
	h.Notifier.release(j.writing.notices)
	for _, emit := range j.writing.events {
		emit()
	}
	for _, action := range j.writing.actions {
		action()
	}
	h.Exits.savedExits = h.Exits.writingExits
	j.traces.appended()
	j.writing = heldBack{}
	j.inFlight = false
	j.storageFull = false
}
