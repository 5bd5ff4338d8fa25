package match

import (
	"math"
	"math/bits"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"time"
)

// randomEntries has a party in about one of parties entries.
func randomEntries(luck *rand.Rand, r rules, players, parties int, longestWait time.Duration) (entries []entry) {
	for players > 0 {
		e := entry{size: 1, waited: time.Duration(luck.Int64N(int64(longestWait) + 1))}
		if luck.IntN(parties) == 0 {
			e.size = min(players, 1+luck.IntN(r.teamSize))
		}
		for range e.size {
			e.total += 1500 + int64(300*luck.NormFloat64())
		}
		players -= e.size
		entries = append(entries, e)
	}
	return entries
}

// checkMatches returns the entries that are in no match.
func checkMatches(t *testing.T, entries []entry, r rules, matches [][][]int) (left []entry) {
	t.Helper()
	used := map[int]bool{}
	for _, teams := range matches {
		var ratings []int64
		var longest time.Duration
		for _, team := range teams {
			players := 0
			for _, place := range team {
				if used[place] {
					t.Fatalf("entry %d is used twice", place)
				}
				used[place] = true
				players += entries[place].size
				ratings = append(ratings, entries[place].rating())
				longest = max(longest, entries[place].waited)
			}
			if players != r.teamSize || len(teams) != r.teams {
				t.Fatalf("%+v: one of %d teams has %d players", r, len(teams), players)
			}
		}
		if spread := slices.Max(ratings) - slices.Min(ratings); float64(spread) > float64(r.tolerance)+float64(r.widening)*longest.Seconds() {
			t.Fatalf("%+v: ratings differ by %d after %v", r, spread, longest)
		}
	}
	for place, e := range entries {
		if !used[place] {
			left = append(left, e)
		}
	}
	return left
}

func TestMatchesKeepTheRules(t *testing.T) {
	found := 0
	for seed := range uint64(300) {
		luck := rand.New(rand.NewPCG(seed, 0))
		r := rules{teams: 1 + luck.IntN(5), teamSize: 1 + luck.IntN(12), tolerance: luck.Int64N(300), widening: luck.Int64N(50)}
		entries := randomEntries(luck, r, luck.IntN(300), 1+luck.IntN(5), 20*time.Second)
		before, limit := slices.Clone(entries), 1+luck.IntN(40)
		matches := findMatches(entries, r, limit)
		checkMatches(t, entries, r, matches)
		if len(matches) > limit || !slices.Equal(entries, before) || !reflect.DeepEqual(matches, findMatches(entries, r, limit)) {
			t.Fatalf("seed %d: the matcher is not pure, or found %d matches with the limit %d", seed, len(matches), limit)
		}
		found += len(matches)
	}
	if found < 1000 {
		t.Fatalf("only %d matches were checked", found)
	}
}

// canFill tries every way to put entries in teams that have the given places free.
func canFill(entries []entry, free []int) bool {
	if slices.Max(free) == 0 || len(entries) == 0 {
		return slices.Max(free) == 0
	}
	for team := range free {
		fewer := slices.Clone(free)
		fewer[team] -= entries[0].size
		if fewer[team] >= 0 && canFill(entries[1:], fewer) {
			return true
		}
	}
	return canFill(entries[1:], free)
}

func TestNoMatchIsLeftOnceRatingsDoNotMatter(t *testing.T) {
	for seed := range uint64(500) {
		luck := rand.New(rand.NewPCG(seed, 0))
		r := rules{teams: 2 + luck.IntN(2), teamSize: 2 + luck.IntN(5), tolerance: 10_000}
		entries := randomEntries(luck, r, r.teams*r.teamSize+luck.IntN(8), 1, time.Minute)
		left := checkMatches(t, entries, r, findMatches(entries, r, 100))
		if canFill(left, slices.Repeat([]int{r.teamSize}, r.teams)) {
			t.Fatalf("seed %d, %+v: a match is left in %v", seed, r, left)
		}
	}
}

