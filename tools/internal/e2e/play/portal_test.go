package play

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/testkit/testload"
	"github.com/areamesh/areamesh/pkg/arena"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
)

const doors = `
name: doors
types:
  player:
    script:
      source: |
        def on_request(ctx, sender, name, data):
            if name == "in":
                ctx.enter_room("cave", at=(7, 0, 7))
            elif name == "out":
                ctx.leave_room()
            else:
                ctx.send(ctx, name, data)
scenes:
  field:
    portals:
      wide: {at: [12, 0, 0], size: [18, 3, 4], to: cave, arrive: [30, 0, 30]}
      barred: {at: [-5, 0, 0], to: vault}
  cave: {kind: multi_clone}
  vault: {kind: single_clone}
`

func startDoors(t *testing.T) (*worldtest.World, context.Context) {
	g := arena.New()
	g.OnAdmit(func(c *game.Context, _ []string) error {
		if c.Scene() == "vault" {
			return game.Refuse("locked", "the vault is locked")
		}
		return nil
	})
	return worldtest.Start(t, worldtest.Options{File: doors, Game: g}), worldtest.Patiently(t)
}

func awaitAt(w *worldtest.World, p *worldtest.Player, scene string, at motion.Vec) {
	w.Await(func() error {
		self := p.Self()
		return worldtest.Unless(self.Scene == scene && self.Confirmed.Position.Distance(at) < 2.5, "in %s at %v, want %s at %v", self.Scene, self.Confirmed.Position, scene, at)
	})
}

func TestAPortalTakesThoseWhoWalkInAndNotThoseWhoComeBack(t *testing.T) {
	testload.Parallel(t, testload.Light)
	w, ctx := startDoors(t)
	var refused atomic.Bool
	ada := w.JoinWith(client.Options{Name: "Ada", On: client.Handlers{Event: func(e *schemas.GameEvent) {
		if e.Name == "room_refused" && strings.Contains(string(e.Data), `"locked"`) {
			refused.Store(true)
		}
	}}})
	for round := range 2 {
		ada.HeadFor(motion.Vec{X: 4})
		w.Await(func() error {
			return worldtest.Unless(ada.Self().Scene == "cave", "in round %d Ada is at %v, and not in the cave", round, ada.Position())
		})
		ada.Stand()
		if at := ada.Position(); at.Distance(motion.Vec{X: 30, Z: 30}) > 15 {
			t.Errorf("arrived at %v", at)
		}
		if _, err := ada.LeaveRoom(ctx); err != nil {
			t.Fatal(err)
		}
		// The walk outlasts the two seconds in which a portal may take a return for the arrival.
		ada.WalkTo(motion.Vec{X: 14})
		ada.WalkTo(motion.Vec{})
		awaitAt(w, ada, "field", motion.Vec{})
	}
	ada.HeadFor(motion.Vec{X: -5})
	w.Await(func() error { return worldtest.Unless(refused.Load(), "no refusal") })
}

func TestTreesOfAClosedRoomCostNoQuota(t *testing.T) {
	testload.Parallel(t, testload.Light)
	w, ctx := startDoors(t)
	ada := w.Join("Ada")
	plant := func(x, z float64) error {
		return ada.Call(ctx, "entity_place", arena.Placement{EntityType: "spruce-tree", X: &x, Z: &z}, nil)
	}
	worldtest.Check(t, ada.Call(ctx, "delivery", arena.Goods{"wood": 100}, nil))
	worldtest.Check(t, ada.Call(ctx, "in", nil, nil))
	awaitAt(w, ada, "cave", motion.Vec{X: 7, Z: 7})
	for i := range 32 {
		worldtest.Check(t, plant(float64(3+i%8), float64(9+i/8)))
	}
	if err := plant(7, 3); refusal.Code(err) != "quota" {
		t.Errorf("the 33rd tree: %v", err)
	}
	worldtest.Check(t, ada.Call(ctx, "out", nil, nil))
	awaitAt(w, ada, "field", motion.Vec{})
	worldtest.Check(t, plant(0, 5))
}
