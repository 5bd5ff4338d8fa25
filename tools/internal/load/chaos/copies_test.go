package chaos

import (
	"slices"
	"testing"
)

func TestCopiesDifferWhereANodeLacksAMessageOrHasAnother(t *testing.T) {
	got := differencesOf(map[string]streamCopy{
		"a": {1: "x", 2: "y", 3: "z"},
		"b": {1: "x", 3: "z"},
		"c": {1: "x", 2: "y", 3: "w"},
	})
	want := []string{"message 2, a: y, b: none, c: y", "message 3, a: z, b: z, c: w"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
