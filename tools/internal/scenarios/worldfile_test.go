package scenarios

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/control/impact"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/testkit/simulator"
	"github.com/areamesh/areamesh/pkg/arena"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
	"github.com/areamesh/areamesh/tools/internal/e2e/driver"
	"github.com/areamesh/areamesh/tools/internal/e2e/fixture"
	"github.com/areamesh/areamesh/tools/internal/ops/console"
)

var oneHost = map[simulator.Service]int{simulator.Host: 1}

// startField runs a world whose scene-room was given a named file.
func startField(t *testing.T, text string) *world {
	return start(t, setup{Game: fixture.PostGame(), File: text, Copies: oneHost, Configure: func(c *simulator.Configs) { c.SceneRoom.Source = catalog.Named }})
}

func (w *world) apply(text string) error {
	_, err := w.Console.Apply(w.Context(), simulator.ParseFile(text))
	return err
}

// addSceneRoom starts another copy with a file, or with "" the built-in one.
func (w *world) addSceneRoom(text string) {
	w.T.Helper()
	config := &w.sim.Configs.SceneRoom
	config.Source = catalog.Named
	if text == "" {
		config.Source = catalog.BuiltIn
		text = fixture.Field("builtin", fixture.Wide, "")
	}
	config.File = simulator.ParseFile(text)
	w.launch(simulator.SceneRoom)
}

// restartSceneRoom stops every copy first.
func (w *world) restartSceneRoom(text string) {
	w.T.Helper()
	for _, running := range w.sim.Processes(simulator.SceneRoom) {
		w.stop(running)
	}
	w.addSceneRoom(text)
}

func TestAShrunkAreaIsRefusedWithWhatItWouldDisplace(t *testing.T) {
	t.Parallel()
	w := startField(t, fixture.Field("first", fixture.Wide, ""))
	post := fixture.PlacePost(w.Join("Ada"), motion.Vec{X: 60})
	if err := w.apply(fixture.Field("shrunk", fixture.Narrow, "")); err == nil || !strings.Contains(err.Error(), "post "+post.String()) {
		t.Fatalf("shrinking gives %v, want a refusal that names the post", err)
	}
	fixture.WantTitle(&w.Operator, "first", "the refusal")
}

func TestAnUnusedSceneCanBeRemovedAndAddedAgain(t *testing.T) {
	t.Parallel()
	const mistake = "isle: {" + fixture.Wide + ", spawns: {posts: {type: post, at: [0, 0, 0], count: 9, radius: 30}}}"
	w := startField(t, fixture.Field("first", fixture.Wide, mistake))
	// The two scene entities, the spawner and its posts.
	w.Audit(11)
	driver.Check(t, w.apply(fixture.Field("first", fixture.Wide, "")))
	w.AwaitOnlyRooms("field")
	w.Audit(0)
	driver.Check(t, w.apply(fixture.Field("first", fixture.Wide, mistake)))
	w.Await(func() error { return driver.Unless(w.Rooms()["isle"] != nil, "the isle has no room") })
	w.Audit(11)
}

func TestADryRunListsAndForceDisplaces(t *testing.T) {
	t.Parallel()
	w := startField(t, fixture.Field("first", fixture.Wide, ""))
	ada := w.Join("Ada")
	own := fixture.PlacePost(ada, motion.Vec{X: 60})
	driver.Check(t, ada.Call(w.Context(), "fence", 150, nil))
	shrunk := simulator.ParseFile(fixture.Field("shrunk", fixture.Narrow, ""))
	preview, err := w.Console.Preview(w.Context(), shrunk)
	driver.Check(t, err)
	first := slices.IndexFunc(preview.Impacts, func(found *schemas.Impact) bool {
		return found.Entity == uint64(own) && found.Owner == ada.ID && found.Effect == impact.Displaced
	})
	if preview.Affected != 151 || preview.NeedForce != 151 || len(preview.Impacts) != impact.MaxListed || first < 0 {
		t.Fatalf("the preview counts %d and %d, and lists %d, with the first post at %d", preview.Affected, preview.NeedForce, len(preview.Impacts), first)
	}
	fixture.WantTitle(&w.Operator, "first", "a dry run")
	_, err = w.Console.ApplyWith(w.Context(), shrunk, console.ApplyOptions{Force: true})
	driver.Check(t, err)
	w.Await(func() error {
		entities, err := w.Console.AreaEntities(w.Context(), "east")
		places := map[motion.Vec]bool{}
		for _, e := range entities {
			if at := geo.Vec(e.Position); e.Type == "post" && at.X < 20 {
				places[at] = true
			}
		}
		return driver.Unless(len(places) == 151, "the posts stand in %d places inside the area (%v)", len(places), err)
	})
}

