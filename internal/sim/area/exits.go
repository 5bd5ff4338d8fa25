package area

import "github.com/areamesh/areamesh/internal/model/pb"

// A search is over long before an exit is forgotten. If not, it notices, and proves nothing.
const (
	keptExits       = 16384
	keptExitSeconds = 10
)

// exitLog remembers the entities that have lately left the area, by migration or by removal, so that
// none can slip between the two rounds of a search. None of it is stored.
type exitLog struct {
	// exits is oldest first. Its first is number forgottenExits+1.
	exits []exit
	// lastExit holds the number of each entity's latest exit.
	lastExit map[uint64]uint64
	// The journal has the exits up to savedExits, and the entry in flight those up to writingExits.
	forgottenExits, savedExits, writingExits uint64
}

type exit struct{ entity, tick uint64 }

func (l *exitLog) countExits() uint64 { return l.forgottenExits + uint64(len(l.exits)) }

func (a *Area) noteExit(id uint64) {
	if a.lastExit == nil {
		a.lastExit = map[uint64]uint64{}
	}
	a.exits = append(a.exits, exit{id, a.tick})
	a.lastExit[id] = a.countExits()
	if len(a.exits) > keptExits {
		a.forgetExit()
	}
}

func (a *Area) forgetOldExits() {
	for a.forgottenExits < a.savedExits && a.tick-a.exits[0].tick > a.ticks(keptExitSeconds) {
		a.forgetExit()
	}
}

func (l *exitLog) forgetExit() {
	l.forgottenExits++
	if id := l.exits[0].entity; l.lastExit[id] == l.forgottenExits {
		delete(l.lastExit, id)
	}
	l.exits = l.exits[1:]
}

// removedForGood reports whether the area removed an entity, and no failover can bring it back.
func (a *Area) removedForGood(id uint64) bool {
	return a.wasRemoved[id] && max(a.lastExit[id], a.forgottenExits) <= a.savedExits
}

// Report answers a search for a set of entities. It changes nothing.
func (a *Area) Report(wanted map[uint64]bool) *pb.AreaReport {
	report := &pb.AreaReport{
		Area: &pb.Holder{Area: a.ID}, Epoch: a.Epoch, SavedExits: a.savedExits, ForgottenExits: a.forgottenExits,
		Retired: a.retired && !a.waiting.retired && !a.writing.retired,
	}
	for _, id := range commonKeys(a.residents, wanted) {
		// Nothing can be sent to a parcel.
		if a.residents[id].Parcel == nil {
			report.Area = a.address()
			report.Present = append(report.Present, id)
		}
	}
	for _, id := range commonKeys(a.lastExit, wanted) {
		if report.Exits == nil {
			report.Exits = map[uint64]uint64{}
		}
		report.Exits[id] = a.lastExit[id]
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
