package match

import (
	"cmp"
	"slices"
)

// maxSplitSteps bounds the search for the best split of two teams. It covers all splits of up to five against five.
const maxSplitSteps = 1024

// balance moves entries between full teams to bring their sums of ratings closer. It splits the strongest and the weakest
// anew for as long as that helps.
func balance(entries []entry, teams [][]int) [][]int {
	strength := func(team []int) (total int64) {
		for _, place := range team {
			total += entries[place].total
		}
		return total
	}
	last := len(teams) - 1
	for range last * 2 {
		slices.SortStableFunc(teams, func(a, b []int) int { return cmp.Compare(strength(a), strength(b)) })
		s := newSplit(entries, teams[0], teams[last], strength(teams[last])-strength(teams[0]))
		s.search(0, 0)
		if s.best[0] == nil {
			break
		}
		teams[0] = s.best[0]
		teams[last] = s.best[1]
		if last == 1 {
			break
		}
	}
	return teams
}

// split is a search for two full teams whose strengths differ by less than gap.
type split struct {
	entries []entry
	// order has the entries of both teams, those that are hardest to make up for first.
	order []int
	// sides is the split so far, and free the places left in each.
	sides [2][]int
	free  [2]int

	best  [2][]int
	gap   int64
	steps int
}

func newSplit(entries []entry, weak, strong []int, gap int64) *split {
	s := &split{entries: entries, order: slices.Concat(weak, strong), gap: gap}
	slices.SortStableFunc(s.order, func(a, b int) int {
		return cmp.Or(cmp.Compare(entries[b].size, entries[a].size), cmp.Compare(entries[b].total, entries[a].total))
	})
	for _, place := range weak {
		s.free[0] += entries[place].size
	}
	s.free[1] = s.free[0]
	return s
}

// search places the entries from next on. lead is how much stronger the first side is so far. Each entry tries the
// weaker side first, so even a search that is cut short has begun with a good split.
func (s *split) search(next int, lead int64) {
	if next == len(s.order) {
		if gap := max(lead, -lead); gap < s.gap {
			s.gap = gap
			s.best = [2][]int{slices.Clone(s.sides[0]), slices.Clone(s.sides[1])}
		}
		return
	}
	e := s.entries[s.order[next]]
	sides := []int{0, 1}
	switch {
	case next == 0:
		// The other side would only give the same splits again.
		sides = sides[:1]
	case lead > 0:
		slices.Reverse(sides)
	}
	for _, side := range sides {
		if s.free[side] < e.size || s.steps == maxSplitSteps {
			continue
		}
		s.steps++
		s.free[side] -= e.size
		s.sides[side] = append(s.sides[side], s.order[next])
		s.search(next+1, lead+e.total*int64(1-2*side))
		s.sides[side] = s.sides[side][:len(s.sides[side])-1]
		s.free[side] += e.size
	}
}
