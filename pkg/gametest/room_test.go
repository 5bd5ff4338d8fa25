package gametest_test

import (
	"testing"
	"time"

	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/gametest"
	"github.com/areamesh/areamesh/pkg/motion"
)

const roomsFile = `
version: 1
name: test
start: main
scenes:
  main: {tick_rate: 20, spawn_points: [[10, 0, 10]]}
  town: {tick_rate: 40, max_players: 1, spawn_points: [[20, 0, 20]]}
  home: {kind: single_clone, tick_rate: 20, spawn_points: [[1, 0, 1]]}
  cave: {kind: multi_clone, tick_rate: 20, max_players: 3, spawn_points: [[2, 0, 2]]}
  camp: {kind: multi_clone, tick_rate: 10, send_rate: 10, linger: 20, spawn_points: [[3, 0, 3]]}
`

var (
	town = game.Destination{Scene: "town"}
	home = game.Destination{Scene: "home"}
	cave = game.Destination{Scene: "cave"}
	camp = game.Destination{Scene: "camp"}
)

// openRooms audits the world when the test ends.
func openRooms(t *testing.T, g *game.Game) *gametest.World {
	w := gametest.New(t, g, gametest.Options{World: []byte(roomsFile), Cut: 4})
	t.Cleanup(func() {
		w.Run(time.Second)
		if err := w.Lockstep().Audit(); err != nil && !t.Failed() {
			t.Error(err)
		}
	})
	return w
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%s: %v", code(err), err)
	}
}

func beside(p *gametest.Player) game.Destination { return game.Destination{Room: p.Room()} }

func wantAt(t *testing.T, p *gametest.Player, room string, position motion.Vec) {
	t.Helper()
	want(t, "room", p.Room(), room)
	want(t, "position", p.Entity().Position(), position)
}

func wantTurnedAway(t *testing.T, p *gametest.Player, to game.Destination, why string) {
	t.Helper()
	room, position := p.Room(), p.Entity().Position()
	want(t, "refusal", code(p.EnterRoom(to)), why)
	wantAt(t, p, room, position)
}

func destroyed(w *gametest.World, scene string) func() bool {
	return func() bool { return len(w.Rooms(scene)) == 0 }
}

func TestANormalRoomStaysOpen(t *testing.T) {
	w := openRooms(t, game.New())
	ada, bob := w.Join("ada"), w.Join("bob")
	ada.Teleport(at(-50, 30))
	must(t, ada.EnterRoom(town))
	wantAt(t, ada, "town", at(20, 20))
	wantTurnedAway(t, bob, town, "room_full")
	ada.Teleport(at(40, 40))
	must(t, ada.EnterRoom(town))
	wantAt(t, ada, "town", at(40, 40))
	want(t, "closing", code(ada.CloseRoom()), "forbidden")
	want(t, "an operator closing", code(w.CloseRoom("town")), "invalid")
	must(t, ada.LeaveRoom())
	wantAt(t, ada, "main", at(-50, 30))
	want(t, "leaving again", code(ada.LeaveRoom()), "no_way_back")
	w.Run(time.Minute)
	want(t, "rooms", w.Rooms("town"), []gametest.Room{{ID: "town", Scene: "town"}})
}

func TestAPrivateRoomIsOnePlayersAndEndsWithThem(t *testing.T) {
	g, shout := game.New(), game.NewEvent[none]("shout")
	w := openRooms(t, g)
	ada, bob := w.Join("ada"), w.Join("bob")
	must(t, ada.EnterRoom(home))
	first := beside(ada)
	wantTurnedAway(t, bob, first, "room_private")
	want(t, "inviting", code(ada.Invite(bob)), "room_private")
	must(t, bob.EnterRoom(game.Destination{Scene: "home", AnyRoom: true}))
	want(t, "homes", len(w.Rooms("home")), 2)
	bob.Events()
	w.Do(ada.ID(), func(c *game.Context) {
		shout.ToRoom(c, none{})
		want(t, "company", len(c.Nearby(100)), 0)
	})
	seeGhosts(w)
	want(t, "heard", []string{heard(ada), heard(bob)}, []string{"shout", ""})
	must(t, ada.LeaveRoom())
	w.Run(time.Second)
	want(t, "homes", len(w.Rooms("home")), 1)
	wantTurnedAway(t, ada, first, "room_closed")
	wantTurnedAway(t, ada, game.Destination{Scene: "moon"}, "unknown_scene")
	wantTurnedAway(t, ada, game.Destination{Scene: "cave", Room: bob.Room()}, "room_closed")
}

