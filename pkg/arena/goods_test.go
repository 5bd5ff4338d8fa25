package arena

import (
	"fmt"
	"maps"
	"testing"
	"time"

	"github.com/areamesh/areamesh/pkg/gametest"
)

func TestTwoWhoGrabOneItemGetOne(t *testing.T) {
	r := open(t, 2)
	ada, bo := r.player("ada", at(-8, 0)), r.player("bo", at(8, 0))
	gem := r.item(at(0.5, 0), Goods{"gem": 1})
	r.want(ada.CallEntity(gem, "pick_up", nil, nil), "out_of_reach")
	ada.WalkTo(at(-1, 0))
	bo.WalkTo(at(2, 0))
	x, y := ada.Send(gem, "pick_up", nil), bo.Send(gem, "pick_up", nil)
	codes := gametest.Code(x.Wait(nil)) + gametest.Code(y.Wait(nil))
	r.Crash()
	r.settle()
	if gems := r.carried(ada)["gem"] + r.carried(bo)["gem"]; codes != "not_found" || gems != 1 || len(r.Entities("item")) != 0 {
		t.Errorf("%d gems, and the refusals %q", gems, codes)
	}
}

func TestWhatDoesNotFitLandsOnTheGround(t *testing.T) {
	r := open(t, 1)
	ada := r.player("ada", at(0, 0))
	for i := range maxKinds - 1 {
		r.grant(ada, Goods{fmt.Sprint("thing", i): 1})
	}
	r.want(ada.CallEntity(r.item(at(1, 0), Goods{"gem": 2, "wood": 1}), "pick_up", nil, nil), "")
	r.settle()
	if left := r.Entities("item"); r.carried(ada)["wood"] != 101 || len(left) != 1 || !maps.Equal(r.inventory.contents.Get(left[0]), Goods{"gem": 2}) {
		t.Errorf("ada has %d wood, and %d items lie there", r.carried(ada)["wood"], len(left))
	}
}

// market has Ada, with a gem, and Bo on opposite sides of a border.
func market(t *testing.T) (r rig, ada, bo *gametest.Player) {
	r = open(t, 2)
	ada, bo = r.player("ada", at(-4.5, 0)), r.player("bo", at(4.5, 0))
	r.grant(ada, Goods{"gem": 1})
	return r, ada, bo
}

func TestEveryEndOfATrade(t *testing.T) {
	for outcome, end := range map[string]func(r rig, ada, bo *gametest.Player, id TradeID){
		"done":      func(r rig, _, bo *gametest.Player, id TradeID) { r.want(bo.Call("trade_accept", id, nil), "") },
		"declined":  func(r rig, _, bo *gametest.Player, id TradeID) { r.want(bo.Call("trade_decline", id, nil), "") },
		"cancelled": func(r rig, ada, _ *gametest.Player, _ TradeID) { r.want(ada.Call("trade_cancel", nil, nil), "") },
		"expired":   func(r rig, _, _ *gametest.Player, _ TradeID) { r.Run(offerLife) },
	} {
		t.Run(outcome, func(t *testing.T) {
			r, ada, bo := market(t)
			id := r.offer(ada, bo, Goods{"gem": 1}, Goods{"wood": 30})
			r.wantCarried(ada, Goods{"wood": 100})
			end(r, ada, bo, id)
			r.settle()
			if traded := r.wantConserved(ada, bo); traded != (outcome == "done") {
				t.Errorf("traded is %t", traded)
			}
			for _, p := range []*gametest.Player{ada, bo} {
				if got := heard[TradeEnd](r, p, "trade_ended"); len(got) != 1 || got[0] != (TradeEnd{id, outcome}) {
					t.Errorf("heard %+v", got)
				}
			}
			r.want(bo.Call("trade_accept", id, nil), "no_offer")
		})
	}
}

// wantConserved requires that the gem was sold for 30 wood, or that nothing changed hands.
func (r rig) wantConserved(ada, bo *gametest.Player) (traded bool) {
	r.t.Helper()
	traded = r.carried(bo)["gem"] > 0
	if traded {
		r.wantCarried(ada, Goods{"wood": 130})
		r.wantCarried(bo, Goods{"wood": 70, "gem": 1})
	} else {
		r.wantCarried(ada, Goods{"wood": 100, "gem": 1})
		r.wantCarried(bo, Goods{"wood": 100})
	}
	return traded
}

func TestBadTradesAreRefused(t *testing.T) {
	r, ada, bo := market(t)
	far := r.player("cy", at(30, 0))
	for code, offers := range map[string][]Offer{
		"invalid":       {{To: bo.ID()}, {To: bo.ID(), Give: Goods{"gem": -1}}, {To: bo.ID(), Want: Goods{"A B": 1}}},
		"out_of_reach":  {{To: far.ID(), Give: Goods{"gem": 1}}, {To: ada.ID(), Give: Goods{"gem": 1}}},
		"cannot_afford": {{To: bo.ID(), Give: Goods{"gem": 1, "wood": 101}}},
	} {
		for _, o := range offers {
			r.want(ada.Call("trade_offer", o, nil), code)
		}
	}
	stale := r.offer(ada, bo, Goods{"gem": 1}, Goods{"wood": 1})
	r.want(ada.Call("trade_offer", Offer{To: bo.ID(), Give: Goods{"wood": 1}}, nil), "offer_open")
	r.want(ada.Call("trade_cancel", nil, nil), "")
	dear := r.offer(ada, bo, Goods{"gem": 1}, Goods{"wood": 101})
	r.want(bo.Call("trade_accept", stale, nil), "no_offer")
	r.want(far.Call("trade_accept", dear, nil), "no_offer")
	r.want(bo.Call("trade_accept", dear, nil), "cannot_afford")
	r.want(bo.Call("trade_decline", dear, nil), "")
	r.settle()
	if r.wantConserved(ada, bo) {
		t.Error("the gem was sold")
	}
}

func TestATradeConservesGoodsWhateverHappensAtAnyTick(t *testing.T) {
	for _, upset := range []string{"ada", "bo", "ada and bo", "crash"} {
		t.Run(upset, func(t *testing.T) {
			t.Parallel()
			for tick := 0; ; tick++ {
				r, ada, bo := market(t)
				ada.Send(0, "trade_offer", Offer{bo.ID(), Goods{"gem": 1}, Goods{"wood": 30}})
				accepted := false
				for range tick {
					if trade, invited := r.trading.invitations.Get(bo.Entity(), ada.ID().String()); invited && !accepted {
						accepted = true
						bo.Send(0, "trade_accept", trade.TradeID)
					}
					r.Step(1)
				}
				over := r.carried(bo)["gem"] == 1
				if upset == "crash" {
					r.Crash()
				}
				if upset == "ada" || upset == "ada and bo" {
					ada.Leave()
				}
				if upset == "bo" || upset == "ada and bo" {
					bo.Leave()
				}
				r.Run(2 * time.Second)
				ada, bo = r.Join("ada"), r.Join("bo")
				r.Run(2 * time.Second)
				_ = ada.Call("trade_cancel", nil, nil)
				r.settle()
				r.wantConserved(ada, bo)
				if over {
					return
				}
				if tick == 60 {
					t.Fatal("an undisturbed trade takes more than a second")
				}
			}
		})
	}
}
