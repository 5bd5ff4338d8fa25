package content_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/testkit/contenttest"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/motion"
)

func TestSpawnsOnFreeGroundAndRespawns(t *testing.T) {
	w := contenttest.Start(t, game.New(), "rat: {}, gem: {}", `obstacles: [{min: [-3, 0, -20], max: [3, 5, 20]}],
    spawns: {rats: {type: rat, at: [0, 0, 0], count: 30, radius: 12, respawn: 3}, gem: {type: gem, at: [9, 0, 9], count: 1, respawn: 0}}`)
	w.Run(time.Second)
	contenttest.ExpectCount(t, w, "rat", 30)
	for _, rat := range w.Entities("rat") {
		if p := rat.Position(); p.Length() > 12 || max(p.X, -p.X) < 3 || p.Y != 0 {
			t.Fatalf("a rat stands at %v", p)
		}
	}
	for _, id := range append(contenttest.IDs(w, "rat")[:10], contenttest.IDs(w, "gem")...) {
		w.Do(id, (*game.Context).Remove)
	}
	w.Run(time.Second)
	w.Crash()
	w.Run(time.Second)
	contenttest.ExpectCount(t, w, "rat", 20)
	w.Run(5 * time.Second)
	contenttest.ExpectCount(t, w, "rat", 30)
	contenttest.ExpectCount(t, w, "gem", 0)
}

func TestApplyAddsChangesAndRemovesSpawns(t *testing.T) {
	const types, gems = "rat: {}, gem: {}", "gems: {type: gem, at: [-30, 0, 30], count: 2, radius: 3}"
	w := contenttest.Start(t, game.New(), types, "spawns: {"+gems+"}")
	w.Run(time.Second)
	kept := contenttest.IDs(w, "gem")
	for _, count := range []int{5, 450, 3} {
		old := contenttest.IDs(w, "rat")
		contenttest.Apply(t, w, types, fmt.Sprintf("spawns: {%s, rats: {type: rat, at: [0, 0, 0], count: %d, radius: 40, respawn: 1}}", gems, count))
		for range 8 {
			w.Step(2)
			w.Crash()
		}
		w.Run(5 * time.Second)
		contenttest.ExpectCount(t, w, "rat", count)
		if slices.ContainsFunc(contenttest.IDs(w, "rat"), func(id game.ID) bool { return slices.Contains(old, id) }) {
			t.Fatal("a rat outlived its spawn")
		}
	}
	if got := contenttest.IDs(w, "gem"); len(got) != 2 || !slices.Equal(got, kept) {
		t.Fatalf("the unchanged spawn has %v, had %v", got, kept)
	}
	contenttest.Apply(t, w, "", "")
	w.Run(3 * time.Second)
	for _, kind := range []string{"rat", "gem", "areamesh.spawner"} {
		contenttest.ExpectCount(t, w, kind, 0)
	}
}

func TestALargeCountTakesSeveralTicks(t *testing.T) {
	w := contenttest.Start(t, game.New(), "rat: {}", "spawns: {rats: {type: rat, at: [200, 0, 200], count: 10000, radius: 150}}")
	w.Until(func() bool { return len(w.Entities("rat")) > 0 })
	if n := len(w.Entities("rat")); n > 1000 {
		t.Fatalf("%d at once", n)
	}
	w.Run(2 * time.Second)
	contenttest.ExpectCount(t, w, "rat", 10000)
}

func TestFailingScriptsDoNotStopSpawners(t *testing.T) {
	w := contenttest.Start(t, game.New(), "rat: {"+contenttest.Script("def on_remove(ctx): fail('no')")+"}", "")
	contenttest.Apply(t, w, "rat: {"+contenttest.Script("def on_remove(ctx): fail('no')")+"}",
		contenttest.Script("def on_reload(ctx): fail('no')")+", spawns: {rat: {type: rat, at: [9, 0, 9], count: 1, respawn: 1}}")
	w.Run(time.Second)
	contenttest.ExpectCount(t, w, "rat", 1)
	w.Do(contenttest.IDs(w, "rat")[0], (*game.Context).Remove)
	w.Run(2 * time.Second)
	contenttest.ExpectCount(t, w, "rat", 1)
	if failures := w.Failures(); len(failures) < 2 || !strings.Contains(failures[0].Error(), "test.star:1") {
		t.Fatal(failures)
	}
}

func TestSwitchingAIOffStopsSpawnersAndWalks(t *testing.T) {
	const types, spawns = "rat: {ai: {wander: 9}}", "spawns: {rats: {type: rat, at: [30, 0, 30], count: 2}}"
	w := contenttest.Start(t, game.New(), types, "ai: false, "+spawns)
	at := motion.Vec{X: 50, Z: 50}
	rat := w.Spawn("rat", at)
	moved := func() bool {
		e, _ := w.Entity(rat)
		return e.Position() != at
	}
	w.Run(10 * time.Second)
	contenttest.ExpectCount(t, w, "rat", 1)
	if moved() {
		t.Fatal("the rat moved")
	}
	contenttest.Apply(t, w, types, spawns)
	w.Until(func() bool { return moved() && len(w.Entities("rat")) == 3 })
}

func TestApplyAddsMovesAndRemovesPortals(t *testing.T) {
	const kept = "kept: {at: [-30, 0, 30], to: back}"
	w := contenttest.Start(t, game.New(), "", "portals: {"+kept+"}")
	w.Run(time.Second)
	first := contenttest.IDs(w, "portal")
	for _, x := range []float64{20, 40} {
		contenttest.Apply(t, w, "", fmt.Sprintf("portals: {%s, moved: {at: [%v, 0, -9], to: back}}", kept, x))
		for range 4 {
			w.Step(2)
			w.Crash()
		}
		w.Run(3 * time.Second)
		contenttest.ExpectCount(t, w, "portal", 2)
		moved := slices.ContainsFunc(w.Entities("portal"), func(e game.Entity) bool { return e.Position().X == x })
		if !moved || !slices.Contains(contenttest.IDs(w, "portal"), first[0]) {
			t.Fatalf("moved: %v; the portals are %v, and were %v", moved, contenttest.IDs(w, "portal"), first)
		}
	}
	contenttest.Apply(t, w, "", "")
	w.Run(3 * time.Second)
	contenttest.ExpectCount(t, w, "portal", 0)
}