func TestOwnershipPassesOnInOrderOfEntry(t *testing.T) {
	w := openRooms(t, game.New())
	ada, bob, cy, dee := w.Join("ada"), w.Join("bob"), w.Join("cy"), w.Join("dee")
	must(t, ada.EnterRoom(cave))
	must(t, cy.EnterRoom(beside(ada)))
	w.Do(ada.ID(), func(c *game.Context) { c.EnterRoom(game.Destination{Scene: "cave", Room: c.Room()}, "bob") })
	w.Until(func() bool { return bob.Room() == ada.Room() })
	wantTurnedAway(t, dee, beside(ada), "room_full")
	for i, p := range []*gametest.Player{ada, cy, bob} {
		w.Crash()
		want(t, "rooms", w.Rooms("cave"), []gametest.Room{{ID: p.Room(), Scene: "cave", Owner: p.Entity().Owner(), Players: 3 - i}})
		must(t, p.LeaveRoom())
	}
	w.Run(time.Second)
	want(t, "rooms", w.Rooms("cave"), nil)
}

func TestInvitationAndRemoval(t *testing.T) {
	for _, byInvitation := range []bool{false, true} {
		w := openRooms(t, game.New())
		ada, bob := w.Join("ada"), w.Join("bob")
		must(t, ada.EnterRoom(game.Destination{Scene: "cave", ByInvitation: byInvitation}))
		if byInvitation {
			wantTurnedAway(t, bob, beside(ada), "room_private")
			must(t, ada.Invite(bob))
		}
		must(t, bob.EnterRoom(beside(ada)))
		want(t, "a member expelling", code(bob.Expel(ada)), "forbidden")
		want(t, "expelling oneself", code(ada.Expel(ada)), "invalid")
		must(t, ada.Expel(bob))
		w.Crash()
		w.Until(func() bool { return bob.Room() == "main" })
		wantTurnedAway(t, bob, beside(ada), "room_private")
		must(t, ada.Invite(bob))
		must(t, bob.EnterRoom(beside(ada)))
		w.Do(bob.ID(), func(c *game.Context) { c.Expel(c.RoomOwner()) })
		w.Until(func() bool { return ada.Room() == "main" })
		wantTurnedAway(t, ada, beside(bob), "room_private")
	}
}

func TestAnEmptyRoomLingers(t *testing.T) {
	w := openRooms(t, game.New())
	ada, bob := w.Join("ada"), w.Join("bob")
	must(t, ada.EnterRoom(camp))
	room := beside(ada)
	must(t, ada.LeaveRoom())
	w.Run(19 * time.Second)
	must(t, bob.EnterRoom(room))
	w.Run(30 * time.Second)
	want(t, "owner", w.Rooms("camp")[0].Owner, "bob")
	must(t, bob.LeaveRoom())
	w.Run(19 * time.Second)
	w.Crash()
	want(t, "rooms after 19 s", len(w.Rooms("camp")), 1)
	w.Run(2 * time.Second)
	want(t, "rooms after 21 s", w.Rooms("camp"), nil)
}

func TestAnyRoomFillsTheFullestOpenOne(t *testing.T) {
	w := openRooms(t, game.New())
	enter := func(name string, to game.Destination) string {
		p := w.Join(name)
		must(t, p.EnterRoom(to))
		return p.Room()
	}
	enter("hermit", game.Destination{Scene: "cave", ByInvitation: true})
	emptier, fuller := enter("a", cave), enter("b", cave)
	enter("c", game.Destination{Room: fuller})
	anyCave := game.Destination{Scene: "cave", AnyRoom: true}
	want(t, "rooms", []string{enter("d", anyCave), enter("e", anyCave), enter("f", anyCave)}, []string{fuller, emptier, emptier})
	enter("g", anyCave)
	want(t, "caves", len(w.Rooms("cave")), 4)
}

