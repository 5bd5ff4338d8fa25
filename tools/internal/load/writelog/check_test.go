package writelog

import (
	"maps"
	"slices"
	"testing"
)

func TestCheck(t *testing.T) {
	history := []Write{
		{Kind: Place, Owner: "ada", Tree: 1, X: 1, Outcome: Acked},
		{Kind: Label, Tree: 1, Label: "old", Outcome: Acked},
		{Kind: Label, Tree: 1, Label: "new", Outcome: Acked},
		{Kind: Move, Tree: 1, X: 2, Outcome: Acked},
		{Kind: Place, Owner: "ada", Tree: 2, X: 5, Outcome: Acked},
		{Kind: Remove, Tree: 2, Outcome: Acked},
	}
	tree := func(id uint64, label string, x float64) Tree { return Tree{ID: id, Owner: "ada", Label: label, X: x} }
	right, extra := tree(1, "new", 2), tree(3, "", 9)
	unansweredPlace := Write{Kind: Place, Owner: "ada", X: 9}
	for _, c := range []struct {
		name       string
		also       Write
		trees      []Tree
		duplicates []uint64
		lost       []int
	}{
		{name: "all is well", trees: []Tree{right}},
		{name: "a tree stands twice", trees: []Tree{right, right}, duplicates: []uint64{1}},
		{name: "a copy has a new id", trees: []Tree{right, tree(3, "", 1)}, duplicates: []uint64{3}},
		{name: "a tree is gone", lost: []int{0, 1, 2, 3}},
		{name: "a label is lost", trees: []Tree{tree(1, "old", 2)}, lost: []int{2}},
		{name: "a move is lost", trees: []Tree{tree(1, "new", 1)}, lost: []int{3}},
		{name: "a removed tree is back", trees: []Tree{right, tree(2, "", 5)}, lost: []int{5}},
		{name: "an unanswered placement did not land", also: unansweredPlace, trees: []Tree{right}},
		{name: "an unanswered placement landed", also: unansweredPlace, trees: []Tree{right, extra}},
		{name: "an unanswered placement landed twice", also: unansweredPlace, trees: []Tree{right, extra, tree(4, "", 9)}, duplicates: []uint64{4}},
		{name: "an unanswered label landed", also: Write{Kind: Label, Tree: 1, Label: "late"}, trees: []Tree{tree(1, "late", 2)}},
		{name: "an unanswered label excuses no other", also: Write{Kind: Label, Tree: 1, Label: "late"}, trees: []Tree{tree(1, "old", 2)}, lost: []int{2}},
		{name: "an unanswered removal landed", also: Write{Kind: Remove, Tree: 1}},
		{name: "a refused removal excuses nothing", also: Write{Kind: Remove, Tree: 1, Outcome: Refused}, lost: []int{0, 1, 2, 3}},
	} {
		found := Check(append(slices.Clone(history), c.also), c.trees)
		if !slices.Equal(slices.Sorted(maps.Keys(found.Duplicates)), c.duplicates) || !slices.Equal(slices.Sorted(maps.Keys(found.LostWrites)), c.lost) {
			t.Errorf("%s: found %+v, want duplicates %v and lost writes %v", c.name, found, c.duplicates, c.lost)
		}
	}
}

func TestAReadingOwesOnlyWhatWasAcknowledgedBeforeIt(t *testing.T) {
	var l Log
	label := func(text string) {
		l.Record(Write{Kind: Label, Tree: 1, Label: text}, func(w *Write) { w.Outcome = Acked })
	}
	label("stale")
	label("before")
	writes := l.During(func() { label("during") })
	for text, want := range map[string]int{"stale": 1, "before": 0, "during": 0} {
		if lost := Reverted(writes, []Tree{{ID: 1, Label: text}}); len(lost) != want {
			t.Errorf("reading %q: lost %v, want %d", text, lost, want)
		}
	}
}
