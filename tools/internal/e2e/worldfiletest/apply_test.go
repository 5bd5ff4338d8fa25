package worldfiletest

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/areamesh/areamesh/internal/control/impact"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/pkg/arena"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
	"github.com/areamesh/areamesh/tools/internal/ops/console"
)

func TestAShrunkAreaIsRefusedWithWhatItWouldDisplace(t *testing.T) {
	t.Parallel()
	r := start(t, "", file("first", wide, ""))
	post := r.place(r.Join("Ada"), motion.Vec{X: 60})
	if err := r.apply(file("shrunk", narrow, "")); err == nil || !strings.Contains(err.Error(), "post "+post.String()) {
		t.Fatalf("shrinking gives %v, want a refusal that names the post", err)
	}
	r.wantTitle("first", "the refusal")
}

func TestAnUnusedSceneCanBeRemovedAndAddedAgain(t *testing.T) {
	t.Parallel()
	const mistake = "isle: {" + wide + ", spawns: {posts: {type: post, at: [0, 0, 0], count: 9, radius: 30}}}"
	r := start(t, "", file("first", wide, mistake))
	// The two scene entities, the spawner and its posts.
	r.Audit(11)
	must(t, r.apply(file("first", wide, "")))
	r.AwaitOnlyRooms("field")
	r.Audit(0)
	must(t, r.apply(file("first", wide, mistake)))
	r.Await(func() error { return worldtest.Unless(r.Rooms()["isle"] != nil, "the isle has no room") })
	r.Audit(11)
}

func TestADryRunListsAndForceDisplaces(t *testing.T) {
	t.Parallel()
	r := start(t, "", file("first", wide, ""))
	ada := r.Join("Ada")
	own := r.place(ada, motion.Vec{X: 60})
	must(t, ada.Call(t.Context(), "fence", 150, nil))
	shrunk := parse(t, file("shrunk", narrow, ""))
	preview, err := r.Console.Preview(t.Context(), shrunk)
	must(t, err)
	first := slices.IndexFunc(preview.Impacts, func(found *schemas.Impact) bool {
		return found.Entity == uint64(own) && found.Owner == ada.ID && found.Effect == impact.Displaced
	})
	if preview.Affected != 151 || preview.NeedForce != 151 || len(preview.Impacts) != impact.MaxListed || first < 0 {
		t.Fatalf("the preview counts %d and %d, and lists %d, with the first post at %d", preview.Affected, preview.NeedForce, len(preview.Impacts), first)
	}
	r.wantTitle("first", "a dry run")
	_, err = r.Console.ApplyWith(t.Context(), shrunk, console.ApplyOptions{Force: true})
	must(t, err)
	r.Await(func() error {
		entities, err := r.Console.AreaEntities(t.Context(), "east")
		places := map[motion.Vec]bool{}
		for _, e := range entities {
			if at := geo.Vec(e.Position); e.Type == "post" && at.X < 20 {
				places[at] = true
			}
		}
		return worldtest.Unless(len(places) == 151, "the posts stand in %d places inside the area (%v)", len(places), err)
	})
}

func TestAnAreaThatCannotBeReadIsNoPermission(t *testing.T) {
	t.Parallel()
	r := start(t, "", file("first", wide, ""))
	must(t, r.store.Journal.Purge(t.Context(), r.Area("east").Id, 0))
	if err := r.apply(file("shrunk", narrow, "")); err == nil || !strings.Contains(err.Error(), "area east") {
		t.Fatalf("shrinking gives %v, want a refusal that names the area", err)
	}
	r.wantTitle("first", "the refusal")
}

func TestAnOperatorsMigrationTellsTheGame(t *testing.T) {
	t.Parallel()
	w := worldtest.Start(t, worldtest.Options{Game: arena.New(), File: file("first", wide, ""), Hosts: 1})
	ada := w.Join("Ada")
	var tree arena.Created
	must(t, ada.Call(t.Context(), "entity_place", arena.Placement{EntityType: "spruce-tree", X: new(-10.0), Z: new(0.0)}, &tree))
	must(t, w.Console.Migrate(t.Context(), uint64(tree.EntityID), "east"))
	w.Await(func() error {
		seen, _ := ada.Entity(uint64(tree.EntityID))
		var noted motion.Vec
		err := json.Unmarshal(seen.Traits["position"], &noted)
		return worldtest.Unless(noted.X >= 0 && noted == seen.Latest.Position, "the tree is at %v, and its trait says %v (%v)", seen.Latest.Position, noted, err)
	})
}
