package ops

import (
	"path/filepath"
	"testing"

	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/testkit/natstest"
	"github.com/areamesh/areamesh/internal/testkit/testload"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/tools/internal/e2e/fixture"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
	"github.com/areamesh/areamesh/tools/internal/ops/backup"
	"github.com/areamesh/areamesh/tools/internal/run/dev"
)

func parse(t *testing.T, text string) *worldfile.World {
	t.Helper()
	parsed, err := worldfile.Parse("w.yaml", []byte(text))
	worldtest.Check(t, err)
	return parsed
}

func savedFile(t *testing.T, text string) string {
	return worldtest.WriteFile(t, filepath.Join(t.TempDir(), "w.yaml"), text)
}

// fieldWorld runs fixture.PostGame on a file from fixture.Field.
type fieldWorld struct {
	*worldtest.World
	t *testing.T
}

// startField runs a world with one host, as `dev --world FILE` would. natsURL may be empty.
func startField(t *testing.T, natsURL, text string) fieldWorld {
	return startFieldWith(t, natsURL, func(c *dev.Configs) { c.SceneRoom.WorldFile = savedFile(t, text) })
}

func startFieldWith(t *testing.T, natsURL string, tweak func(*dev.Configs)) fieldWorld {
	w := worldtest.Start(t, worldtest.Options{Game: fixture.PostGame(), File: fixture.Field("builtin", fixture.Wide, ""), Hosts: 1, NatsURL: natsURL, Tweak: tweak})
	return fieldWorld{w, t}
}

func (r fieldWorld) apply(text string) error {
	_, err := r.Console.Apply(r.t.Context(), parse(r.t, text))
	return err
}

func TestAHostThatNeverKnewARemovedSceneClosesItsRoom(t *testing.T) {
	testload.Parallel(t, testload.Light)
	url := natstest.Single(t)
	r := startField(t, url, fixture.Field("first", fixture.Wide, "isle: {"+fixture.Wide+"}"))
	ada := r.Join("Ada")
	_, err := ada.EnterRoom(t.Context(), client.Destination{Scene: "isle"})
	worldtest.Check(t, err)
	fixture.PlacePost(ada, motion.Vec{X: 60})
	worldtest.Check(t, r.Close())

	forced, err := dev.Start(t.Context(), dev.Options{Game: fixture.PostGame(), WorldFile: savedFile(t, fixture.Field("first", fixture.Wide, "")), NatsURL: url, Hosts: 1, Force: true})
	worldtest.Check(t, err)
	worldtest.Check(t, forced.Close())
	r = startField(t, url, fixture.Field("first", fixture.Wide, ""))
	r.AwaitOnlyRooms("field")
	r.Join("Ada").AwaitRoom("field")
	r.Audit(1)
}

func TestDevTakesUpOfflineEditsAndNothingElse(t *testing.T) {
	testload.Parallel(t, testload.Light)
	url := natstest.Single(t)
	r := startField(t, url, fixture.Field("first", fixture.Wide, ""))
	ada := r.Join("Ada")
	fixture.PlacePost(ada, motion.Vec{X: 60})
	ada.LogOut()
	restart := func(tweak func(*dev.Configs)) {
		worldtest.Check(t, r.Close())
		r = startFieldWith(t, url, tweak)
	}
	with := func(text string) func(*dev.Configs) {
		return func(c *dev.Configs) { c.SceneRoom.WorldFile = savedFile(t, text) }
	}
	restart(nil)
	fixture.WantTitle(&r.Operator, "first", "a run without a world file")
	worldtest.Check(t, r.apply(fixture.Field("applied", fixture.Wide, "")))
	restart(with(fixture.Field("first", fixture.Wide, "")))
	fixture.WantTitle(&r.Operator, "applied", "a run with the unchanged file")
	restart(with(fixture.Field("edited", fixture.Wide, "")))
	fixture.WantTitle(&r.Operator, "edited", "an edit")
	restart(with(fixture.Field("first", fixture.Wide, "")))
	fixture.WantTitle(&r.Operator, "first", "undoing the edit")
	restart(with(fixture.Field("shrunk", fixture.Narrow, "")))
	fixture.WantTitle(&r.Operator, "first", "an edit that displaces a player's post")
}

func TestARestoreUnderANewNameKeepsTheAppliedFile(t *testing.T) {
	testload.Parallel(t, testload.Light)
	first := fixture.Field("first", fixture.Wide, "")
	r := startField(t, "", first)
	worldtest.Check(t, r.apply(fixture.Field("applied", fixture.Wide, "")))
	image, _, err := backup.Take(t.Context(), r.Console.Conn, r.Name)
	worldtest.Check(t, err)
	url := natstest.Single(t)
	_, err = backup.Restore(t.Context(), natstest.Connect(t, url), image, "copy", 0)
	worldtest.Check(t, err)
	restored := startFieldWith(t, url, func(c *dev.Configs) {
		c.SceneRoom.WorldFile = savedFile(t, first)
		c.SceneRoom.WorldName = "copy"
	})
	fixture.WantTitle(&restored.Operator, "applied", "a start of the restored world")
}
