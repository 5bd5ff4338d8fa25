package writelog

import (
	"fmt"
	"math"
	"slices"
)

// tolerance covers the rounding of positions, in metres.
const tolerance = 0.02

// Tree is a player's tree as an area's journal has it.
type Tree struct {
	ID                 uint64
	Owner, Area, Label string
	X, Z               float64
}

// Findings is how a world departs from a log.
type Findings struct {
	// Duplicates describes, by id, each tree that stands twice or that no placement explains.
	Duplicates map[uint64]string
	// LostWrites describes, by its index, each acknowledged write whose effect is gone.
	LostWrites map[int]string
}

// Check judges every tree of a world at rest.
func Check(writes []Write, trees []Tree) Findings {
	found := Findings{Duplicates: map[uint64]string{}, LostWrites: Reverted(writes, trees)}
	histories := byTree(writes)
	unanswered := slices.DeleteFunc(slices.Clone(writes), func(w Write) bool { return w.Tree != 0 || w.Outcome != Unknown })
	standing := map[uint64]Tree{}
	for _, tree := range trees {
		if other, twice := standing[tree.ID]; twice {
			found.Duplicates[tree.ID] = fmt.Sprintf("tree %d stands in areas %s and %s", tree.ID, other.Area, tree.Area)
			continue
		}
		standing[tree.ID] = tree
		if histories[tree.ID] != nil {
			continue
		}
		if at := slices.IndexFunc(unanswered, func(w Write) bool { return w.Owner == tree.Owner && standsAt(tree, w) }); at >= 0 {
			unanswered = slices.Delete(unanswered, at, at+1)
		} else {
			found.Duplicates[tree.ID] = fmt.Sprintf("no placement explains %+v", tree)
		}
	}
	for id, history := range histories {
		if _, stands := standing[id]; stands || slices.ContainsFunc(history, func(i int) bool { return writes[i].Kind == Remove }) {
			continue
		}
		for _, i := range history {
			if writes[i].Outcome == Acked {
				found.LostWrites[i] = fmt.Sprintf("tree %d is gone, and with it %+v", id, writes[i])
			}
		}
	}
	return found
}

// Reverted describes, by index, the acknowledged writes that the given trees contradict.
// It says nothing of absent trees, so it also suits a world in which some are migrating.
func Reverted(writes []Write, trees []Tree) map[int]string {
	lost, histories := map[int]string{}, byTree(writes)
	for _, tree := range trees {
		check := func(shows func(Write) bool, kinds ...Kind) {
			last, excused := -1, false
			for _, i := range histories[tree.ID] {
				switch w := writes[i]; {
				case !slices.Contains(kinds, w.Kind):
				case w.Outcome == Acked:
					last = i
				case shows(w):
					// An unanswered write may land at any time, even after a later one.
					excused = true
				}
			}
			if last >= 0 && !excused && !shows(writes[last]) {
				lost[last] = fmt.Sprintf("%+v was acknowledged, but the world has %+v", writes[last], tree)
			}
		}
		check(func(w Write) bool { return w.Label == tree.Label }, Label)
		check(func(w Write) bool { return standsAt(tree, w) }, Place, Move)
		check(func(Write) bool { return false }, Remove)
	}
	return lost
}

// byTree lists the indexes of the writes that may have touched each tree.
func byTree(writes []Write) map[uint64][]int {
	histories := map[uint64][]int{}
	for i, w := range writes {
		if w.Tree != 0 && w.Outcome != Refused {
			histories[w.Tree] = append(histories[w.Tree], i)
		}
	}
	return histories
}

func standsAt(tree Tree, w Write) bool { return math.Hypot(tree.X-w.X, tree.Z-w.Z) <= tolerance }
