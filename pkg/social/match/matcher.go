package match

import (
	"cmp"
	"iter"
	"math"
	"slices"
	"time"
)

const (
	// An entry that has waited for overdue is served before any other.
	overdue = 10 * time.Second
	// A match that will be tolerated within foresight keeps its entries from others. Otherwise those would take the
	// neighbours of a very high or low rating, and leave it to wait for a much worse match.
	foresight = 10 * time.Second
)

// rules is what the matcher needs of a queue.
type rules struct {
	teams, teamSize     int
	tolerance, widening int64
}

// toleranceAfter returns how far ratings may differ after a wait.
func (r rules) toleranceAfter(waited time.Duration) int64 {
	return r.tolerance + int64(float64(r.widening)*max(0, waited.Seconds()))
}

// entry is what the matcher needs of a ticket. Its size is from 1 to a team's.
type entry struct {
	size int
	// total is the sum of its players' ratings.
	total  int64
	waited time.Duration
}

func (e entry) rating() int64 { return e.total / int64(e.size) }

// matcher is the state of one search. It names an entry by its place in entries.
type matcher struct {
	rules
	entries []entry
	// ladder has the entries by rating, and rung each one's place on that.
	ladder, rung []int
	taken        []bool
	// free counts the entries that are not taken.
	free sizes
	// reach is the greatest difference of ratings that is worth a look.
	reach  int64
	packer packer
}

// findMatches returns up to limit matches. Each is a list of teams, and each team a list of places in entries.
// No entry is in two, every team is full, and a match's ratings differ by no more than its longest wait tolerates.
func findMatches(entries []entry, r rules, limit int) (matches [][][]int) {
	m := newMatcher(entries, r)
	for _, anchor := range m.anchors() {
		if len(matches) == limit {
			break
		}
		if m.taken[anchor] {
			continue
		}
		teams := m.gatherAround(anchor)
		if teams == nil {
			continue
		}
		spread, waited := m.measure(teams)
		if spread <= r.toleranceAfter(waited+foresight) {
			m.take(teams)
		}
		if spread <= r.toleranceAfter(waited) {
			matches = append(matches, balance(entries, teams))
		}
	}
	return matches
}

func newMatcher(entries []entry, r rules) *matcher {
	m := &matcher{rules: r, entries: entries, rung: make([]int, len(entries)), taken: make([]bool, len(entries)), packer: newPacker(r)}
	for place, e := range entries {
		m.ladder = append(m.ladder, place)
		m.free[e.size]++
		m.reach = max(m.reach, r.toleranceAfter(e.waited+foresight))
	}
	slices.SortFunc(m.ladder, func(a, b int) int {
		return cmp.Or(cmp.Compare(entries[a].rating(), entries[b].rating()), cmp.Compare(a, b))
	})
	for rung, place := range m.ladder {
		m.rung[place] = rung
	}
	return m
}

// anchors returns the order in which entries get a match built around them. After the overdue come the largest parties,
// while there are single players to fill their teams. The rest go up the ladder, which leaves no gaps behind.
func (m *matcher) anchors() []int {
	lateness := func(e entry) time.Duration { return max(0, e.waited-overdue) }
	order := slices.Clone(m.ladder)
	slices.SortFunc(order, func(a, b int) int {
		x, y := m.entries[a], m.entries[b]
		return cmp.Or(cmp.Compare(lateness(y), lateness(x)), cmp.Compare(y.size, x.size), cmp.Compare(m.rung[a], m.rung[b]))
	})
	return order
}

// gatherAround takes in ever more of an entry's neighbours on the ladder, until full teams can be made of them, or returns nil.
func (m *matcher) gatherAround(anchor int) (teams [][]int) {
	first := m.entries[anchor].size
	others := m.free
	others[first]--
	if m.packer.pack(first, others) == nil {
		return nil
	}
	var near sizes
	var bySize [maxTeamSize + 1][]int
	bySize[first] = []int{anchor}
	for place := range m.neighbours(anchor) {
		size := m.entries[place].size
		if near[size] == m.packer.most(size) {
			continue
		}
		near[size]++
		bySize[size] = append(bySize[size], place)
		for _, shape := range m.packer.pack(first, near) {
			var team []int
			for _, size := range shape {
				team = append(team, bySize[size][0])
				bySize[size] = bySize[size][1:]
			}
			teams = append(teams, team)
		}
		if teams != nil {
			break
		}
	}
	return teams
}

// neighbours yields the free entries within reach of one, nearest first.
func (m *matcher) neighbours(anchor int) iter.Seq[int] {
	rating := m.entries[anchor].rating()
	// nextFree returns the first free rung from one, in a direction, and how far its rating is.
	nextFree := func(rung, step int) (int, int64) {
		for ; rung >= 0 && rung < len(m.ladder); rung += step {
			if place := m.ladder[rung]; !m.taken[place] {
				return rung, (m.entries[place].rating() - rating) * int64(step)
			}
		}
		return rung, math.MaxInt64
	}
	return func(yield func(int) bool) {
		below, down := nextFree(m.rung[anchor]-1, -1)
		above, up := nextFree(m.rung[anchor]+1, 1)
		for min(down, up) <= m.reach {
			var rung int
			if down <= up {
				rung = below
				below, down = nextFree(below-1, -1)
			} else {
				rung = above
				above, up = nextFree(above+1, 1)
			}
			if !yield(m.ladder[rung]) {
				return
			}
		}
	}
}

// measure returns how far a match's ratings differ, and its longest wait.
func (m *matcher) measure(teams [][]int) (spread int64, waited time.Duration) {
	var lowest, highest int64 = math.MaxInt64, math.MinInt64
	for _, place := range slices.Concat(teams...) {
		e := m.entries[place]
		lowest = min(lowest, e.rating())
		highest = max(highest, e.rating())
		waited = max(waited, e.waited)
	}
	return highest - lowest, waited
}

func (m *matcher) take(teams [][]int) {
	for _, place := range slices.Concat(teams...) {
		m.taken[place] = true
		m.free[m.entries[place].size]--
	}
}
