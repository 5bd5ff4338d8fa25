package arena

import (
	"strings"
	"testing"

	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/gametest"
)

func TestPlacementIsCheckedAndAnnounced(t *testing.T) {
	r := open(t, 2)
	ada, bo := r.player("ada", at(-5, 25)), r.player("bo", at(9, 25))
	id := r.plant(ada, at(3, 25))
	r.settle()
	if got := heard[placed](r, bo, "entity_placed"); len(got) != 1 || got[0] != (placed{id, "spruce-tree", at(3, 25), "ada"}) {
		t.Errorf("bo heard %+v", got)
	}
	r.want(ada.Call("entity_place", Placement{EntityType: "wolf", X: new(-5.0), Z: new(22.0)}, nil), "unknown_type")
	r.want(ada.Call("entity_place", Placement{EntityType: "spruce-tree"}, nil), "invalid")
	r.want(ada.Call("entity_place", tree(at(-15.1, 25)), nil), "out_of_reach")
	r.want(ada.Call("entity_place", tree(at(1e300, 25)), nil), "out_of_reach")
	r.want(ada.Call("entity_place", tree(at(-5, 30.2)), nil), "overlap")
	r.want(ada.Call("entity_place", tree(at(3.9, 25)), nil), "overlap")
	ada.Teleport(at(-495, 0))
	r.want(ada.Call("entity_place", tree(at(-499.8, 0)), nil), "out_of_bounds")
	r.wantCarried(ada, Goods{"wood": 95})
}

func TestCostAndQuota(t *testing.T) {
	r := open(t, 2)
	ada := r.player("ada", at(-1, -1))
	var last game.ID
	for i := range quota {
		if i == 20 {
			r.want(ada.Call("entity_place", tree(at(-1, -5)), nil), "cannot_afford")
			r.grant(ada, Goods{"wood": 100})
		}
		last = r.plant(ada, at(float64(i%8-1), float64(i/8)))
	}
	r.want(ada.Call("entity_place", tree(at(-1, -5)), nil), "quota")
	r.want(ada.CallEntity(last, "entity_remove", nil, nil), "")
	r.Crash()
	r.settle()
	r.plant(ada, at(6, 3))
}

func TestOnlyTheOwnerChangesATree(t *testing.T) {
	r := open(t, 2)
	ada, bo := r.player("ada", at(-2, 0)), r.player("bo", at(6, 3))
	id := r.plant(ada, at(-6, 0))
	r.plant(bo, at(6, 0))
	for name, value := range map[string]any{"label": "Bo's", "yaw": 1, "position": at(5, 5)} {
		r.want(bo.SetTrait(id, name, value), "forbidden")
	}
	r.want(bo.CallEntity(id, "entity_remove", nil, nil), "forbidden")
	r.want(ada.SetTrait(id, "label", strings.Repeat("é", maxLabel+1)), "invalid")
	r.want(ada.SetTrait(id, "yaw", 100), "invalid")
	r.want(ada.SetTrait(id, "position", at(-2, 11)), "out_of_reach")
	r.want(ada.SetTrait(id, "position", at(6.5, 0)), "overlap")
	r.want(ada.SetTrait(id, "label", "\u202eFir\u2028\u200b"), "")
	r.want(ada.SetTrait(id, "position", at(6, -2)), "")
	r.settle()
	r.want(ada.SetTrait(id, "yaw", 1.5), "")
	e, _ := r.Entity(id)
	if b := r.building; e.Position() != at(6, -2) || b.position.Get(e) != at(6, -2) || b.label.Get(e) != "Fir" || b.yaw.Get(e) != 1.5 || e.Motion().Yaw < 1.49 {
		t.Errorf("the tree is %+v, labelled %q", e.Motion(), b.label.Get(e))
	}
	r.want(bo.Call("entity_place", tree(at(6, -2)), nil), "overlap")
	r.plant(ada, at(-6, 0))
	ada.Teleport(at(-30, 0))
	r.settle()
	r.want(ada.SetTrait(id, "yaw", 0), "out_of_reach")
}

func TestOfTwoTreesOnOneSpotExactlyOneStands(t *testing.T) {
	for _, cut := range []int{1, 2, 4} {
		for lead := range 4 {
			r := open(t, cut)
			players := []*gametest.Player{r.player("ada", at(-5, -5)), r.player("bo", at(5, 5))}
			first := players[0].Send(0, "entity_place", tree(at(-0.2, -0.2)))
			r.Step(lead)
			won := 0
			for i, pending := range []*gametest.Pending{first, players[1].Send(0, "entity_place", tree(at(0.2, 0.2)))} {
				planted := 0
				if err := pending.Wait(nil); err == nil {
					planted = 1
				} else {
					r.want(err, "overlap")
				}
				won += planted
				r.wantCarried(players[i], Goods{"wood": 100 - 5*planted})
				if got := r.building.standing.Get(players[i].Entity()); got != planted {
					t.Errorf("%d trees count as %d", planted, got)
				}
			}
			if standing := len(r.Entities("spruce-tree")); won != 1 || standing != 1 {
				t.Errorf("%d areas, %d ticks apart: %d won and %d stand", cut, lead, won, standing)
			}
		}
	}
}
