package search

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/areamesh/areamesh/internal/model/pb"
)

const (
	// roundsApart is the longest time between the two rounds of a search that a host vouches for.
	// For that long it goes on asking an area that has fallen asleep or retired.
	roundsApart = 5 * time.Second
	// maxSavings bounds what is remembered of one area's saves. Forgetting one can only spoil a search.
	maxSavings = 128
)

// Area is what a search asks of one area.
type Area interface {
	Report(wanted map[uint64]bool) *pb.AreaReport
}

// Reporter answers searches for all the areas of one host. Its answers name only the areas that know something of
// the entities. For the others it vouches: that it has had each since the first round, and that none has forgotten an exit.
//
// Each answer has a mark, which rises with the host's uptime. Whatever could hide an entity moves vouchesFrom
// past the marks of the searches that are under way. The zero value is ready to use, by one task.
type Reporter struct {
	runs map[run]*Entry
	// recent holds the areas that are asked whatever is wanted: all but those that have slept for roundsApart.
	recent map[*Entry]bool
	// retired holds those that have retired and are not forgotten yet, oldest first.
	retired []*Entry

	lastMark, vouchesFrom uint64
	// lostAt is the version of the host's loads at which it last stopped listing an area that is no longer asked.
	lostAt uint64
}

// Entry is an area that a Reporter answers for.
type Entry struct {
	area Area
	run  run
	// askedUntil is when the area leaves the recent ones, if it is resting: asleep or retired.
	askedUntil time.Duration
	resting    bool
	// stowed is set once the area has written the last entry before it is stowed.
	stowed bool
	// removedAt is the version of the host's loads that first lacked the area.
	removedAt uint64
	// savings says at which mark each count of saved exits was first seen, oldest first.
	savings []saving
}

type saving struct{ mark, exits uint64 }

// Add takes an area that has started, and is awake.
func (r *Reporter) Add(id string, epoch uint64, area Area) *Entry {
	// In its first epoch an area remembers its whole life, and so needs no first round.
	if epoch > 1 {
		r.spoilSearches()
	}
	return r.AddReopened(id, epoch, area)
}

// AddReopened is Add for an area that was stowed. It spoils no search: nothing left it for roundsApart before that.
func (r *Reporter) AddReopened(id string, epoch uint64, area Area) *Entry {
	if r.runs == nil {
		r.runs = map[run]*Entry{}
		r.recent = map[*Entry]bool{}
	}
	e := &Entry{area: area, run: run{id, epoch}}
	r.runs[e.run] = e
	r.recent[e] = true
	return e
}

// NoteStowed says that the area's journal has all that it holds, and that it is about to be stowed.
func (e *Entry) NoteStowed() { e.stowed = true }

func (r *Reporter) spoilSearches() { r.vouchesFrom = r.lastMark + 1 }

// Sleep notes that no entity will enter or leave an area until Wake.
func (r *Reporter) Sleep(e *Entry, now time.Duration) {
	e.resting = true
	e.askedUntil = now + roundsApart
}

// Wake ends a Sleep.
func (r *Reporter) Wake(e *Entry) {
	e.resting = false
	r.recent[e] = true
}

// Remove notes that the host has let an area go, and that its loads lack it from a version on.
// An area that has retired may have passed an entity on, and so is asked for a while longer.
// So is one that is being stowed, since a search may have read its map before that.
func (r *Reporter) Remove(e *Entry, loadsVersion uint64, now time.Duration) {
	r.ForgetOldRetired(now)
	e.removedAt = loadsVersion
	if e.stowed || e.area.Report(nil).Retired {
		r.Wake(e)
		r.Sleep(e, now)
		r.retired = append(r.retired, e)
		return
	}
	r.forget(e)
	r.spoilSearches()
}

// ForgetOldRetired lets go of the areas that need no longer be asked. That changes no answer, and frees their memory.
func (r *Reporter) ForgetOldRetired(now time.Duration) {
	for len(r.retired) > 0 && r.retired[0].askedUntil < now {
		r.forget(r.retired[0])
		r.retired[0] = nil
		r.retired = r.retired[1:]
	}
}

func (r *Reporter) forget(e *Entry) {
	delete(r.runs, e.run)
	delete(r.recent, e)
	r.lostAt = max(r.lostAt, e.removedAt)
}

// Answer gives one round's report. sleepers must include every sleeping area that has one of the entities.
func (r *Reporter) Answer(question *pb.Search, sleepers []*Entry, now time.Duration) *pb.HostReport {
	r.ForgetOldRetired(now)
	r.lastMark = max(r.lastMark+1, uint64(now))
	wanted := map[uint64]bool{}
	for _, id := range question.Entities {
		wanted[id] = true
	}
	for _, e := range sleepers {
		r.recent[e] = true
	}
	answer := &pb.HostReport{Mark: r.lastMark}
	// A new map, since a walk over one costs as much as it once held.
	asked := slices.Collect(maps.Keys(r.recent))
	r.recent = map[*Entry]bool{}
	for _, e := range asked {
		report := e.area.Report(wanted)
		r.noteExits(e, report, now)
		if !e.resting || now <= e.askedUntil {
			r.recent[e] = true
		}
		if len(report.Present)+len(report.Exits) > 0 {
			answer.Areas = append(answer.Areas, report)
		}
	}
	slices.SortFunc(answer.Areas, func(a, b *pb.AreaReport) int {
		return cmp.Or(cmp.Compare(a.Area.GetArea(), b.Area.GetArea()), cmp.Compare(a.Epoch, b.Epoch))
	})
	answer.Vouches = r.vouches(question.SecondRound)
	return answer
}

// noteExits spoils the searches that began before an exit was saved which the area has now forgotten.
func (r *Reporter) noteExits(e *Entry, report *pb.AreaReport, now time.Duration) {
	if report.SavedExits < report.AllExits {
		// A failover would undo the exit, so the second round must hear of it.
		e.askedUntil = max(e.askedUntil, now+roundsApart)
	}
	if last := len(e.savings) - 1; report.SavedExits > 0 && (last < 0 || e.savings[last].exits < report.SavedExits) {
		e.savings = append(e.savings[max(0, len(e.savings)+1-maxSavings):], saving{r.lastMark, report.SavedExits})
	}
	if report.ForgottenExits == 0 {
		return
	}
	e.savings = slices.DeleteFunc(e.savings, func(s saving) bool { return s.exits < report.ForgottenExits })
	if len(e.savings) == 0 {
		r.spoilSearches()
	} else {
		r.vouchesFrom = max(r.vouchesFrom, e.savings[0].mark)
	}
}

func (r *Reporter) vouches(round *pb.SecondRound) bool {
	first := round.GetFirstMark()
	if first == 0 || first < r.vouchesFrom || r.lastMark-first > uint64(roundsApart) || round.LoadsVersion < r.lostAt {
		return false
	}
	for area, epoch := range round.Unconfirmed {
		if r.runs[run{area, epoch}] == nil {
			return false
		}
	}
	return true
}
