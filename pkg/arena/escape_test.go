package arena

import (
	"testing"
	"time"

	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/gametest"
	"github.com/areamesh/areamesh/pkg/motion"
)

// fieldWithRooms adds a portal at (-20, 0, 0), a private room and a shared one.
const fieldWithRooms = field + `    portals: {door: {at: [-20, 0, 0], to: den}}
  den: {kind: single_clone}
  cave: {kind: multi_clone}
`

var (
	den  = game.Destination{Scene: "den"}
	cave = game.Destination{Scene: "cave"}
)

func (r rig) hurt(p *gametest.Player, amount int) {
	r.Do(p.ID(), func(c *game.Context) { r.health.damage.Send(c, c.ID(), damage{Amount: amount}) })
	r.Step(2)
}

func (r rig) wantRoom(p *gametest.Player, want string) {
	r.t.Helper()
	if got := p.Room(); got != want {
		r.t.Fatalf("%s is in the room %q, want %q", p.Entity().Owner(), got, want)
	}
}

func TestProtectionEndsOnMovingOrActing(t *testing.T) {
	press := func(in motion.Input) func(rig, *gametest.Player) {
		return func(r rig, p *gametest.Player) {
			p.SetInput(in)
			r.Step(2)
		}
	}
	for name, deed := range map[string]struct {
		do     func(rig, *gametest.Player)
		health int
	}{
		"looking around": {press(motion.Input{Yaw: 1, Pitch: 1, ViewTick: 70}), fullHealth},
		"another room's scene_loaded": {func(r rig, p *gametest.Player) {
			r.want(p.SceneLoaded("den"), "")
		}, fullHealth},
		"walking":   {press(motion.Input{Forward: 1}), 90},
		"strafing":  {press(motion.Input{Right: -1}), 90},
		"jumping":   {press(motion.Input{Jump: true}), 90},
		"crouching": {press(motion.Input{Crouch: true}), 90},
		"firing":    {press(motion.Input{Fire: true}), 90},
		"a button":  {press(motion.Input{Buttons: 4}), 90},
		"game data": {press(motion.Input{Data: "cast"}), 90},
		"taking an item": {func(r rig, p *gametest.Player) {
			r.want(p.CallEntity(r.item(at(3, 0), Goods{"coin": 1}), "pick_up", nil, nil), "")
		}, 90},
		"writing a trait": {func(r rig, p *gametest.Player) {
			r.want(p.SetTrait(r.Entities("spruce-tree")[0].ID(), "label", "mine"), "")
		}, 90},
		"walking, then a failover": {func(r rig, p *gametest.Player) {
			press(motion.Input{Forward: 1})(r, p)
			p.SetInput(motion.Input{})
			r.Crash()
		}, 90},
	} {
		t.Run(name, func(t *testing.T) {
			r := open(t, 2)
			ada := r.player("ada", at(1, 0))
			r.plant(ada, at(5, 5))
			ada.Leave()
			ada.LoadSlowly()
			r.Join("ada")
			deed.do(r, ada)
			r.hurt(ada, 10)
			r.wantHealth(ada, deed.health)
		})
	}
}

func TestARelogOrResumeInAFightGivesNoProtection(t *testing.T) {
	r := open(t, 1)
	ada := r.player("ada", at(1, 0))
	ada.LoadSlowly()
	r.hurt(ada, 10)
	ada.Leave()
	r.Join("ada")
	r.hurt(ada, 10)
	r.wantHealth(ada, 80)

	ada.Drop()
	r.want(ada.Resume(), "")
	r.hurt(ada, 10)
	r.wantHealth(ada, 70)

	// A fight can outlast the longest delay of a logout.
	ada.Leave()
	r.Until(func() bool {
		if ada.Room() == "" {
			return true
		}
		if r.Tick()%120 == 0 {
			r.hurt(ada, 1)
		}
		return false
	})
	left := r.health.points.Get(ada.Entity())
	r.Join("ada")
	r.hurt(ada, 10)
	r.wantHealth(ada, left-10)
}

func TestTheWoundedCannotFleeByAJourney(t *testing.T) {
	r := openFile(t, []byte(fieldWithRooms), 2)
	ada, bo := r.player("ada", at(-20, -4)), r.player("bo", at(5, 0))
	r.hurt(ada, 10)
	r.want(ada.EnterRoom(den), "in_fight")
	ada.WalkTo(at(-20, 0))
	r.settle()
	r.wantRoom(ada, "field")
	if refusals := heard[struct{ Code string }](r, ada, "room_refused"); len(refusals) != 2 || refusals[1].Code != "in_fight" {
		t.Errorf("the request and the portal were refused with %v", refusals)
	}

	r.Run(5 * time.Second)
	r.want(ada.EnterRoom(cave), "")
	room := ada.Room()
	r.want(bo.EnterRoom(game.Destination{Room: room}), "")
	r.hurt(ada, 10)
	r.want(ada.LeaveRoom(), "in_fight")
	r.want(ada.CloseRoom(), "in_fight")

	// Nor can a friend who owns the room send them out of the fight.
	r.Run(5 * time.Second)
	r.hurt(bo, 10)
	r.want(ada.Expel(bo), "in_fight")
	r.want(ada.CloseRoom(), "in_fight")
	r.wantRoom(bo, room)
	r.Run(5 * time.Second)
	r.want(ada.CloseRoom(), "")
}

