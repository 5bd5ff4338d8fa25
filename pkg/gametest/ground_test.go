package gametest_test

import (
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/gametest"
	"github.com/areamesh/areamesh/pkg/motion"
)

// plateau is a world whose points all have y = 0, whatever the height of its level ground.
func plateau(height float64, sceneKeys string) []byte {
	return fmt.Appendf(nil, `
name: test
types:
  crate: {size: [1, 1, 1]}
  lamp: {}
scenes:
  main:
    spawn_points: [[10, 0, 10]]
    terrain: {spacing: 1, heights: [[%[1]v, %[1]v], [%[1]v, %[1]v]]}
    spawns: {crate: {type: crate, at: [-20, 0, -20]}}
    portals: {door: {at: [-10, 0, 10], to: home}}
    %[2]s
  home: {kind: single_clone}
`, height, sceneKeys)
}

func wantHeight(t *testing.T, what string, at motion.Vec, height float64) {
	t.Helper()
	if math.Abs(at.Y-height) > 0.001 {
		t.Errorf("%s is at %v, want a height of %v", what, at, height)
	}
}

func TestWhatIsPlacedStandsOnTheGround(t *testing.T) {
	for _, height := range []float64{5, -5} {
		onCuts(t, func(t *testing.T, cut int) {
			w := gametest.New(t, game.New(), gametest.Options{World: plateau(height, ""), Cut: cut})
			ada := w.Join("Ada")
			w.Run(2 * time.Second)
			wantHeight(t, "a new player", ada.Entity().Position(), height)
			w.Do(ada.ID(), func(c *game.Context) { c.Teleport(c.SpawnPoint()) })
			wantHeight(t, "a respawned player", ada.Entity().Position(), height)
			ada.Teleport(motion.Vec{X: 3, Y: -9, Z: 10})
			wantHeight(t, "a player sent under the ground", ada.Entity().Position(), height)
			buried := w.Spawn("crate", motion.Vec{X: 30, Y: -9, Z: 30})
			wantHeight(t, "a crate spawned under the ground", get(t, w, buried).Position(), height)
			wantHeight(t, "the portal", w.Entities("portal")[0].Position(), height)
			ada.WalkTo(at(-10, 10))
			w.Until(func() bool { return ada.Room() != "main" })
		})
	}
}

func TestWhatStoodOnTheGroundFollowsAnEdit(t *testing.T) {
	for name, edit := range map[string]func(*testing.T, *gametest.World, []byte){
		"while running": func(t *testing.T, w *gametest.World, file []byte) {
			if err := w.Apply(file); err != nil {
				t.Fatal(err)
			}
		},
		"while stopped": func(_ *testing.T, w *gametest.World, file []byte) { w.Deploy(game.New(), file) },
	} {
		t.Run(name, func(t *testing.T) {
			onCuts(t, func(t *testing.T, cut int) {
				w := gametest.New(t, game.New(), gametest.Options{World: plateau(0, ""), Cut: cut})
				ada, bo := w.Join("Ada"), w.Join("Bo")
				bo.Leave()
				placed := w.Spawn("crate", at(30, 30))
				hanging := w.Spawn("lamp", motion.Vec{X: 30, Y: 8, Z: 30})
				for _, height := range []float64{5, -3} {
					w.Run(2 * time.Second)
					edit(t, w, plateau(height, ""))
					bo = w.Join("Bo")
					w.Run(3 * time.Second)
					wantHeight(t, "a player", ada.Entity().Position(), height)
					wantHeight(t, "a player who was offline", bo.Entity().Position(), height)
					wantHeight(t, "a thing that the game placed", get(t, w, placed).Position(), height)
					for _, e := range append(w.Entities("crate"), w.Entities("portal")...) {
						wantHeight(t, "a "+e.Type(), e.Position(), height)
					}
					wantHeight(t, "a thing that hangs in the air", get(t, w, hanging).Position(), 8)
					bo.Leave()
				}
			})
		})
	}
}

func TestANewObstacleBuriesNothing(t *testing.T) {
	w := gametest.New(t, game.New(), gametest.Options{World: plateau(0, "")})
	ada := w.Join("Ada")
	w.Run(2 * time.Second)
	if err := w.Apply(plateau(0, "obstacles: [{min: [-50, 0, -50], max: [50, 4, 50]}]")); err != nil {
		t.Fatal(err)
	}
	w.Run(2 * time.Second)
	wantHeight(t, "the player", ada.Entity().Position(), 4)
	wantHeight(t, "the crate", w.Entities("crate")[0].Position(), 4)
	wantHeight(t, "the portal", w.Entities("portal")[0].Position(), 4)
}

func TestWalkToSaysWhetherTheEntityWillGetThere(t *testing.T) {
	const deck = "obstacles: [{min: [20, 2.5, 60], max: [30, 3, 70]}]"
	for _, c := range []struct {
		name, sceneKey string
		to             motion.Vec
		reached        bool
	}{
		{"under a deck", deck, at(25, 66), true},
		{"on a deck without stairs", deck, motion.Vec{X: 25, Y: 3, Z: 66}, false},
		{"outside the scene", deck, at(25, 600), false},
		{"where nothing walks", "ai: false", at(25, 66), false},
	} {
		g := game.New()
		g.Type("wolf")
		w := open(t, g, 1, c.sceneKey)
		w.Do(w.Spawn("wolf", at(25, 50)), func(ctx *game.Context) { want(t, c.name, ctx.WalkTo(c.to, 5), c.reached) })
	}
}

func TestAPlayerWhoFallsOntoThePortalThatTheyLeftByStays(t *testing.T) {
	w := gametest.New(t, game.New(), gametest.Options{World: plateau(5, "")})
	ada := w.Join("Ada")
	w.Run(3 * time.Second)
	ada.WalkTo(at(-10, 10))
	w.Until(func() bool { return ada.Room() != "main" })
	if err := w.Apply(plateau(0, "")); err != nil {
		t.Fatal(err)
	}
	w.Run(time.Second)
	if err := ada.LeaveRoom(); err != nil {
		t.Fatal(err)
	}
	w.Run(3 * time.Second)
	want(t, "room", ada.Room(), "main")
}
