package scenarios

import (
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"testing"

	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/pkg/arena"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
	"github.com/areamesh/areamesh/tools/internal/e2e/driver"
)

const frontierFile = `
name: frontier
types:
  wolf:
    ai:
      speed: 2
      chase: {range: 8, speed: 6, give_up: 60}
      attack: {range: 1.5, every: 1, message: damage, data: {amount: 1}}
scenes:
  frontier:
    spawn_points: [[-2, 0, 0]]
    areas:
      forest: {min: [-200, -10, -200], max: [0, 50, 200]}
      town: {min: [0, -10, -200], max: [200, 50, 200]}
    spawns:
      gem: {type: item, at: [0.2, 0, 0], count: 1, respawn: 0, traits: {contents: {gem: 1}}}
      den: {type: wolf, at: [-1, 0, 14], count: 1, respawn: 0}
`

// frontier has Ada in the forest and Bo in the town, on different hosts and 4 m apart.
func frontier(t *testing.T) (w *world, ada, bo *driver.Player) {
	t.Parallel()
	w = start(t, setup{File: frontierFile, Game: arena.New()})
	if host := w.Area("forest").Host; host == w.Area("town").Host {
		t.Fatalf("both areas are on %s", host)
	}
	ada, bo = w.Join("Ada"), w.Join("Bo")
	bo.WalkTo(motion.Vec{X: 5})
	bo.AwaitArea("town")
	bo.WalkTo(motion.Vec{X: 2})
	ada.AwaitSight(bo)
	bo.AwaitSight(ada)
	return w, ada, bo
}

func own(p *driver.Player) client.Entity {
	e, _ := p.Entity(p.EntityID)
	return e
}

func number(data []byte) int {
	n, _ := strconv.Atoi(string(data))
	return n
}

func carried(p *driver.Player, name string) int { return number(own(p).Records["inventory"][name]) }

func sight(w *world, p *driver.Player, kind string) (found client.Entity) {
	w.Await(func() error {
		for _, found = range p.Entities() {
			if found.Type == kind {
				return nil
			}
		}
		return fmt.Errorf("no %s is in view", kind)
	})
	return found
}

func TestAProjectileAndShotsKillAcrossABorder(t *testing.T) {
	w, ada, bo := frontier(t)
	bo.WalkTo(motion.Vec{X: 12})
	ada.AwaitSight(bo)
	launch := arena.Launch{Origin: ada.Position().Add(motion.Vec{Y: 1}), Direction: bo.Position().Sub(ada.Position())}
	driver.WantRefusal(t, ada.Call(w.Context(), "projectile_fire", launch, nil), "")
	w.Await(func() error {
		health := number(own(bo).Traits["health"])
		return driver.Unless(health == 50, "Bo has %d health", health)
	})
	ada.Steer(func(motion.State) motion.Input {
		return motion.Input{Fire: true, Yaw: math.Atan2(launch.Direction.X, launch.Direction.Z)}
	})
	w.Await(func() error {
		var score arena.Score
		rows := sight(w, bo, "scoreboard").Records["scores"]
		_ = json.Unmarshal(rows[ada.ID], &score)
		return driver.Unless(score == arena.Score{Name: "Ada", Kills: 1} && rows[bo.ID] != nil, "the scores are %s", rows)
	})
}

func TestAWolfChasesAcrossABorder(t *testing.T) {
	w, ada, bo := frontier(t)
	wolf := sight(w, ada, "wolf").ID
	bo.WalkTo(motion.Vec{X: 2, Z: 9})
	bo.WalkTo(motion.Vec{X: 12, Z: 12})
	w.Await(func() error {
		e, _ := ada.Entity(wolf)
		return driver.Unless(e.Latest.Position.X > 8, "the wolf is at %v", e.Latest.Position)
	})
	before := number(own(bo).Traits["health"])
	w.Await(func() error {
		return driver.Unless(number(own(bo).Traits["health"]) < before, "the wolf does not bite in the town")
	})
}

func request(id string, entity uint64, name, data string) *schemas.Request {
	return &schemas.Request{Id: id, Kind: &schemas.Request_Call_{Call: &schemas.Request_Call{Entity: entity, Name: name, Data: []byte(data)}}}
}

