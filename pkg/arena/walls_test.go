package arena

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/testkit/leveltest"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/gametest"
	"github.com/areamesh/areamesh/pkg/motion"
)

func placement(kind string, place motion.Vec, yaw float64) Placement {
	return Placement{EntityType: kind, X: &place.X, Z: &place.Z, Yaw: yaw}
}

func (r rig) build(p *gametest.Player, kind string, place motion.Vec, yaw float64) game.ID {
	r.t.Helper()
	var made Created
	r.want(p.Call("entity_place", placement(kind, place, yaw), &made), "")
	r.settle()
	return made.EntityID
}

func (r rig) toggle(p *gametest.Player, door game.ID, wantOpen bool) {
	r.t.Helper()
	var answer Door
	r.want(p.CallEntity(door, "toggle", nil, &answer), "")
	if e, _ := r.Entity(door); answer.Open != wantOpen || e.IsOpen() != wantOpen {
		r.t.Fatalf("the door answers %v, and is open: %t", answer, e.IsOpen())
	}
	r.settle()
}

func TestAShutDoorStopsShotsProjectilesAndHands(t *testing.T) {
	for _, cut := range []int{1, 2} {
		r := open(t, cut)
		ann, bob := r.player("ann", at(-0.5, 0)), r.player("bob", at(8, 0))
		door := r.build(ann, "door", at(0.5, 0), math.Pi/2)
		coin := r.item(at(1.5, 0), Goods{"coin": 1})
		attack := func() {
			r.shoot(ann, at(8, 0), 1)
			r.want(ann.Call("projectile_fire", launchAt(ann, at(8, 0)), nil), "")
			r.settle()
		}
		attack()
		r.wantHealth(bob, 100)
		if shots := heard[shot](r, ann, "shot"); len(shots) != 1 || shots[0].Hit != door {
			t.Errorf("the shots are %v, and the door is %v", shots, door)
		}
		r.want(ann.Call("projectile_fire", Launch{chest(at(1, 0)), at(1, 0)}, nil), "out_of_reach")
		r.want(ann.CallEntity(coin, "pick_up", nil, nil), "out_of_reach")
		r.want(ann.Call("entity_place", tree(at(4, 0)), nil), "out_of_reach")

		r.toggle(bob, door, true)
		attack()
		r.wantHealth(bob, 100-shotDamage-projectileDamage)
		r.want(ann.CallEntity(coin, "pick_up", nil, nil), "")
		r.toggle(ann, door, false)
	}
}

func TestADoorIsToggledOnlyFromNearAndInSight(t *testing.T) {
	r := open(t, 1)
	ann := r.player("ann", at(0, 25))
	door, wall := r.build(ann, "door", at(0, 28), 0), r.build(ann, "wall", at(2, 28), 0)
	r.want(r.player("far", at(0, 17)).CallEntity(door, "toggle", nil, nil), "out_of_reach")
	r.want(r.player("behind", at(0, 33)).CallEntity(door, "toggle", nil, nil), "out_of_reach")
	r.want(ann.CallEntity(wall, "toggle", nil, nil), "unknown_request")
	r.want(ann.CallEntity(door, "entity_remove", nil, nil), "")
}

func TestWallsMeetAtAnyAngleAndKeepAWolfOut(t *testing.T) {
	for _, yaw := range []float64{0, 0.3, math.Pi / 4, 2} {
		r := open(t, 2)
		middle := at(0.5, 0)
		ann := r.player("ann", middle)
		// Two walls on each side of a square of 4 m.
		for side := range 4 {
			turn := yaw + float64(side)*math.Pi/2
			sin, cos := math.Sincos(turn)
			for _, shift := range []float64{-1, 1} {
				place := middle.Add(at(2*sin+shift*cos, 2*cos-shift*sin))
				r.build(ann, "wall", place, math.Remainder(turn, 2*math.Pi))
			}
		}
		sin, cos := math.Sincos(yaw)
		r.Spawn("wolf", middle.Add(at(6*sin, 6*cos)))
		ann.SetInput(motion.Input{Forward: 1, Jump: true, Yaw: yaw})
		r.Run(4 * time.Second)
		r.wantHealth(ann, 100)
		if out := ann.Entity().Position().Sub(middle).Dot(at(sin, cos)); out > 1.5 || out < 1 {
			t.Errorf("at yaw %v, the player is %v m from the middle", yaw, out)
		}
	}
}

