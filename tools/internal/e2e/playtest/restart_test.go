package playtest

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/storage/natsstore"
	"github.com/areamesh/areamesh/internal/testkit/natstest"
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

// file returns a world file that its title tells apart, with these keys in its first scene, and these other scenes.
func file(title, keys, others string) string {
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
	must(t, err)
	return parsed
}

func saved(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "w.yaml")
	must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

type rig struct {
	*worldtest.World
	t     *testing.T
	store *natsstore.Store
}

// start runs a world with one host, as `dev --world FILE` would. natsURL may be empty.
func start(t *testing.T, natsURL, text string) rig {
	return startWith(t, natsURL, func(c *dev.Configs) { c.SceneRoom.WorldFile = saved(t, text) })
}

func startWith(t *testing.T, natsURL string, tweak func(*dev.Configs)) rig {
	w := worldtest.Start(t, worldtest.Options{Game: postGame(), File: file("builtin", wide, ""), Hosts: 1, NatsURL: natsURL, Tweak: tweak})
	stored, err := natsstore.Open(t.Context(), w.Console.Conn, w.Name)
	must(t, err)
	return rig{w, t, stored}
}

func (r rig) apply(text string) error {
	_, err := r.Console.Apply(r.t.Context(), parse(r.t, text))
	return err
}

func (r rig) place(p *worldtest.Player, at motion.Vec) (id game.ID) {
	r.t.Helper()
	must(r.t, p.Call(r.t.Context(), "place", at, &id))
	return id
}

func (r rig) title() string {
	r.t.Helper()
	stored, err := catalog.ReadWorld(r.t.Context(), r.store.Rooms)
	must(r.t, err)
	return stored.Scenes["field"].Title
}

func (r rig) wantTitle(want, after string) {
	r.t.Helper()
	if got := r.title(); got != want {
		r.t.Fatalf("after %s, the file %q is in force, want %q", after, got, want)
	}
}

func TestAHostThatNeverKnewARemovedSceneClosesItsRoom(t *testing.T) {
	t.Parallel()
	url := natstest.Single(t)
	r := start(t, url, file("first", wide, "isle: {"+wide+"}"))
	ada := r.Join("Ada")
	_, err := ada.EnterRoom(t.Context(), client.Destination{Scene: "isle"})
	must(t, err)
	r.place(ada, motion.Vec{X: 60})
	must(t, r.Close())

	forced, err := dev.Start(t.Context(), dev.Options{Game: postGame(), WorldFile: saved(t, file("first", wide, "")), NatsURL: url, Hosts: 1, Force: true})
	must(t, err)
	must(t, forced.Close())
	r = start(t, url, file("first", wide, ""))
	r.AwaitOnlyRooms("field")
	r.Join("Ada").AwaitRoom("field")
	r.Audit(1)
}

func TestDevTakesUpOfflineEditsAndNothingElse(t *testing.T) {
	t.Parallel()
	url := natstest.Single(t)
	r := start(t, url, file("first", wide, ""))
	ada := r.Join("Ada")
	r.place(ada, motion.Vec{X: 60})
	ada.LogOut()
	restart := func(tweak func(*dev.Configs)) {
		must(t, r.Close())
		r = startWith(t, url, tweak)
	}
	with := func(text string) func(*dev.Configs) {
		return func(c *dev.Configs) { c.SceneRoom.WorldFile = saved(t, text) }
	}
	restart(nil)
	r.wantTitle("first", "a run without a world file")
	must(t, r.apply(file("applied", wide, "")))
	restart(with(file("first", wide, "")))
	r.wantTitle("applied", "a run with the unchanged file")
	restart(with(file("edited", wide, "")))
	r.wantTitle("edited", "an edit")
	restart(with(file("first", wide, "")))
	r.wantTitle("first", "undoing the edit")
	restart(with(file("shrunk", narrow, "")))
	r.wantTitle("first", "an edit that displaces a player's post")
}

func TestARestoreUnderANewNameKeepsTheAppliedFile(t *testing.T) {
	t.Parallel()
	first := file("first", wide, "")
	r := start(t, "", first)
	must(t, r.apply(file("applied", wide, "")))
	image, _, err := backup.Take(t.Context(), r.Console.Conn, r.Name)
	must(t, err)
	url := natstest.Single(t)
	_, err = backup.Restore(t.Context(), natstest.Connect(t, url), image, "copy", 0)
	must(t, err)
	restored := startWith(t, url, func(c *dev.Configs) {
		c.SceneRoom.WorldFile = saved(t, first)
		c.SceneRoom.WorldName = "copy"
	})
	restored.wantTitle("applied", "a start of the restored world")
}
