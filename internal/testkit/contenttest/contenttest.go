// Package contenttest makes the small worlds in which a world file's content and scripts are tested.
package contenttest

import (
	"fmt"
	"slices"
	"testing"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/sim/content"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/gametest"
)

// File returns a world file with these types, and these keys in its one scene.
func File(types, scene string) []byte {
	return fmt.Appendf(nil, "name: test\nstart: field\ntypes: {%s}\nscenes:\n  field: {spawn_points: [[-10, 0, 0]], %s}\n", types, scene)
}

// Start runs the world of File, cut into four areas.
func Start(t *testing.T, g *game.Game, types, scene string) *gametest.World {
	return gametest.New(t, g, gametest.Options{World: File(types, scene), Cut: 4})
}

// Apply changes a running world to that of File.
func Apply(t *testing.T, w *gametest.World, types, scene string) {
	t.Helper()
	if err := w.Apply(File(types, scene)); err != nil {
		t.Fatal(err)
	}
}

// IDs returns the ids of a type's entities, in order.
func IDs(w *gametest.World, kind string) (all []game.ID) {
	for _, e := range w.Entities(kind) {
		all = append(all, e.ID())
	}
	slices.Sort(all)
	return all
}

// ExpectCount ends the test unless a type has so many entities.
func ExpectCount(t *testing.T, w *gametest.World, kind string, want int) {
	t.Helper()
	if got := len(w.Entities(kind)); got != want {
		t.Fatalf("%d of %s, want %d", got, kind, want)
	}
}

// Script returns the key that gives a type or a scene a script, called test.star.
func Script(source string) string {
	return fmt.Sprintf("script: {file: test.star, source: %q}", source)
}

// Rules returns a game's rules with those of File added.
func Rules(t *testing.T, g *game.Game, types, scene string) (*entity.Rules, error) {
	t.Helper()
	w, err := worldfile.Parse("world.yaml", File(types, scene))
	if err != nil {
		t.Fatal(err)
	}
	return content.Rules(entity.RulesOf(g), w)
}
