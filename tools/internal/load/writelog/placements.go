package writelog

import (
	"fmt"
	"slices"
)

// Placement is an item of the outbox "placements".
type Placement struct {
	ItemID string
	Tree   uint64
	Owner  string
}

// Placed returns the owner of each tree that was ever placed in a world at rest. A player fells only the
// trees that they were told of, so one whose placement got no answer still stands.
func Placed(writes []Write, trees []Tree) map[uint64]string {
	owners := map[uint64]string{}
	for _, w := range writes {
		if w.Kind == Place && w.Outcome == Acked {
			owners[w.Tree] = w.Owner
		}
	}
	for _, tree := range trees {
		owners[tree.ID] = tree.Owner
	}
	return owners
}

// CheckOutbox describes how an outbox differs from what was placed, and counts its items. Repeats under one id count as one.
func CheckOutbox(items []Placement, placed map[uint64]string) (distinct int, problems []string) {
	byID, byTree := map[string]Placement{}, map[uint64]bool{}
	for _, item := range items {
		earlier, repeated := byID[item.ItemID]
		switch {
		case repeated && earlier == item:
			continue
		case repeated:
			problems = append(problems, fmt.Sprintf("the outbox has both %+v and %+v", earlier, item))
		case byTree[item.Tree]:
			problems = append(problems, fmt.Sprintf("the outbox has tree %d under two ids", item.Tree))
		case placed[item.Tree] != item.Owner:
			problems = append(problems, fmt.Sprintf("the outbox has %+v, which that player did not place", item))
		}
		byID[item.ItemID] = item
		byTree[item.Tree] = true
	}
	for tree, owner := range placed {
		if !byTree[tree] {
			problems = append(problems, fmt.Sprintf("the outbox lacks tree %d of %s", tree, owner))
		}
	}
	slices.Sort(problems)
	return len(byID), problems
}