func TestTheWoundedCannotFleeByClosingTheConnection(t *testing.T) {
	r := open(t, 2)
	ada, bo := r.player("ada", at(-2, 0)), r.player("bo", at(8, 0))
	r.shoot(bo, at(-2, 0), 1)
	ada.Leave()
	r.shoot(bo, at(-2, 0), 1)
	r.wantHealth(ada, 50)
	r.Run(4 * time.Second)
	r.wantRoom(ada, "field")
	r.Run(time.Second)
	r.wantRoom(ada, "")

	bo.Leave()
	r.wantRoom(bo, "")
}

func TestEnteringTheSceneThatOneLeftIsNoTripToItsSpawnPoint(t *testing.T) {
	r := openFile(t, []byte(fieldWithRooms), 2)
	ada := r.player("ada", at(60, 5))
	for _, home := range []game.Destination{{Scene: "field"}, {Room: "field"}, {Scene: "field", AnyRoom: true}} {
		r.want(ada.EnterRoom(home), "")
		r.want(ada.EnterRoom(den), "")
		r.want(ada.EnterRoom(home), "")
		if place := ada.Entity().Position(); place != at(60, 5) {
			t.Fatalf("entering %+v led to %v", home, place)
		}
	}
}

func TestTheDeadAskForNothing(t *testing.T) {
	r := openFile(t, []byte(fieldWithRooms), 2)
	ada := r.player("ada", at(-2, 0))
	planted := r.plant(ada, at(2, 3))
	r.hurt(ada, fullHealth)
	r.want(ada.EnterRoom(den), "dead")
	r.want(ada.CallEntity(planted, "entity_remove", nil, nil), "dead")
	r.want(ada.SetTrait(planted, "label", "boo"), "dead")

	r.Run(respawnWait)
	r.want(ada.EnterRoom(cave), "")
	r.hurt(ada, fullHealth)
	r.want(ada.LeaveRoom(), "dead")
	r.want(ada.CloseRoom(), "dead")
}

func TestTheDeadDoNotTrade(t *testing.T) {
	r := open(t, 2)
	ada, bo, cy := r.player("ada", at(-2, 0)), r.player("bo", at(2, 0)), r.player("cy", at(2, 2))
	adas := r.offer(ada, bo, Goods{"wood": 10}, nil)
	r.offer(cy, ada, Goods{"wood": 10}, nil)
	r.hurt(ada, fullHealth)
	r.settle()
	r.want(bo.Call("trade_accept", adas, nil), "no_offer")
	r.want(bo.Call("trade_offer", Offer{To: ada.ID(), Give: Goods{"wood": 1}}, nil), "out_of_reach")
	for _, p := range []*gametest.Player{ada, bo, cy} {
		r.wantCarried(p, Goods{"wood": startingWood})
	}
}

func TestTheDeadAreInNobodysWay(t *testing.T) {
	r := open(t, 2)
	ada, bo, cy := r.player("ada", at(-6, 0)), r.player("bo", at(2, 0)), r.player("cy", at(14, 0))
	r.hurt(bo, fullHealth)
	r.settle()
	r.want(ada.Call("projectile_fire", launchAt(ada, at(14, 0)), nil), "")
	r.Run(time.Second)
	r.wantHealth(cy, fullHealth-projectileDamage)
	r.plant(ada, at(2, 0))
}

func TestTheDeadAreNotHunted(t *testing.T) {
	r := open(t, 2)
	ada := r.player("ada", at(-2, 0))
	r.hurt(ada, fullHealth)
	r.settle()
	wolf := r.Spawn("wolf", at(8, 0))
	r.Run(time.Second)
	if e, _ := r.Entity(wolf); e.Position() != at(8, 0) {
		t.Errorf("the wolf went to %v", e.Position())
	}
}

func TestTheDeadSetOffNoTrigger(t *testing.T) {
	a := declare()
	visits := 0
	a.game.Type("plate").Trigger(motion.Vec{X: 4, Y: 2, Z: 4}).
		OnEnter(func(*game.Context, game.Entity) { visits++ }).
		OnExit(func(*game.Context, game.ID) { visits-- })
	r := rig{gametest.New(t, a.game, gametest.Options{World: []byte(field), Cut: 2}), a, t}
	r.Spawn("plate", at(1, 0))
	ada := r.player("ada", at(-0.5, 0))
	alive := visits
	r.hurt(ada, fullHealth)
	r.settle()
	if alive != 1 || visits != 0 {
		t.Errorf("the plate held %d while she lived, and %d after", alive, visits)
	}
}

func TestTheWellServesNeitherThroughAWallNorTheDead(t *testing.T) {
	r := openFile(t, World(), 0)
	ada := r.player("ada", at(40, 15))
	// A house's wall runs from (30, 16) to (42, 16), and on to (42, 26).
	well := r.Spawn("well", at(42.5, 17.5))
	ada.Teleport(at(41, 15.5))
	r.want(ada.CallEntity(well, "draw", nil, nil), "out_of_reach")
	ada.Teleport(at(43, 15.5))
	r.hurt(ada, fullHealth)
	r.want(ada.CallEntity(well, "draw", nil, nil), "dead")
	r.Run(respawnWait)
	ada.Teleport(at(43, 15.5))
	r.settle()
	r.want(ada.CallEntity(well, "draw", nil, nil), "")
}
