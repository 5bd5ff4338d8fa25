package gametest_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/testkit/leveltest"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/gametest"
	"github.com/areamesh/areamesh/pkg/motion"
)

const deckWorld = `
name: test
types:
  crate: {size: [0.6, 0.6, 0.6]}
  lamp: {}
scenes:
  main:
    spawn_points: [[5, 6, 5]]
    level: [{file: maps/deck.obj}]
`

// deckAt is the folder of a world whose level is one floor, which spans all four areas of a cut.
func deckAt(height float64) fstest.MapFS {
	return leveltest.Folder(map[string][]byte{"world.yaml": []byte(deckWorld), "maps/deck.obj": leveltest.Floor(-10, -10, 10, 10, height).OBJ()})
}

func TestWhatStoodOnALevelFollowsAnEdit(t *testing.T) {
	for name, edit := range map[string]func(*testing.T, *gametest.World){
		"while running": func(t *testing.T, w *gametest.World) { must(t, w.Apply([]byte(deckWorld))) },
		"while stopped": func(_ *testing.T, w *gametest.World) { w.Deploy(game.New(), []byte(deckWorld)) },
	} {
		t.Run(name, func(t *testing.T) {
			folder := deckAt(6)
			w := gametest.New(t, game.New(), gametest.Options{Files: folder, Cut: 4})
			ada, bo := w.Join("Ada"), w.Join("Bo")
			bo.Leave()
			crate := w.Spawn("crate", motion.Vec{X: -5, Y: 6, Z: -5})
			lamp := w.Spawn("lamp", motion.Vec{X: -5, Y: 12, Z: 5})
			for _, height := range []float64{6.25, 7.5, 4, 4.75} {
				w.Run(2 * time.Second)
				folder["maps/deck.obj"] = deckAt(height)["maps/deck.obj"]
				edit(t, w)
				bo = w.Join("Bo")
				w.Run(2 * time.Second)
				on := fmt.Sprintf(" on a deck at %v", height)
				wantHeight(t, "a player"+on, ada.Entity().Position(), height)
				wantHeight(t, "a player who was offline"+on, bo.Entity().Position(), height)
				wantHeight(t, "a crate"+on, get(t, w, crate).Position(), height)
				wantHeight(t, "a lamp that hangs in the air"+on, get(t, w, lamp).Position(), 12)
				bo.Leave()
			}
		})
	}
}

func TestALevelThatWouldMoveAPlayersThingTakesForce(t *testing.T) {
	folder := deckAt(6)
	w := gametest.New(t, game.New(), gametest.Options{Files: folder})
	crate := w.Spawn("crate", motion.Vec{X: -5, Y: 6, Z: -5}, game.OwnedBy(w.Join("Ada").Entity().Owner()))
	folder["maps/deck.obj"] = deckAt(5)["maps/deck.obj"]
	want(t, "the refusal", refusal.Code(w.Apply([]byte(deckWorld))), "needs_force")

	folder["maps/deck.obj"] = &fstest.MapFile{Data: []byte("v 0 0 0\nf 1 2 3\n")}
	if err := w.ForceApply([]byte(deckWorld)); err == nil || !strings.Contains(err.Error(), "maps/deck.obj") {
		t.Errorf("a broken level gives %v, want the file's name", err)
	}
	w.Crash()
	w.Run(time.Second)
	wantHeight(t, "the crate", get(t, w, crate).Position(), 6)
}
