package arena

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/areamesh/areamesh/pkg/gametest"
)

// playMatch has four players, one in each quarter, and describes how they end up.
func playMatch(t *testing.T, cut int) string {
	r := open(t, cut)
	ada, bo := r.player("ada", at(-6, -6)), r.player("bo", at(6, -6))
	cy, di := r.player("cy", at(-6, 6)), r.player("di", at(6, 6))
	gem := r.item(at(1, 1), Goods{"gem": 2})

	shield := r.plant(bo, at(0, -6))
	r.want(ada.Call("entity_place", tree(at(-0.5, -6)), nil), "overlap")
	r.plant(cy, at(1, 10))
	r.settle()
	r.shoot(ada, at(6, -6), 2)
	r.wantHealth(bo, 100)
	r.want(bo.SetTrait(shield, "position", at(-1, -10)), "")
	r.settle()
	r.shoot(ada, at(6, -6), 4)

	for range 2 {
		r.want(di.Call("projectile_fire", launchAt(di, at(-6, -6)), nil), "")
		r.Run(time.Second)
	}
	cy.WalkTo(at(-1, 1))
	r.want(cy.CallEntity(gem, "pick_up", nil, nil), "")
	r.settle()
	r.want(di.Call("trade_accept", r.offer(cy, di, Goods{"gem": 1}, Goods{"wood": 40}), nil), "")
	r.want(di.CallEntity(r.plant(di, at(5, -2)), "entity_remove", nil, nil), "")
	r.Run(respawnWait)

	var lines []string
	for _, p := range []*gametest.Player{ada, bo, cy, di} {
		e := p.Entity()
		lines = append(lines, fmt.Sprint(e.Owner(), " ", r.scores()[e.Owner()], r.carried(p), r.health.points.Get(e), r.building.standing.Get(e)))
	}
	for _, e := range r.Entities("spruce-tree") {
		lines = append(lines, fmt.Sprint("tree ", e.Owner(), " ", e.Position()))
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}

func TestAMatchEndsTheSameOnOneAreaAndOnFour(t *testing.T) {
	const want = `ada {ada 1 1} map[wood:100] 100 0
bo {bo 0 1} map[wood:95] 100 1
cy { 0 0} map[gem:1 wood:135] 100 1
di {di 1 0} map[gem:1 wood:55] 100 0
tree bo {-1 0 -10}
tree cy {1 0 10}`
	for _, cut := range []int{1, 4} {
		if got := playMatch(t, cut); got != want {
			t.Errorf("on %d areas:\n%s\nwant:\n%s", cut, got, want)
		}
	}
}

func TestTheBuiltInWorld(t *testing.T) {
	r := openFile(t, World(), 0)
	ada := r.Join("ada")
	spawn := ada.Entity().Position()
	for range 30 {
		r.Run(time.Second)
		for _, wolf := range r.Entities("wolf") {
			if wolf.Position().Distance(spawn) < 150 {
				t.Fatalf("a wolf is at %v, near the spawn point", wolf.Position())
			}
		}
	}
	for kind, want := range map[string]int{"deer": 4, "villager": 4, "guard": 1, "wolf": 6, "item": 6, "scoreboard": 1} {
		if got := len(r.Entities(kind)); got != want {
			t.Errorf("%d of %s, want %d", got, kind, want)
		}
	}
	if got := r.health.points.Get(r.Entities("deer")[0]); got != 50 {
		t.Errorf("a deer has %d health", got)
	}
	for _, item := range r.Entities("item") {
		ada.WalkTo(item.Position())
		r.want(ada.CallEntity(item.ID(), "pick_up", nil, nil), "")
	}
	r.settle()
	r.wantCarried(ada, Goods{"wood": 140, "coin": 6})

	ada.Teleport(at(-82, 340))
	r.settle()
	if hillTree, _ := r.Entity(r.plant(ada, at(-80, 340))); hillTree.Position().Y != 10 {
		t.Errorf("a tree on the hill stands at %v", hillTree.Position())
	}
}

func TestTheWellsScriptGivesWater(t *testing.T) {
	r := openFile(t, World(), 0)
	ada := r.player("ada", at(46, 5))
	well := r.Entities("well")[0].ID()
	r.want(ada.CallEntity(well, "draw", nil, nil), "out_of_reach")
	ada.WalkTo(at(46, 10))
	r.want(ada.CallEntity(well, "draw", nil, nil), "")
	r.want(ada.CallEntity(well, "draw", nil, nil), "empty")
	r.Run(11 * time.Second)
	r.want(ada.CallEntity(well, "draw", nil, nil), "")
	r.settle()
	r.wantCarried(ada, Goods{"wood": 100, "water": 2})
}

func TestTheOtherScenesOpen(t *testing.T) {
	for scene, wolves := range map[string]int{"home": 0, "dungeon": 3} {
		w := gametest.New(t, New(), gametest.Options{World: World(), Scene: scene})
		w.Join("ada")
		w.Run(time.Second)
		if got := len(w.Entities("wolf")); got != wolves {
			t.Errorf("%s has %d wolves", scene, got)
		}
	}
}