func TestAnAreaThatCannotBeReadIsNoPermission(t *testing.T) {
	t.Parallel()
	w := startField(t, fixture.Field("first", fixture.Wide, ""))
	driver.Check(t, w.Store.Journal.Purge(w.Context(), w.Area("east").Id, 0))
	if err := w.apply(fixture.Field("shrunk", fixture.Narrow, "")); err == nil || !strings.Contains(err.Error(), "area east") {
		t.Fatalf("shrinking gives %v, want a refusal that names the area", err)
	}
	fixture.WantTitle(&w.Operator, "first", "the refusal")
}

func TestAnOperatorsMigrationTellsTheGame(t *testing.T) {
	t.Parallel()
	w := start(t, setup{Game: arena.New(), File: fixture.Field("first", fixture.Wide, ""), Copies: oneHost})
	ada := w.Join("Ada")
	var tree arena.Created
	driver.Check(t, ada.Call(w.Context(), "entity_place", arena.Placement{EntityType: "spruce-tree", X: new(-10.0), Z: new(0.0)}, &tree))
	driver.Check(t, w.Console.Migrate(w.Context(), uint64(tree.EntityID), "east"))
	w.Await(func() error {
		seen, _ := ada.Entity(uint64(tree.EntityID))
		var noted motion.Vec
		err := json.Unmarshal(seen.Traits["position"], &noted)
		return driver.Unless(noted.X >= 0 && noted == seen.Latest.Position, "the tree is at %v, and its trait says %v (%v)", seen.Latest.Position, noted, err)
	})
}

func TestAStartUndoesNeitherAnApplyNorAnotherFile(t *testing.T) {
	t.Parallel()
	titled := func(title string) string { return fixture.Field(title, fixture.Wide, "") }
	w := startField(t, titled("first"))
	w.addSceneRoom("")
	fixture.WantTitle(&w.Operator, "first", "a second copy started with the built-in world")
	w.addSceneRoom(titled("other"))
	fixture.WantTitle(&w.Operator, "first", "a second copy started with another file")
	w.restartSceneRoom("")
	fixture.WantTitle(&w.Operator, "first", "a restart with the built-in world")
	w.restartSceneRoom(titled("second"))
	fixture.WantTitle(&w.Operator, "second", "a restart with an edited file")
	w.restartSceneRoom(titled("first"))
	fixture.WantTitle(&w.Operator, "second", "a restart with the older file")
	driver.Check(t, w.apply(titled("applied")))
	for _, title := range []string{"second", "third"} {
		w.restartSceneRoom(titled(title))
		fixture.WantTitle(&w.Operator, "applied", "a restart with the "+title+" file")
	}
	w.restartSceneRoom(titled("applied"))
	w.restartSceneRoom(titled("fourth"))
	fixture.WantTitle(&w.Operator, "fourth", "a restart with an edit of the applied file")
}

func TestTheFileOfAStartIsCheckedLikeAnApply(t *testing.T) {
	t.Parallel()
	w := startField(t, fixture.Field("first", fixture.Wide, ""))
	fixture.PlacePost(w.Join("Ada"), motion.Vec{X: 60})
	w.restartSceneRoom(fixture.Field("shrunk", fixture.Narrow, ""))
	fixture.WantTitle(&w.Operator, "first", "a restart with a file that displaces a player's post")
	w.restartSceneRoom(fixture.Field("dragons", fixture.Wide+", spawns: {a: {type: dragon, at: [0, 0, 0]}}", ""))
	fixture.WantTitle(&w.Operator, "first", "a restart with a file that does not fit the game")

	w.stop(w.sim.Processes(simulator.Host)[0])
	w.restartSceneRoom(fixture.Field("second", fixture.Wide, ""))
	fixture.WantTitle(&w.Operator, "first", "a restart while no host can try the file")
	w.launch(simulator.Host)
	w.Await(func() error {
		return driver.Unless(fixture.Title(&w.Operator) == "second", "the file %q is in force", fixture.Title(&w.Operator))
	})
}