func TestTwoTeamsOfFiveAreAsEvenAsTheyCanBe(t *testing.T) {
	r := rules{teams: 2, teamSize: 5, tolerance: 10_000}
	checked := 0
	for seed := range uint64(300) {
		entries := randomEntries(rand.New(rand.NewPCG(seed, 0)), r, 10, 4, 0)
		// gap returns the difference if the entries of a bit mask are one team.
		gap := func(mask uint) int64 {
			var lead int64
			players := 0
			for place, e := range entries {
				lead -= e.total
				if mask&(1<<place) != 0 {
					lead += 2 * e.total
					players += e.size
				}
			}
			if players != 5 {
				return math.MaxInt64
			}
			return max(lead, -lead)
		}
		for _, teams := range findMatches(entries, r, 1) {
			var chosen uint
			for _, place := range teams[0] {
				chosen |= 1 << place
			}
			for mask := range uint(1) << len(entries) {
				if gap(mask) < gap(chosen) {
					t.Fatalf("seed %d: the teams differ by %d, and would by %d with %d entries in one", seed, gap(chosen), gap(mask), bits.OnesCount(mask))
				}
			}
			checked++
		}
	}
	if checked < 200 {
		t.Fatalf("only %d matches were checked", checked)
	}
}

func TestToleranceWidensWithWaiting(t *testing.T) {
	r := rules{teams: 2, teamSize: 1, tolerance: 100, widening: 50}
	for waited, want := range map[time.Duration]int{0: 0, 7900 * time.Millisecond: 0, 8 * time.Second: 1} {
		if got := findMatches([]entry{{size: 1, total: 1000, waited: waited}, {size: 1, total: 1500}}, r, 1); len(got) != want {
			t.Errorf("after %v the matches are %v", waited, got)
		}
	}
}

func TestTheOverdueAreNotLeftOver(t *testing.T) {
	entries := []entry{{size: 1, total: 1000}, {size: 1, total: 1010}, {size: 1, total: 1020, waited: time.Minute}}
	if got := findMatches(entries, rules{teams: 2, teamSize: 1, tolerance: 100}, 1); !reflect.DeepEqual(got, [][][]int{{{1}, {2}}}) {
		t.Fatalf("the matches are %v", got)
	}
}

// Greedy matching leaves the highest and the lowest ratings for each other, or parties that make no team.
func TestACrowdLeavesNobodyWaitingLong(t *testing.T) {
	r := rules{teams: 2, teamSize: 5, tolerance: 100, widening: 100}
	var took []time.Duration
	for seed := range uint64(100) {
		entries := randomEntries(rand.New(rand.NewPCG(seed, 0)), r, 1000, 7, 0)
		var waited time.Duration
		for ; len(entries) > 0 && waited < time.Minute; entries = checkMatches(t, entries, r, findMatches(entries, r, maxMatches)) {
			waited += lull
			for i := range entries {
				entries[i].waited = waited
			}
		}
		took = append(took, waited)
	}
	if slowest := slices.Max(took); slowest > 8*time.Second {
		t.Fatalf("the last match was found after %v", slowest)
	}
}

// BenchmarkFindMatches searches a full queue.
func BenchmarkFindMatches(b *testing.B) {
	five := rules{teams: 2, teamSize: 5, tolerance: 100, widening: 50}
	large := rules{teams: 3, teamSize: 21, tolerance: 100, widening: 50}
	luck := rand.New(rand.NewPCG(1, 0))
	for i, c := range []struct {
		rules
		entries []entry
	}{
		{five, randomEntries(luck, five, maxWaiting, 7, time.Second)},
		{five, slices.Repeat([]entry{{size: 3, total: 4500}}, maxWaiting/3)},
		{rules{teams: 2, teamSize: 5, tolerance: 1}, randomEntries(luck, five, maxWaiting, 7, time.Second)},
		{large, randomEntries(luck, large, maxWaiting, 1, time.Minute)},
	} {
		b.Run([]string{"mixed", "only_threes", "strict", "large_teams"}[i], func(b *testing.B) {
			for b.Loop() {
				findMatches(c.entries, c.rules, maxMatches)
			}
		})
	}
}
