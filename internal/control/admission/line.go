package admission

import (
	"cmp"
	"slices"
	"time"
)

const (
	// lateness is how long after its time a client may ask, before those behind it are let in first.
	lateness = 3 * time.Second
	// recountPerPlace spaces the counts of a long line, so that they take a small share of the time.
	recountPerPlace = 2 * time.Microsecond
)

// place is one account's. All times are uptimes.
type place struct {
	account string
	// number is the revision that stored it.
	number uint64
	// dueAt is when the client was told to ask again.
	dueAt time.Duration
	// ahead counts those in front who were present at the last count.
	ahead int
	gone  bool
}

func (p *place) isPresent(now time.Duration) bool { return !p.gone && now <= p.dueAt+lateness }

// line is one copy's view of the queue. It does no I/O, and is given the time.
//
// Only those who are present count: a client that does not ask when it was told to keeps its place for a while,
// but nobody waits for it.
type line struct {
	byAccount map[string]*place
	byNumber  map[uint64]*place
	// places also holds those that have gone since the last count. They are in order unless unsorted is set.
	places   []*place
	unsorted bool
	// present counts them as of countedAt, and those added since.
	present   int
	countedAt time.Duration
	progress  progress
}

func newLine() *line { return &line{byAccount: map[string]*place{}, byNumber: map[uint64]*place{}} }

// add takes a stored place, in place of any that the account had.
func (l *line) add(account string, number uint64, dueAt time.Duration) {
	if earlier := l.byAccount[account]; earlier != nil {
		if earlier.number == number {
			return
		}
		l.forget(earlier)
	}
	if len(l.places) > 0 && number < l.places[len(l.places)-1].number {
		l.unsorted = true
	}
	p := &place{account: account, number: number, dueAt: dueAt, ahead: l.present}
	l.present++
	l.places = append(l.places, p)
	l.byAccount[account] = p
	l.byNumber[number] = p
}

// remove takes the news that an account's place is no longer stored.
func (l *line) remove(account string, now time.Duration) {
	p := l.byAccount[account]
	if p == nil {
		return
	}
	// A place that lapses has long been absent, so this one was let in.
	if p.isPresent(now) {
		l.progress.note(now)
	}
	l.forget(p)
}

func (l *line) forget(p *place) {
	p.gone = true
	delete(l.byAccount, p.account)
	delete(l.byNumber, p.number)
}

// expect notes when a place's client is to ask next. News from several copies may come in any order.
func (l *line) expect(number uint64, dueAt time.Duration) {
	if p := l.byNumber[number]; p != nil {
		p.dueAt = max(p.dueAt, dueAt)
	}
}

// count brings present and each place's ahead up to date, unless it has only just done so.
func (l *line) count(now time.Duration) {
	if !l.unsorted && now-l.countedAt < time.Duration(len(l.places))*recountPerPlace {
		return
	}
	l.countedAt = now
	l.places = slices.DeleteFunc(l.places, func(p *place) bool { return p.gone })
	if l.unsorted {
		slices.SortFunc(l.places, func(a, b *place) int { return cmp.Compare(a.number, b.number) })
		l.unsorted = false
	}
	l.present = 0
	for _, p := range l.places {
		p.ahead = l.present
		if p.isPresent(now) {
			l.present++
		}
	}
}

// front returns the accounts that are present ahead of one, or all if it has no place.
// It reports false if that would take a look at more than limit places.
func (l *line) front(account string, now time.Duration, limit int) (ahead []string, found bool) {
	own := l.byAccount[account]
	for i, p := range l.places {
		if p == own {
			break
		}
		if i == limit {
			return nil, false
		}
		if p.isPresent(now) {
			ahead = append(ahead, p.account)
		}
	}
	return ahead, true
}

// lapsed returns up to limit places whose clients were due before a time.
func (l *line) lapsed(dueBefore time.Duration, limit int) []place {
	var found []place
	for _, p := range l.places {
		if !p.gone && p.dueAt < dueBefore && len(found) < limit {
			found = append(found, *p)
		}
	}
	return found
}
