package worldfiletest

import (
	"testing"

	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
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
