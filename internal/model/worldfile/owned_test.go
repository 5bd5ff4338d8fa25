package worldfile

import (
	"strings"
	"testing"
)

func TestOwnedIsStoredOnlyWhenFalseAndOnlyForSharedClones(t *testing.T) {
	parse := func(keys string) (*World, error) {
		return Parse("world.yaml", []byte("{name: w, start: s, scenes: {s: {}, t: {"+keys+"}}}"))
	}
	for keys, hasOwners := range map[string]bool{"": true, "owned: true": true, "owned: false": false} {
		w, err := parse("kind: multi_clone, " + keys)
		if err != nil {
			t.Fatal(err)
		}
		stored, err := Parse("world.json", w.JSON())
		if err != nil {
			t.Fatal(err)
		}
		if stored.Scenes["t"].HasOwners() != hasOwners || strings.Contains(string(w.JSON()), "owned") == hasOwners {
			t.Errorf("%q is stored as %s", keys, w.JSON())
		}
	}
	if _, err := parse("kind: single_clone, owned: false"); err == nil || !strings.Contains(err.Error(), "scenes.t.owned: only a multi_clone") {
		t.Errorf("a private room without an owner gave %v", err)
	}
}
