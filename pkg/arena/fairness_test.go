package arena

import (
	"testing"
	"time"

	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/motion"
)

func TestASiteIsOnTheGroundInSightAndFreeOfPlayers(t *testing.T) {
	r := open(t, 2)
	ada := r.player("ada", at(-2, 28))
	r.player("bo", at(3, 28))
	id := r.plant(ada, at(-5, 25))
	for site, code := range map[motion.Vec]string{
		at(-2, 28): "overlap", at(3.5, 28): "overlap", at(-2, 34): "out_of_reach", above(at(-2, 26), 9): "invalid",
	} {
		r.want(ada.Call("entity_place", Placement{EntityType: "spruce-tree", X: &site.X, Y: &site.Y, Z: &site.Z}, nil), code)
		r.want(ada.SetTrait(id, "position", site), code)
	}
	r.want(ada.Call("entity_place", Placement{EntityType: "spruce-tree", X: new(-2.0), Y: new(0.0), Z: new(24.0)}, nil), "")
	r.want(ada.SetTrait(id, "position", above(at(-7, 25), 1)), "")
	if e, _ := r.Entity(id); e.Position() != at(-7, 25) {
		t.Errorf("the tree is at %v", e.Position())
	}
}

func TestATreeCoversOnlyThoseBehindIt(t *testing.T) {
	for place, left := range map[motion.Vec]int{at(-3, 0): 25, at(-3.5, 0): 25, at(-4.2, 0): 100} {
		r := open(t, 2)
		ada, bo := r.player("ada", at(-6, 0)), r.player("bo", at(8, 0))
		r.plant(ada, at(-3, 0))
		ada.Teleport(place)
		r.settle()
		r.shoot(bo, place, 1)
		r.want(bo.Call("projectile_fire", launchAt(bo, place), nil), "")
		r.Run(time.Second)
		r.wantHealth(ada, left)
		if left == fullHealth {
			r.want(ada.Call("projectile_fire", Launch{chest(at(-2.3, 0)), at(1, 0)}, nil), "out_of_reach")
		}
	}
}

func TestTheDeadNeitherWalkNorTrade(t *testing.T) {
	r, ada, bo := market(t)
	id, planted := r.offer(ada, bo, Goods{"gem": 1}, Goods{"wood": 30}), r.plant(bo, at(6, 3))
	r.shoot(ada, at(4.5, 0), 4)
	r.want(bo.Call("trade_accept", id, nil), "dead")
	r.want(bo.Call("trade_offer", Offer{To: ada.ID(), Give: Goods{"wood": 1}}, nil), "dead")
	r.want(bo.SetTrait(planted, "position", at(6, 5)), "dead")
	bo.SetInput(motion.Input{Forward: 1, Jump: true})
	r.settle()
	if got := bo.Entity().Position(); got != at(4.5, 0) {
		t.Fatalf("dead, bo went to %v", got)
	}
	r.Run(respawnWait)
	if got := bo.Entity().Position(); got.X != -20 || got.Z < -19 {
		t.Errorf("alive again, bo is at %v", got)
	}
}

func TestSoldGoodsOutwaitAFullMailbox(t *testing.T) {
	r, ada, bo := market(t)
	id, buyer := r.offer(ada, bo, Goods{"gem": 1}, Goods{"wood": 30}), bo.ID()
	// The payment is held up until the buyer has left and their mailbox has filled.
	r.Do(buyer, func(c *game.Context) {
		r.trading.takeInvitation(c, id)
		r.want(r.inventory.take(c, Goods{"wood": 30}), "")
	})
	bo.Leave()
	r.Do(ada.ID(), func(c *game.Context) {
		for range 130 {
			r.trading.declined.SendDurable(c, buyer, id)
		}
	})
	r.Run(15 * time.Second)
	r.Do(ada.ID(), func(c *game.Context) {
		r.want(r.trading.settle(c, game.Sender{ID: buyer}, payment{id, Goods{"wood": 30}}), "")
	})
	r.Until(func() bool {
		_, returned := r.trading.shipping.backlog.Get(ada.Entity(), "1")
		return returned
	})
	r.Crash()
	bo = r.Join("bo")
	r.Run(2 * reshipWait)
	if !r.wantConserved(ada, bo) {
		t.Error("the gem was not sold")
	}
	if len(r.Failures()) == 0 {
		t.Error("the full mailbox was not reported")
	}
}
