package ops

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/testkit/testload"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
	"github.com/areamesh/areamesh/tools/internal/run/dev"
)

func answering(word string) string {
	return fmt.Sprintf("def on_request(ctx, sender, name, data):\n    return %q\n", word)
}

func worldFile(player, scene string) string {
	return fmt.Sprintf("name: w\nstart: s\ntypes: {player: {%s}}\nscenes:\n  s: {%s}\n", player, scene)
}

func inline(source string) string { return fmt.Sprintf("script: {file: p.star, source: %q}", source) }

func tryApply(t *testing.T, w *worldtest.World, text string) (bool, error) {
	t.Helper()
	file, err := worldfile.Parse("w.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return w.Console.Apply(t.Context(), file)
}

func apply(t *testing.T, w *worldtest.World, text string) {
	t.Helper()
	if changed, err := tryApply(t, w, text); err != nil || !changed {
		t.Fatalf("applying gives changed=%t, %v", changed, err)
	}
}

func awaitWord(t *testing.T, w *worldtest.World, p *worldtest.Player, want string) {
	t.Helper()
	w.Await(func() error {
		var got string
		err := p.CallEntity(t.Context(), p.EntityID, "word", nil, &got)
		return worldtest.Unless(got == want, "the script answers %q (%v), want %q", got, err, want)
	})
}

func awaitTrait(w *worldtest.World, p *worldtest.Player, of uint64, name, want string) {
	w.Await(func() error {
		e, _ := p.Entity(of)
		return worldtest.Unless(string(e.Traits[name]) == want, "%s is %s, want %s", name, e.Traits[name], want)
	})
}

func TestSavingAppliesAndABadScriptLeavesTheOldOne(t *testing.T) {
	testload.Parallel(t, testload.Light)
	dir := t.TempDir()
	save := func(name, text string) {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	save("w.yaml", worldFile("script: p.star", ""))
	save("p.star", answering("one"))
	w := worldtest.Start(t, worldtest.Options{Game: game.New(), Tweak: func(c *dev.Configs) { c.SceneRoom.WorldFile = filepath.Join(dir, "w.yaml") }})
	ctx, cancel := context.WithCancel(t.Context())
	outcomes, ended := make(chan error, 16), make(chan error)
	go func() { ended <- w.Watch(ctx, func(_ string, err error) { outcomes <- err }) }()
	defer func() {
		cancel()
		if err := <-ended; err != nil {
			t.Error(err)
		}
	}()
	ada := w.Join("Ada")
	awaitWord(t, w, ada, "one")

	save("p.star", answering("second"))
	if err := worldtest.Receive(t, "the change", outcomes); err != nil {
		t.Fatal(err)
	}
	awaitWord(t, w, ada, "second")

	save("p.star", answering("third")+"def (\n")
	if err := worldtest.Receive(t, "the refusal", outcomes); err == nil || !strings.Contains(err.Error(), "p.star:3") {
		t.Fatalf("a bad script gives %v", err)
	}
	awaitWord(t, w, ada, "second")
}

func TestApplyRefusesWithTheReason(t *testing.T) {
	testload.Parallel(t, testload.Light)
	first := worldFile("", "")
	w := worldtest.Start(t, worldtest.Options{Game: game.New(), File: first, Hosts: 1})
	for want, text := range map[string]string{
		"tick_rate cannot change": worldFile("", "tick_rate: 20"),
		"name cannot change":      strings.Replace(first, "name: w", "name: other", 1),
		"dragon":                  worldFile("", "spawns: {a: {type: dragon, at: [0, 0, 0]}}"),
	} {
		if _, err := tryApply(t, w, text); refusal.Code(err) != refusal.Invalid || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want a refusal with %q", err, want)
		}
	}
	if err := w.Services("area-sim")[0].Stop(); err != nil {
		t.Fatal(err)
	}
	if _, err := tryApply(t, w, worldFile("", "title: New")); err == nil || !strings.Contains(err.Error(), "no host") {
		t.Errorf("without a host: %v", err)
	}
	if changed, err := tryApply(t, w, first); changed || err != nil {
		t.Errorf("the first file is no longer in force: changed=%t, %v", changed, err)
	}
}

func TestALargeFileOpensItsNewScenes(t *testing.T) {
	testload.Parallel(t, testload.Light)
	text := worldFile("", "")
	w := worldtest.Start(t, worldtest.Options{Game: game.New(), File: text})
	for i := range 6 {
		text += fmt.Sprintf("  big%d: {kind: multi_clone, %s}\n", i, inline("#"+strings.Repeat("x", 250<<10)))
	}
	apply(t, w, text+"  isle: {areas: {shore: {min: [0, 0, 0], max: [9, 9, 9]}}}\n")
	w.Await(func() error {
		areas, err := w.Console.Areas(t.Context())
		return worldtest.Unless(len(areas) == 2 && areas[0].Online && areas[1].Online, "the areas are %v (%v)", areas, err)
	})
}

func TestClientsHearOnlyOfChangesThatConcernThem(t *testing.T) {
	testload.Parallel(t, testload.Light)
	w := worldtest.Start(t, worldtest.Options{Game: game.New(), File: worldFile("", "")})
	var scenes, areas, obstacles atomic.Int64
	var noPhysics atomic.Bool
	ada := w.JoinWith(client.Options{Name: "Ada", On: client.Handlers{Message: func(m *schemas.ServerMessage) {
		if scene := m.GetScene(); scene != nil {
			scenes.Add(1)
			obstacles.Store(int64(len(scene.Geometry.Obstacles)))
		} else if area := m.GetAreaChanged(); area != nil {
			areas.Add(1)
			noPhysics.Store(area.NoPhysics)
		}
	}}})
	bob := w.Join("Bob")

	isNew := func(f *schemas.Manifest_Field) bool { return f.Name == "a" }
	apply(t, w, worldFile("traits: {a: 1}", "title: New"))
	awaitTrait(w, ada, ada.EntityID, "a", "1")
	w.Await(func() error {
		return worldtest.Unless(slices.ContainsFunc(ada.Manifest().Traits, isNew), "the manifest is still %v", ada.Manifest())
	})
	apply(t, w, worldFile("", "physics: false"))
	w.Await(func() error { return worldtest.Unless(noPhysics.Load(), "physics is still on") })
	if scenes.Load() != 1 || areas.Load() != 2 {
		t.Errorf("the client was told of %d scenes and %d areas, want 1 and 2", scenes.Load(), areas.Load())
	}

	const wall = "obstacles: [{min: [-50, 0, 3], max: [50, 9, 4]}]"
	apply(t, w, worldFile("traits: {b: 2}", wall))
	w.Await(func() error { return worldtest.Unless(obstacles.Load() > 0, "the client has no obstacles") })
	awaitTrait(w, ada, ada.EntityID, "b", "2")
	ada.HeadFor(motion.Vec{Z: 20})
	w.Await(func() error {
		at := ada.Self().Confirmed
		return worldtest.Unless(at.Position.Z > 2 && at.Position.Z < 3 && at.Velocity.Z == 0, "Ada is at %v, not against the wall", at.Position)
	})
	bob.AwaitSight(ada)

	apply(t, w, worldFile("traits: {c: 3}", wall+", view_distance: 0, send_rate: 10"))
	w.Await(func() error {
		return worldtest.Unless(scenes.Load() == 3, "the client was told of %d scenes", scenes.Load())
	})
	awaitTrait(w, ada, bob.EntityID, "c", "3")
}

func TestAStoredEntitySurvivesATraitComingAndGoing(t *testing.T) {
	testload.Parallel(t, testload.Light)
	w := worldtest.Start(t, worldtest.Options{Game: game.New(), File: worldFile("", "")})
	ada, bob := w.Join("Ada"), w.Join("Bob")
	id := ada.EntityID
	// Bob stays, to show when the host has taken a file up.
	returnTo := func(traits, marker string) {
		ada.LogOut()
		apply(t, w, worldFile("traits: {"+traits+marker+": 0}", ""))
		awaitTrait(w, bob, bob.EntityID, marker, "0")
		ada = w.Join("Ada")
		if ada.EntityID != id {
			t.Fatalf("Ada is entity %d, but was %d", ada.EntityID, id)
		}
		awaitTrait(w, ada, id, marker, "0")
	}
	returnTo("gold: 7, ", "added")
	awaitTrait(w, ada, id, "gold", "7")
	returnTo("", "removed")
	returnTo("gold: 99, ", "restored")
	awaitTrait(w, ada, id, "gold", "7")
}
