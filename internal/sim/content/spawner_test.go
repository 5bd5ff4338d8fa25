package content_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/gametest"
	"github.com/areamesh/areamesh/pkg/motion"
)

// file returns a world file with these types, and these keys in its one scene.
func file(types, scene string) []byte {
	return fmt.Appendf(nil, "name: test\nstart: field\ntypes: {%s}\nscenes:\n  field: {spawn_points: [[-10, 0, 0]], %s}\n", types, scene)
}

func start(t *testing.T, g *game.Game, types, scene string) *gametest.World {
	return gametest.New(t, g, gametest.Options{World: file(types, scene), Cut: 4})
}

func apply(t *testing.T, w *gametest.World, types, scene string) {
	t.Helper()
	if err := w.Apply(file(types, scene)); err != nil {
		t.Fatal(err)
	}
}

func ids(w *gametest.World, kind string) (all []game.ID) {
	for _, e := range w.Entities(kind) {
		all = append(all, e.ID())
	}
	slices.Sort(all)
	return all
}

func expectCount(t *testing.T, w *gametest.World, kind string, want int) {
	t.Helper()
	if got := len(w.Entities(kind)); got != want {
		t.Fatalf("%d of %s, want %d", got, kind, want)
	}
}

func TestSpawnsOnFreeGroundAndRespawns(t *testing.T) {
	w := start(t, game.New(), "rat: {}, gem: {}", `obstacles: [{min: [-3, 0, -20], max: [3, 5, 20]}],
    spawns: {rats: {type: rat, at: [0, 0, 0], count: 30, radius: 12, respawn: 3}, gem: {type: gem, at: [9, 0, 9], count: 1, respawn: 0}}`)
	w.Run(time.Second)
	expectCount(t, w, "rat", 30)
	for _, rat := range w.Entities("rat") {
		if p := rat.Position(); p.Length() > 12 || max(p.X, -p.X) < 3 || p.Y != 0 {
			t.Fatalf("a rat stands at %v", p)
		}
	}
	for _, id := range append(ids(w, "rat")[:10], ids(w, "gem")...) {
		w.Do(id, (*game.Context).Remove)
	}
	w.Run(time.Second)
	w.Crash()
	w.Run(time.Second)
	expectCount(t, w, "rat", 20)
	w.Run(5 * time.Second)
	expectCount(t, w, "rat", 30)
	expectCount(t, w, "gem", 0)
}

func TestApplyAddsChangesAndRemovesSpawns(t *testing.T) {
	const types, gems = "rat: {}, gem: {}", "gems: {type: gem, at: [-30, 0, 30], count: 2, radius: 3}"
	w := start(t, game.New(), types, "spawns: {"+gems+"}")
	w.Run(time.Second)
	kept := ids(w, "gem")
	for _, count := range []int{5, 450, 3} {
		old := ids(w, "rat")
		apply(t, w, types, fmt.Sprintf("spawns: {%s, rats: {type: rat, at: [0, 0, 0], count: %d, radius: 40, respawn: 1}}", gems, count))
		for range 8 {
			w.Step(2)
			w.Crash()
		}
		w.Run(5 * time.Second)
		expectCount(t, w, "rat", count)
		if slices.ContainsFunc(ids(w, "rat"), func(id game.ID) bool { return slices.Contains(old, id) }) {
			t.Fatal("a rat outlived its spawn")
		}
	}
	if got := ids(w, "gem"); len(got) != 2 || !slices.Equal(got, kept) {
		t.Fatalf("the unchanged spawn has %v, had %v", got, kept)
	}
	apply(t, w, "", "")
	w.Run(3 * time.Second)
	for _, kind := range []string{"rat", "gem", "areamesh.spawner"} {
		expectCount(t, w, kind, 0)
	}
}

func TestALargeCountTakesSeveralTicks(t *testing.T) {
	w := start(t, game.New(), "rat: {}", "spawns: {rats: {type: rat, at: [200, 0, 200], count: 10000, radius: 150}}")
	w.Until(func() bool { return len(w.Entities("rat")) > 0 })
	if n := len(w.Entities("rat")); n > 1000 {
		t.Fatalf("%d at once", n)
	}
	w.Run(2 * time.Second)
	expectCount(t, w, "rat", 10000)
}

func TestFailingScriptsDoNotStopSpawners(t *testing.T) {
	w := start(t, game.New(), "rat: {"+script("def on_remove(ctx): fail('no')")+"}", "")
	apply(t, w, "rat: {"+script("def on_remove(ctx): fail('no')")+"}",
		script("def on_reload(ctx): fail('no')")+", spawns: {rat: {type: rat, at: [9, 0, 9], count: 1, respawn: 1}}")
	w.Run(time.Second)
	expectCount(t, w, "rat", 1)
	w.Do(ids(w, "rat")[0], (*game.Context).Remove)
	w.Run(2 * time.Second)
	expectCount(t, w, "rat", 1)
	if failures := w.Failures(); len(failures) < 2 || !strings.Contains(failures[0].Error(), "test.star:1") {
		t.Fatal(failures)
	}
}

func TestSwitchingAIOffStopsSpawnersAndWalks(t *testing.T) {
	const types, spawns = "rat: {ai: {wander: 9}}", "spawns: {rats: {type: rat, at: [30, 0, 30], count: 2}}"
	w := start(t, game.New(), types, "ai: false, "+spawns)
	at := motion.Vec{X: 50, Z: 50}
	rat := w.Spawn("rat", at)
	moved := func() bool {
		e, _ := w.Entity(rat)
		return e.Position() != at
	}
	w.Run(10 * time.Second)
	expectCount(t, w, "rat", 1)
	if moved() {
		t.Fatal("the rat moved")
	}
	apply(t, w, types, spawns)
	w.Until(func() bool { return moved() && len(w.Entities("rat")) == 3 })
}

func TestApplyAddsMovesAndRemovesPortals(t *testing.T) {
	const kept = "kept: {at: [-30, 0, 30], to: back}"
	w := start(t, game.New(), "", "portals: {"+kept+"}")
	w.Run(time.Second)
	first := ids(w, "portal")
	for _, x := range []float64{20, 40} {
		apply(t, w, "", fmt.Sprintf("portals: {%s, moved: {at: [%v, 0, -9], to: back}}", kept, x))
		for range 4 {
			w.Step(2)
			w.Crash()
		}
		w.Run(3 * time.Second)
		expectCount(t, w, "portal", 2)
		moved := slices.ContainsFunc(w.Entities("portal"), func(e game.Entity) bool { return e.Position().X == x })
		if !moved || !slices.Contains(ids(w, "portal"), first[0]) {
			t.Fatalf("moved: %v; the portals are %v, and were %v", moved, ids(w, "portal"), first)
		}
	}
	apply(t, w, "", "")
	w.Run(3 * time.Second)
	expectCount(t, w, "portal", 0)
}
