package arena

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/areamesh/areamesh/pkg/gametest"
)

func TestAGrantReachesAPlayerOnlineOrNot(t *testing.T) {
	r := open(t, 2)
	ada := r.Join("Ada")
	var totals Goods
	r.want(r.Command(ada.Address(), "grant", Goods{"coin": 5, "wood": 1}, &totals), "")
	if !maps.Equal(totals, Goods{"coin": 5, "wood": 101}) {
		t.Errorf("the answer is %v", totals)
	}
	ada.Leave()
	for range 2 {
		r.want(r.CommandWithKey("order 1", ada.Address(), "grant", Goods{"coin": 2}, nil), "")
	}
	r.wantCarried(r.Join("Ada"), Goods{"coin": 7, "wood": 101})
}

func TestAGrantGivesAllOrNothing(t *testing.T) {
	r := open(t, 1)
	ada := r.Join("Ada")
	full, tooMany := Goods{"wood": startingWood}, Goods{}
	for kind := range maxKinds - 1 {
		full[fmt.Sprint("kind", kind)] = 1
		r.grant(ada, Goods{fmt.Sprint("kind", kind): 1})
	}
	for kind := range maxBundle + 1 {
		tooMany[fmt.Sprint("kind", kind)] = 1
	}
	refuseAll := func() {
		t.Helper()
		for _, bad := range []any{nil, Goods{}, Goods{"wood": 0}, Goods{"wood": -1}, Goods{"wood": maxStack + 1}, Goods{"Wood": 1}, tooMany, map[string]any{"wood": 1.5}, 5} {
			r.want(r.Command(ada.Address(), "grant", bad, nil), "invalid")
		}
		r.want(r.Command(ada.Address(), "grant", Goods{"kind0": 1, "wood": maxStack}, nil), "inventory_full")
		r.want(r.Command(ada.Address(), "grant", Goods{"kind0": 1, "novelty": 1}, nil), "inventory_full")
	}
	refuseAll()
	ada.Leave()
	refuseAll()
	r.wantCarried(r.Join("Ada"), full)
	if items := r.Entities("item"); len(items) > 0 {
		t.Errorf("%d items lie on the ground", len(items))
	}
}

func TestTheOutboxHasEachPlacementThatWon(t *testing.T) {
	for _, cut := range []int{1, 2} {
		r := openFile(t, []byte(field+"    spawns: {wild: {type: spruce-tree, at: [40, 0, 0]}}\n"), cut)
		ada, bo := r.player("ada", at(-6, 0)), r.player("bo", at(6, 0))
		var want []Placed
		bids := []*gametest.Pending{ada.Send(ada.ID(), "entity_place", tree(at(-0.2, 0))), bo.Send(bo.ID(), "entity_place", tree(at(0.2, 0)))}
		for i, player := range []string{"ada", "bo"} {
			var made Created
			if bids[i].Wait(&made) == nil {
				want = append(want, Placed{made.EntityID, player})
			}
		}
		felled := r.plant(ada, at(-9, 0))
		r.want(ada.SetTrait(felled, "position", at(-9, 3)), "")
		r.want(ada.CallEntity(felled, "entity_remove", nil, nil), "")
		r.Crash()
		r.settle()
		want = append(want, Placed{felled, "ada"})
		if got := gametest.Outbox[Placed](r.World, "placements"); len(want) != 2 || !slices.Equal(got, want) {
			t.Errorf("cut %d: the outbox has %v, want two: %v", cut, got, want)
		}
	}
}
