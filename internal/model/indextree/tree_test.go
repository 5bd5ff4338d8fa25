package indextree

import (
	"flag"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"
)

var seeds = flag.Uint64("seeds", 4, "the seeds of each seeded test")

func eachSeed(t *testing.T, shape Shape, test func(*rig)) {
	for seed := range *seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { test(newRig(t, seed, shape)) })
	}
}

// change makes a random update, with many ties. Some names start with others.
func (r *rig) change(members, percentRemoved int) {
	name := fmt.Sprint("é", r.random.IntN(members))
	switch old, known := r.model[name]; {
	case r.random.IntN(100) < percentRemoved:
		r.remove(name)
	case known && r.random.IntN(4) == 0:
		r.set(name, old.Score, fmt.Sprint(r.random.IntN(2)))
	default:
		r.set(name, float64(r.random.IntN(60)-30)/2, "0")
	}
}

func (r *rig) removeAll() {
	for _, name := range slices.Sorted(maps.Keys(r.model)) {
		r.remove(name)
		r.deliver(r.random.IntN(20))
	}
}

func (r *rig) wantNothingLeft() {
	r.t.Helper()
	r.check()
	for range Sweeps {
		r.sweep()
	}
	if len(r.nodes) > 0 {
		r.t.Fatalf("%d nodes are left: %s", len(r.nodes), encode(r.nodes))
	}
}

func TestABoardComesToWhatASortedSliceDoesInAnyOrder(t *testing.T) {
	seen := map[string]int{}
	eachSeed(t, tiny, func(r *rig) {
		r.seen = seen
		for _, percentRemoved := range []int{5, 90, 30} {
			pace := r.random.IntN(40)
			for range 250 {
				r.change(150, percentRemoved)
				r.deliver(r.random.IntN(1 + pace))
			}
			r.check()
			r.sweep()
		}
		r.removeAll()
		r.wantNothingLeft()
	})
	for _, what := range []string{"a merge", "a merge into a leaf that is gone", "the end of a branch", "a split in several", "four levels", "a full leaf"} {
		if seen[what] == 0 {
			t.Errorf("no seed had %s", what)
		}
	}
}

func TestADropUndoesEarlierUpdatesAndNoLaterOne(t *testing.T) {
	eachSeed(t, tiny, func(r *rig) {
		for range 4 {
			for range r.random.IntN(200) {
				r.change(100, 15)
				r.deliver(r.random.IntN(20))
			}
			r.drop()
			for range r.random.IntN(40) {
				r.change(100, 15)
			}
			if r.random.IntN(2) == 0 {
				r.check()
			}
		}
		r.drop()
		r.settle()
		if len(r.nodes) != 1 || len(r.nodes[Root].Rows) > 0 {
			t.Fatalf("a dropped board has %s", encode(r.nodes))
		}
		r.wantNothingLeft()
	})
}

func TestPagesHaveEachUnchangedMemberOnceWhileOthersChange(t *testing.T) {
	eachSeed(t, tiny, func(r *rig) {
		for i := range 30 {
			r.set(fmt.Sprint("still", i), float64(r.random.IntN(60)-30)/2, "")
		}
		r.settle()
		want := r.sorted()
		for _, percentRemoved := range []int{0, 0, 100, 100, 40} {
			changes := 150
			all := r.list(1+r.random.IntN(6), func() {
				if changes > 0 {
					r.change(60, percentRemoved)
					// Setting what a member has is no change.
					same := want[r.random.IntN(len(want))]
					r.set(same.Member, same.Score, "")
					changes--
				}
				r.deliver(r.random.IntN(60))
			})
			still := slices.DeleteFunc(all, func(e Entry) bool { return !strings.HasPrefix(e.Member, "still") })
			for i := range still {
				still[i].Rank = i + 1
			}
			r.same("the unchanged members", still, want)
		}
	})
}

func TestARemovalOutweighsALateUpdateUntilItsLastSweep(t *testing.T) {
	r := newRig(t, 0, tiny)
	r.set("ada", 1, "")
	late := append(r.underWay, r.held...)
	r.underWay, r.held = nil, nil
	r.remove("ada")
	r.settle()
	for range Sweeps - 1 {
		r.sweep()
	}
	r.underWay = late
	r.wantNothingLeft()
}

func TestLeavesMergeAsABoardThinsOut(t *testing.T) {
	r := newRig(t, 1, Standard)
	for i := range 3000 {
		r.set(fmt.Sprint(i), float64(i), "")
		r.deliver(20)
	}
	r.settle()
	before := len(r.nodes)
	for _, i := range r.random.Perm(3000) {
		if i%50 != 0 {
			r.remove(fmt.Sprint(i))
			r.deliver(20)
		}
	}
	r.settle()
	for range Sweeps {
		r.sweep()
	}
	r.check()
	top, _ := SearchPage(testBoard, "", 60)
	if page := r.ask(top, nothing); len(page.Entries) != 60 || len(r.nodes) > before/3 {
		t.Errorf("the top has %d of 60 entries, and %d of %d nodes are left", len(page.Entries), len(r.nodes), before)
	}
}

// The rig fails for any message, answer or node that is too large.
func TestABurstOfTheLargestMembersStaysWithinTheLimits(t *testing.T) {
	r := newRig(t, 1, Standard)
	quotes := strings.Repeat(`"`, 60)
	for i := range 1200 {
		r.set(fmt.Sprintf("%s%04d", quotes, i), -math.Pi*1e-300, strings.Repeat("<", 254))
	}
	r.check()
	if r.seen["a full leaf"] == 0 {
		t.Error("no leaf was ever full")
	}
	r.same("pages of 100", r.list(100, nothing), r.sorted())
	page := r.ask(SearchMember(testBoard, quotes+"0600", 25), nothing)
	first := page.Entries[0].Rank
	if first >= 601 || first+len(page.Entries) <= 602 {
		t.Fatalf("%d entries from rank %d are not around 601", len(page.Entries), first)
	}
	r.same("a page that is cut short", page.Entries, r.sorted()[first-1:][:len(page.Entries)])
}

func TestScoresOfEverySizeKeepTheirOrder(t *testing.T) {
	for seed := range uint64(2) {
		r := newRig(t, seed, tiny)
		for i, score := range []float64{0, 1, -1, 0.1, -0.1, 1<<53 - 1, 1 - 1<<53, 1<<53 - 2, math.SmallestNonzeroFloat64, -math.SmallestNonzeroFloat64} {
			r.set(fmt.Sprint(i), score, "")
		}
		r.check()
	}
}

func TestABuiltBoardBehavesAsAGrownOne(t *testing.T) {
	eachSeed(t, tiny, func(r *rig) {
		for range 200 {
			r.change(1000, 0)
			r.deliver(30)
		}
		r.check()
		grown := len(r.nodes)
		r.nodes = Build(tiny, r.descending, testBoard, slices.Collect(maps.Values(r.model)), r.newID)
		if built := len(r.nodes); built < grown/2 || built > grown*2 {
			t.Errorf("%d nodes were built, and %d grown", built, grown)
		}
		r.check()
		for range 200 {
			r.change(1000, 30)
			r.deliver(r.random.IntN(30))
		}
		r.check()
		r.removeAll()
		r.wantNothingLeft()
	})
}