// race sends a request from two players at once. Exactly one must succeed, and the other be refused with the code.
func race(t *testing.T, ada, bo *driver.Player, code string, r func() *schemas.Request) (*driver.Player, *schemas.Response) {
	t.Helper()
	first, second := ada.Send(r()), bo.Send(r())
	adaAnswer, adaErr := first.Wait(ada.Context())
	boAnswer, boErr := second.Wait(bo.Context())
	if adaErr == nil {
		driver.WantRefusal(t, boErr, code)
		return ada, adaAnswer
	}
	driver.WantRefusal(t, adaErr, code)
	driver.WantRefusal(t, boErr, "")
	return bo, boAnswer
}

func TestTwoWhoGrabAnItemFromOppositeSidesGetOne(t *testing.T) {
	w, ada, bo := frontier(t)
	gem := sight(w, ada, "item").ID
	winner, _ := race(t, ada, bo, refusal.NotFound, func() *schemas.Request { return request("grab", gem, "pick_up", "{}") })
	w.Await(func() error {
		_, lies := ada.Entity(gem)
		return driver.Unless(!lies && carried(winner, "gem") == 1 && carried(ada, "gem")+carried(bo, "gem") == 1, "the gem is not with the winner alone")
	})
}

func TestAnItemIsPickedUpFromOverTheBorder(t *testing.T) {
	w, ada, _ := frontier(t)
	driver.WantRefusal(t, ada.CallEntity(w.Context(), sight(w, ada, "item").ID, "pick_up", nil, nil), "")
	w.Await(func() error { return driver.Unless(carried(ada, "gem") == 1, "Ada has no gem") })
}

func TestOfTwoTreesOnTheBorderOneStands(t *testing.T) {
	w, ada, bo := frontier(t)
	plant := func() *schemas.Request {
		return request("plant", 0, "entity_place", `{"entityType": "spruce-tree", "x": 0, "z": -3}`)
	}
	winner, answer := race(t, ada, bo, refusal.Overlap, plant)
	again, err := winner.Send(plant()).Wait(w.Context())
	if want := fmt.Sprintf(`{"entityId":"%d"}`, sight(w, ada, "spruce-tree").ID); err != nil || string(answer.Data) != want || string(again.Data) != want {
		t.Fatalf("got %v, then %v and %v; want %s", answer, again, err, want)
	}
	w.Await(func() error {
		wood := carried(ada, "wood") + carried(bo, "wood")
		return driver.Unless(wood == 195 && carried(winner, "wood") == 95, "%d wood is left", wood)
	})
}

// Each round offers 10 wood for 3, and one side logs out at one step of it.
func TestATradeAcrossABorderSurvivesALogoutAtEachStep(t *testing.T) {
	for _, leaver := range []string{"Ada", "Bo"} {
		t.Run(leaver, func(t *testing.T) {
			w, ada, bo := frontier(t)
			balance := 100
			for _, step := range []string{"offered", "invited", "accepting", "accepted", "never"} {
				var id arena.TradeID
				w.Await(func() error {
					return ada.Call(w.Context(), "trade_offer", arena.Offer{To: game.ID(bo.EntityID), Give: arena.Goods{"wood": 10}, Want: arena.Goods{"wood": 3}}, &id)
				})
				if step != "offered" {
					w.Await(func() error {
						var trade arena.Trade
						_ = json.Unmarshal(own(bo).Records["invitations"][id.From.String()], &trade)
						return driver.Unless(trade.TradeID == id, "Bo has no invitation")
					})
				}
				switch step {
				case "accepting":
					bo.Send(request(step, 0, "trade_accept", fmt.Sprintf(`{"from": "%s", "number": %d}`, id.From, id.Number)))
				case "accepted", "never":
					w.Await(func() error { return bo.Call(w.Context(), "trade_accept", id, nil) })
				}
				if step != "never" {
					p := map[string]**driver.Player{"Ada": &ada, "Bo": &bo}[leaver]
					(*p).LogOut()
					*p = w.Join(leaver)
					// An invitation that reached Bo in the vault is still open.
					_ = ada.Call(w.Context(), "trade_cancel", nil, nil)
				}
				w.Await(func() error {
					a, b := carried(ada, "wood"), carried(bo, "wood")
					if a+b != 200 || a != balance-7 && (a != balance || step == "never") {
						return fmt.Errorf("after a logout at %q Ada has %d wood, from %d, and Bo %d", step, a, balance, b)
					}
					balance = a
					return nil
				})
			}
		})
	}
}
