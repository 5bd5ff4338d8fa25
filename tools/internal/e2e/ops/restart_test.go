package ops

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/testkit/natstest"
	"github.com/areamesh/areamesh/internal/testkit/testload"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
	"github.com/areamesh/areamesh/tools/internal/ops/backup"
	"github.com/areamesh/areamesh/tools/internal/run/dev"
)

// The areas of a wide field, and of one that has lost all that lay east of x = 20.
const (
	wide   = "areas: {west: {min: [-90, -9, -90], max: [0, 9, 90]}, east: {min: [0, -9, -90], max: [90, 9, 90]}}"
	narrow = "areas: {west: {min: [-90, -9, -90], max: [0, 9, 90]}, east: {min: [0, -9, -90], max: [20, 9, 90]}}"
)

// fieldFile returns a world file that its title tells apart, with these keys in its first scene, and these other scenes.
func fieldFile(title, keys, others string) string {
	return fmt.Sprintf("name: w\nstart: field\nscenes:\n  field: {title: %s, spawn_points: [[-5, 0, 0]], %s}\n  %s\n", title, keys, others)
}

// postGame lets a player put up a post anywhere, or a fence of them in the east.
func postGame() *game.Game {
	g := game.New()
	post := g.Type("post").Size(motion.Vec{X: 1, Y: 2, Z: 1})
	game.OnRequest(g, "place", func(c *game.Context, at motion.Vec) (game.ID, error) {
		return c.Spawn(post, at, game.OwnedBy(c.Owner())), nil
	})
	game.OnRequest(g, "fence", func(c *game.Context, posts int) (int, error) {
		for i := range posts {
			c.Spawn(post, motion.Vec{X: 30 + float64(i)/3, Z: 9}, game.OwnedBy(c.Owner()))
		}
		return posts, nil
	})
	return g
}

func parse(t *testing.T, text string) *worldfile.World {
	t.Helper()
	parsed, err := worldfile.Parse("w.yaml", []byte(text))
	worldtest.Check(t, err)
	return parsed
}

func savedFile(t *testing.T, text string) string {
	return worldtest.WriteFile(t, filepath.Join(t.TempDir(), "w.yaml"), text)
}

// fieldWorld runs postGame on a file from fieldFile.
type fieldWorld struct {
	*worldtest.World
	t *testing.T
}

// startField runs a world with one host, as `dev --world FILE` would. natsURL may be empty.
func startField(t *testing.T, natsURL, text string) fieldWorld {
	return startFieldWith(t, natsURL, func(c *dev.Configs) { c.SceneRoom.WorldFile = savedFile(t, text) })
}

func startFieldWith(t *testing.T, natsURL string, tweak func(*dev.Configs)) fieldWorld {
	w := worldtest.Start(t, worldtest.Options{Game: postGame(), File: fieldFile("builtin", wide, ""), Hosts: 1, NatsURL: natsURL, Tweak: tweak})
	return fieldWorld{w, t}
}

func (r fieldWorld) apply(text string) error {
	_, err := r.Console.Apply(r.t.Context(), parse(r.t, text))
	return err
}

func (r fieldWorld) place(p *worldtest.Player, at motion.Vec) (id game.ID) {
	r.t.Helper()
	worldtest.Check(r.t, p.Call(r.t.Context(), "place", at, &id))
	return id
}

func (r fieldWorld) title() string {
	r.t.Helper()
	stored, err := catalog.ReadWorld(r.t.Context(), r.Store.Rooms)
	worldtest.Check(r.t, err)
	return stored.Scenes["field"].Title
}

func (r fieldWorld) wantTitle(want, after string) {
	r.t.Helper()
	if got := r.title(); got != want {
		r.t.Fatalf("after %s, the file %q is in force, want %q", after, got, want)
	}
}

func TestAHostThatNeverKnewARemovedSceneClosesItsRoom(t *testing.T) {
	testload.Parallel(t, testload.Light)
	url := natstest.Single(t)
	r := startField(t, url, fieldFile("first", wide, "isle: {"+wide+"}"))
	ada := r.Join("Ada")
	_, err := ada.EnterRoom(t.Context(), client.Destination{Scene: "isle"})
	worldtest.Check(t, err)
	r.place(ada, motion.Vec{X: 60})
	worldtest.Check(t, r.Close())

	forced, err := dev.Start(t.Context(), dev.Options{Game: postGame(), WorldFile: savedFile(t, fieldFile("first", wide, "")), NatsURL: url, Hosts: 1, Force: true})
	worldtest.Check(t, err)
	worldtest.Check(t, forced.Close())
	r = startField(t, url, fieldFile("first", wide, ""))
	r.AwaitOnlyRooms("field")
	r.Join("Ada").AwaitRoom("field")
	r.Audit(1)
}

func TestDevTakesUpOfflineEditsAndNothingElse(t *testing.T) {
	testload.Parallel(t, testload.Light)
	url := natstest.Single(t)
	r := startField(t, url, fieldFile("first", wide, ""))
	ada := r.Join("Ada")
	r.place(ada, motion.Vec{X: 60})
	ada.LogOut()
	restart := func(tweak func(*dev.Configs)) {
		worldtest.Check(t, r.Close())
		r = startFieldWith(t, url, tweak)
	}
	with := func(text string) func(*dev.Configs) {
		return func(c *dev.Configs) { c.SceneRoom.WorldFile = savedFile(t, text) }
	}
	restart(nil)
	r.wantTitle("first", "a run without a world file")
	worldtest.Check(t, r.apply(fieldFile("applied", wide, "")))
	restart(with(fieldFile("first", wide, "")))
	r.wantTitle("applied", "a run with the unchanged file")
	restart(with(fieldFile("edited", wide, "")))
	r.wantTitle("edited", "an edit")
	restart(with(fieldFile("first", wide, "")))
	r.wantTitle("first", "undoing the edit")
	restart(with(fieldFile("shrunk", narrow, "")))
	r.wantTitle("first", "an edit that displaces a player's post")
}

func TestARestoreUnderANewNameKeepsTheAppliedFile(t *testing.T) {
	testload.Parallel(t, testload.Light)
	first := fieldFile("first", wide, "")
	r := startField(t, "", first)
	worldtest.Check(t, r.apply(fieldFile("applied", wide, "")))
	image, _, err := backup.Take(t.Context(), r.Console.Conn, r.Name)
	worldtest.Check(t, err)
	url := natstest.Single(t)
	_, err = backup.Restore(t.Context(), natstest.Connect(t, url), image, "copy", 0)
	worldtest.Check(t, err)
	restored := startFieldWith(t, url, func(c *dev.Configs) {
		c.SceneRoom.WorldFile = savedFile(t, first)
		c.SceneRoom.WorldName = "copy"
	})
	restored.wantTitle("applied", "a start of the restored world")
}
