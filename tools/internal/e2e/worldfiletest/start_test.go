package worldfiletest

import (
	"testing"

	"github.com/areamesh/areamesh/internal/testkit/natstest"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
	"github.com/areamesh/areamesh/tools/internal/ops/backup"
	"github.com/areamesh/areamesh/tools/internal/run/dev"
)

func TestAStartUndoesNeitherAnApplyNorAnotherFile(t *testing.T) {
	t.Parallel()
	titled := func(title string) string { return file(title, wide, "") }
	r := start(t, "", titled("first"))
	r.addSceneRoom("")
	r.wantTitle("first", "a second copy started with the built-in world")
	r.addSceneRoom(titled("stray"))
	r.wantTitle("first", "a second copy started with another file")
	r.restartSceneRoom("")
	r.wantTitle("first", "a restart with the built-in world")
	r.restartSceneRoom(titled("second"))
	r.wantTitle("second", "a restart with an edited file")
	r.restartSceneRoom(titled("first"))
	r.wantTitle("second", "a restart with the older file")
	must(t, r.apply(titled("applied")))
	for _, title := range []string{"second", "third"} {
		r.restartSceneRoom(titled(title))
		r.wantTitle("applied", "a restart with the "+title+" file")
	}
	r.restartSceneRoom(titled("applied"))
	r.restartSceneRoom(titled("fourth"))
	r.wantTitle("fourth", "a restart with an edit of the applied file")
}

func TestTheFileOfAStartIsCheckedLikeAnApply(t *testing.T) {
	t.Parallel()
	r := start(t, "", file("first", wide, ""))
	r.place(r.Join("Ada"), motion.Vec{X: 60})
	r.restartSceneRoom(file("shrunk", narrow, ""))
	r.wantTitle("first", "a restart with a file that displaces a player's post")
	r.restartSceneRoom(file("dragons", wide+", spawns: {a: {type: dragon, at: [0, 0, 0]}}", ""))
	r.wantTitle("first", "a restart with a file that does not fit the game")

	must(t, r.Services("area-sim")[0].Stop())
	r.restartSceneRoom(file("second", wide, ""))
	r.wantTitle("first", "a restart while no host can try the file")
	r.Launch("area-sim", nil)
	r.Await(func() error { return worldtest.Unless(r.title() == "second", "the file %q is in force", r.title()) })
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