func TestAnybodyCanForceAWayThroughAPlayersWall(t *testing.T) {
	r := open(t, 2)
	ann, bob := r.player("ann", at(4, 0)), r.player("bob", at(-0.5, 0))
	wall := r.build(ann, "wall", at(0.5, 0), math.Pi/2)
	r.want(ann.CallEntity(wall, "force", nil, nil), "out_of_reach")
	r.want(bob.CallEntity(r.Spawn("wall", at(-0.5, 2)), "force", nil, nil), "forbidden")
	bob.SetInput(motion.Input{Forward: 1, Yaw: math.Pi / 2})
	for range 2 {
		r.want(bob.CallEntity(wall, "force", nil, nil), "")
		r.Run(forceDelay * 2 / 5)
	}
	if x := bob.Entity().Position().X; x > 0 {
		t.Fatalf("the wall has given way early, and the player is at x = %v", x)
	}
	r.Run(forceDelay / 2)
	if x := bob.Entity().Position().X; x < 1 {
		t.Fatalf("the player is still at x = %v", x)
	}
	r.Run(forcedTime)
	if e, stands := r.Entity(wall); !stands || e.IsOpen() {
		t.Error("the wall has not shut again")
	}
}

func TestAWallIsRefusedWhereSomethingStands(t *testing.T) {
	r := open(t, 2)
	ann := r.player("ann", at(0, 24))
	r.player("bob", at(-4, 24))
	r.Spawn("deer", at(4, 22))
	wall, door := r.build(ann, "wall", at(0, 27), 0), r.build(ann, "door", at(0, 21), 0)
	r.toggle(ann, door, true)
	for _, taken := range []Placement{
		placement("wall", at(0, 24), 0), placement("door", at(-2.8, 24), 0), placement("wall", at(-4, 22.8), math.Pi/2),
		placement("wall", at(4, 22), 0), placement("wall", at(1, 27), 0), placement("wall", at(1, 21), 0),
		placement("wall", at(4, 29.6), math.Pi/2), tree(at(0, 21)),
	} {
		r.want(ann.Call("entity_place", taken, nil), "overlap")
	}
	r.want(ann.Call("entity_place", placement("wall", at(4, 25), 7), nil), "invalid")
	r.wantCarried(ann, Goods{"wood": 90})

	ann.Teleport(at(0, 25.8))
	r.want(ann.SetTrait(wall, "yaw", math.Pi/2), "overlap")
	ann.Teleport(at(0, 24))
	r.want(ann.SetTrait(wall, "yaw", math.Pi/2), "")
	r.want(ann.SetTrait(wall, "position", at(0.2, 27)), "")
	e, _ := r.Entity(wall)
	if e.Position() != at(0.2, 27).Snap() || math.Abs(e.Motion().Yaw-math.Pi/2) > 0.001 || r.building.yaw.Get(e) != math.Pi/2 {
		t.Errorf("the wall's motion is %+v", e.Motion())
	}
	// Turning has freed what its ends held.
	r.plant(ann, at(1.1, 27))
}

// openHouse runs a level of two floors, whose doorway the world file has given a turned door.
func openHouse(t *testing.T) rig {
	const file = `
name: house
types:
  wolf:
    ai: {attack: {range: 4, every: 0.2, message: damage, data: {amount: 40}}}
scenes:
  house:
    spawn_points: [[-20, 0, -20]]
    areas: {all: {min: [-30, -10, -30], max: [30, 30, 30]}}
    level: [{file: house.obj}]
    spawns:
      door: {type: door, at: [0, 0, -9], traits: {yaw: 1.5708}}
`
	a := declare()
	files := leveltest.Folder(map[string][]byte{"house.obj": leveltest.House().OBJ()})
	return rig{gametest.New(t, a.game, gametest.Options{World: []byte(file), Files: files, Cut: 2}), a, t}
}

