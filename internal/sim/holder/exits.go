package holder

import "github.com/areamesh/areamesh/internal/model/pb"

const (
	// A search is over long before an exit is forgotten. If not, it notices, and proves nothing.
	keptExits       = 16384
	keptExitSeconds = 10
	// keptRemovals is how many removed entities the holder can vouch for being gone.
	keptRemovals = 4096
)

// Exits remembers the entities that have lately left the holder, by migration or by removal, so that
// none can slip between the two rounds of a search. None of it is stored.
type Exits struct {
	holder *Holder
	// exits is oldest first. Its first is number forgottenExits+1.
	exits []exit
	// lastExit holds the number of each entity's latest exit.
	lastExit map[uint64]uint64
	// The journal has the exits up to savedExits, and the entry in flight those up to writingExits.
	forgottenExits, savedExits, writingExits uint64
	// removedLately lists the latest removals, oldest first, and wasRemoved holds the same ids.
	removedLately []uint64
	wasRemoved    map[uint64]bool
}

type exit struct{ entity, tick uint64 }

func (ex *Exits) count() uint64 { return ex.forgottenExits + uint64(len(ex.exits)) }

func (ex *Exits) note(id uint64) {
	if ex.lastExit == nil {
		ex.lastExit = map[uint64]uint64{}
	}
	ex.exits = append(ex.exits, exit{id, ex.holder.Clock.Tick})
	ex.lastExit[id] = ex.count()
	if len(ex.exits) > keptExits {
		ex.forgetOldest()
	}
}

// ForgetOld forgets the exits that the journal has, and that no search can still need.
func (ex *Exits) ForgetOld() {
	h := ex.holder
	for ex.forgottenExits < ex.savedExits && h.Clock.Tick-ex.exits[0].tick > h.Clock.Ticks(keptExitSeconds) {
		ex.forgetOldest()
	}
}

func (ex *Exits) forgetOldest() {
	ex.forgottenExits++
	if id := ex.exits[0].entity; ex.lastExit[id] == ex.forgottenExits {
		delete(ex.lastExit, id)
	}
	ex.exits = ex.exits[1:]
}

func (ex *Exits) noteRemoved(id uint64) {
	if ex.wasRemoved == nil {
		ex.wasRemoved = map[uint64]bool{}
	}
	if len(ex.removedLately) == keptRemovals {
		delete(ex.wasRemoved, ex.removedLately[0])
		ex.removedLately = ex.removedLately[1:]
	}
	ex.removedLately = append(ex.removedLately, id)
	ex.wasRemoved[id] = true
}

// WasRemoved reports whether the holder has lately removed an entity. A failover may yet bring it back.
func (ex *Exits) WasRemoved(id uint64) bool { return ex.wasRemoved[id] }

// removedForGood reports whether the holder removed an entity, and no failover can bring it back.
func (ex *Exits) removedForGood(id uint64) bool {
	return ex.WasRemoved(id) && max(ex.lastExit[id], ex.forgottenExits) <= ex.savedExits
}

// Report answers a search for a set of entities. It changes nothing.
func (ex *Exits) Report(wanted map[uint64]bool) *pb.AreaReport {
	h := ex.holder
	report := &pb.AreaReport{
		Area: &pb.Holder{Area: h.ID}, Epoch: h.Epoch, SavedExits: ex.savedExits, ForgottenExits: ex.forgottenExits, AllExits: ex.count(),
	}
	for _, id := range commonKeys(h.byID, wanted) {
		// Nothing can be sent to a parcel, and the vault answers for a woken character.
		if r := h.Find(id); r.Parcel == nil && !r.woken {
			report.Area = h.Address()
			report.Present = append(report.Present, id)
		}
	}
	for _, id := range commonKeys(ex.lastExit, wanted) {
		if report.Exits == nil {
			report.Exits = map[uint64]uint64{}
		}
		report.Exits[id] = ex.lastExit[id]
	}
	return report
}

// commonKeys walks the smaller map, so that a host with thousands of small rooms answers quickly.
func commonKeys[A, B any](first map[uint64]A, second map[uint64]B) (keys []uint64) {
	if len(first) > len(second) {
		return commonKeys(second, first)
	}
	for key := range first {
		if _, both := second[key]; both {
			keys = append(keys, key)
		}
	}
	return keys
}
