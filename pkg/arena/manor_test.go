package arena

import (
	"bytes"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/gametest"
	"github.com/areamesh/areamesh/pkg/motion"
)

func openManor(t *testing.T) (rig, *gametest.Player) {
	a := declare()
	r := rig{gametest.New(t, a.game, gametest.Options{Files: Files(), Scene: ManorScene}), a, t}
	ada := r.Join("ada")
	r.settle()
	return r, ada
}

// reach walks a player to a point, on that point's floor.
func (r rig) reach(p *gametest.Player, x, y, z float64) {
	r.t.Helper()
	goal := motion.Vec{X: x, Y: y, Z: z}
	p.WalkTo(goal)
	r.settle()
	if got := p.Entity().Position(); got.Distance(goal) > 0.5 {
		r.t.Fatalf("the walk to %v ended at %v", goal, got)
	}
}

// nearest returns the entity of a type that is nearest to a player.
func (r rig) nearest(kind string, p *gametest.Player) game.Entity {
	distance := func(e game.Entity) int { return int(100 * e.Position().Distance(p.Entity().Position())) }
	return slices.MinFunc(r.Entities(kind), func(a, b game.Entity) int { return distance(a) - distance(b) })
}

func (r rig) toggleNearestDoor(p *gametest.Player) {
	r.t.Helper()
	r.want(p.CallEntity(r.nearest("door", p).ID(), "toggle", nil, nil), "")
	r.settle()
}

func TestEveryFloorOfTheManorHasSomethingToFetch(t *testing.T) {
	r, ada := openManor(t)
	fetch := func(x, y, z float64) {
		r.reach(ada, x, y, z)
		r.want(ada.CallEntity(r.nearest("item", ada).ID(), "pick_up", nil, nil), "")
	}
	r.reach(ada, 0, 0.5, -1.5)
	r.toggleNearestDoor(ada)
	r.reach(ada, -0.5, -3, 10)
	r.toggleNearestDoor(ada)
	fetch(5, -3, 10)
	r.reach(ada, -5.5, 4.5, 17.8)
	r.toggleNearestDoor(ada)
	fetch(-11, 4.5, 15)
	fetch(11, 8.5, 5)
	r.settle()
	r.wantCarried(ada, Goods{"wood": 100, "coin": 23, "spyglass": 1})
}

func TestTheManorsWolvesStayInUntilTheirDoorOpensAndThenComeUpstairs(t *testing.T) {
	r, ada := openManor(t)
	ada.Teleport(motion.Vec{X: 13, Y: 0.5, Z: 7.8})
	r.Run(10 * time.Second)
	for _, wolf := range r.Entities("wolf") {
		if at := wolf.Position(); at.X < 16 || at.Y > 1 {
			t.Fatalf("a wolf has got out, to %v", at)
		}
	}
	r.wantHealth(ada, 100)

	r.want(ada.CallEntity(r.nearest("door", ada).ID(), "toggle", nil, nil), "")
	// She flees along the gallery, and into the other area.
	ada.Teleport(motion.Vec{X: 5.5, Y: 4.5, Z: 8})
	r.Run(2 * time.Second)
	ada.Teleport(motion.Vec{X: 0, Y: 4.5, Z: 1.5})
	for range 40 {
		r.settle()
		if r.health.points.Get(ada.Entity()) < 100 {
			if wolf := r.nearest("wolf", ada).Position(); math.Abs(wolf.Y-4.5) > 0.1 {
				t.Fatalf("bitten from %v", wolf)
			}
			return
		}
	}
	t.Fatalf("no wolf came; the nearest is at %v", r.nearest("wolf", ada).Position())
}

func TestTheSingleFileHasAllButTheManor(t *testing.T) {
	for _, scene := range []string{"overworld", "home", "dungeon", MatchScene} {
		if !bytes.Contains(World(), []byte("\n  "+scene+":")) {
			t.Errorf("%s is missing", scene)
		}
	}
	if bytes.Contains(World(), []byte(ManorScene)) {
		t.Errorf("the manor is named in\n%s", World())
	}
}