func TestAFloorSeparatesThoseAboveFromThoseBelow(t *testing.T) {
	r := openHouse(t)
	up, down := leveltest.Upstairs, leveltest.Downstairs
	ann, bob := r.player("ann", up), r.player("bob", down)
	coin := r.item(up, Goods{"coin": 1})
	r.want(bob.CallEntity(coin, "pick_up", nil, nil), "out_of_reach")
	r.shoot(bob, up, 1)
	r.want(bob.Call("projectile_fire", launchAt(bob, up), nil), "")
	r.want(ann.Call("projectile_fire", Launch{above(up, -0.5), down.Sub(up)}, nil), "out_of_reach")
	r.settle()

	upper, lower := r.build(ann, "door", at(-3, 2), 0), r.build(bob, "wall", at(-3, 2), 0)
	overHead := r.build(ann, "wall", at(-3.7, 0), math.Pi/2)
	for id, height := range map[game.ID]float64{upper: 3, lower: 0, overHead: 3} {
		if e, _ := r.Entity(id); math.Abs(e.Position().Y-height) > 0.001 {
			t.Errorf("a %s stands at %v", e.Type(), e.Position())
		}
	}
	r.want(bob.CallEntity(upper, "toggle", nil, nil), "out_of_reach")
	r.toggle(ann, upper, true)
	r.want(bob.Call("entity_place", placement("wall", at(-5.5, -2), 0), nil), "overlap")
	r.want(bob.Call("entity_place", placement("wall", at(-8, 0), 0), nil), "out_of_reach")
	r.want(bob.Call("entity_place", tree(at(-3, -3)), nil), "overlap")

	r.Spawn("wolf", down.Add(at(0, -1)))
	r.Run(time.Second)
	r.wantHealth(ann, 100)
	r.wantHealth(bob, 0)
}

func TestAWorldFileTurnsADoor(t *testing.T) {
	r := openHouse(t)
	ann := r.player("ann", at(-3, -9))
	ann.SetInput(motion.Input{Forward: 1, Yaw: math.Pi / 2})
	r.Run(time.Second)
	if x := ann.Entity().Position().X; math.Abs(x+0.55) > 0.01 {
		t.Errorf("the player has got to x = %v", x)
	}
}

func TestAGameKeepsItsOwnDoor(t *testing.T) {
	r := openFile(t, []byte(strings.Replace(field, "types:\n", "types:\n  door: {size: [1, 2, 1]}\n", 1)), 1)
	r.Spawn("door", at(20, 22))
	ann := r.player("ann", at(20, 20))
	r.want(ann.Call("entity_place", placement("door", at(23, 20), 0), nil), "unknown_type")
	r.build(ann, "wall", at(23, 20), 0)
	ann.SetInput(motion.Input{Forward: 1})
	r.Until(func() bool { return ann.Entity().Position().Z > 24 })

	if New().Type("wall").IsSolid() {
		t.Error("a game's own wall is solid")
	}
}

func TestPlayersCannotPlaceAGamesOwnSolidWall(t *testing.T) {
	a := declare()
	a.game.Type("wall").Size(motion.Vec{X: 30, Y: 9, Z: 2}).Solid()
	r := rig{gametest.New(t, a.game, gametest.Options{World: []byte(field)}), a, t}
	r.want(r.player("ann", at(20, 20)).Call("entity_place", placement("wall", at(20, 25), 0), nil), "unknown_type")
}

func TestAWorldFilesTypeMayHaveTheYawOfAPlacedThing(t *testing.T) {
	for _, name := range []string{"sign", "door"} {
		declared := "types:\n  " + name + ": {traits: {yaw: 0}}\n"
		r := openFile(t, []byte(strings.Replace(field, "types:\n", declared, 1)), 1)
		ann := r.player("ann", at(20, 20))
		var id game.ID
		r.Do(ann.ID(), func(c *game.Context) { id = c.Spawn(c.Lookup(name), at(20, 20.5), game.OwnedBy(c.Owner())) })
		r.settle()
		r.want(ann.SetTrait(id, "yaw", 1), "")
		r.settle()
		if e, _ := r.Entity(id); math.Abs(e.Motion().Yaw-1) > 0.001 {
			t.Errorf("the %s's motion is %+v", name, e.Motion())
		}
	}
}