func TestRoomHooksAndARoomThatNobodyEnters(t *testing.T) {
	g := game.New()
	var log []string
	note := func(what string) func(*game.Context) {
		return func(c *game.Context) {
			if c.Scene() == "cave" {
				log = append(log, what)
			}
		}
	}
	g.OnRoomOpen(note("open"))
	g.OnRoomEnter(note("entered"))
	g.OnRoomClose(note("close"))
	g.OnTurnedAway(func(_ *game.Context, code, message string) { log = append(log, code+": "+message) })
	g.OnAdmit(func(c *game.Context, players []string) error {
		if players[0] == "bob" || c.Scene() == "main" {
			return game.Refuse("too_weak", "come back later")
		}
		return nil
	})
	w := openRooms(t, g)
	ada, bob := w.Join("ada"), w.Join("bob")
	wantTurnedAway(t, bob, cave, "too_weak")
	w.Until(destroyed(w, "cave"))
	want(t, "hooks", log, []string{"open", "too_weak: come back later", "close"})
	log = nil
	must(t, ada.EnterRoom(cave))
	w.Crash()
	must(t, ada.CloseRoom())
	w.Until(destroyed(w, "cave"))
	want(t, "hooks", log, []string{"open", "entered", "close"})
	want(t, "the way back, which no hook can refuse", ada.Room(), "main")
}

func TestARoomWhoseOwnerNeverCameGetsAnother(t *testing.T) {
	g := game.New()
	g.OnAdmit(func(_ *game.Context, players []string) error {
		if players[0] == "bob" {
			return game.Refuse("too_weak", "come back later")
		}
		return nil
	})
	w := openRooms(t, g)
	wantTurnedAway(t, w.Join("bob"), cave, "too_weak")
	must(t, w.Join("ada").EnterRoom(game.Destination{Room: w.Rooms("cave")[0].ID}))
	w.Until(func() bool { return w.Rooms("cave")[0].Owner == "ada" })
}

func TestALoadingPlayerCannotBeHit(t *testing.T) {
	g := game.New()
	g.Player().Size(cube)
	g.Type("turret")
	w := openRooms(t, g)
	ada := w.Join("ada")
	ada.LoadSlowly()
	exposed := func() (hit bool) {
		w.Do(w.SpawnIn(ada.Room(), "turret", at(0, 0)), func(c *game.Context) {
			chest := ada.Entity().Position().Add(motion.Vec{Y: 1})
			found, _ := c.Raycast(game.Ray{From: chest.Add(at(5, 0)), To: chest})
			hit = found.IsEntity
		})
		return hit
	}
	must(t, ada.EnterRoom(cave))
	must(t, ada.SceneLoaded("main"))
	want(t, "hit after loading another room", exposed(), false)
	must(t, ada.SceneLoaded(ada.Room()))
	want(t, "hit once loaded", exposed(), true)
	must(t, ada.LeaveRoom())
	w.Run(9 * time.Second)
	want(t, "hit after 9 s", exposed(), false)
	w.Run(2 * time.Second)
	want(t, "hit after 11 s", exposed(), true)
}

func TestAPrivateRoomWaitsThroughTheGrace(t *testing.T) {
	w := openRooms(t, game.New())
	ada := w.Join("ada")
	ada.Teleport(at(-50, 30))
	must(t, ada.EnterRoom(home))
	room := ada.Room()
	ada.Drop()
	w.Run(29 * time.Second)
	must(t, ada.Resume())
	want(t, "room", ada.Room(), room)
	ada.Drop()
	w.Until(destroyed(w, "home"))
	wantAt(t, w.Join("ada"), "main", at(-50, 30))
}

func TestALoginReturnsToTheRoomOrElseTheWayBack(t *testing.T) {
	w := openRooms(t, game.New())
	ada, bob := w.Join("ada"), w.Join("bob")
	must(t, bob.EnterRoom(cave))
	must(t, ada.EnterRoom(town))
	ada.Teleport(at(33, 44))
	must(t, ada.EnterRoom(home))
	must(t, ada.EnterRoom(beside(bob)))
	ada.Teleport(at(7, 8))
	ada.Leave()
	wantAt(t, w.Join("ada"), bob.Room(), at(7, 8))
	ada.Leave()
	must(t, bob.Expel(ada))
	wantAt(t, w.Join("ada"), "town", at(33, 44))
	bob.Leave()
	w.Until(destroyed(w, "cave"))
	wantAt(t, w.Join("bob"), "main", at(10, 10))
}
