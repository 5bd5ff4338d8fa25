package gametest_test

import (
	"strings"
	"testing"
	"time"

	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/gametest"
)

const keptFile = `
name: test
start: main
types:
  bell:
    script:
      file: bell.star
      source: |
        def on_spawn(ctx):
            ctx.open_room("guild", players=[ctx.owner], traits={"theme": "scripted"}, key="bells")
scenes:
  main: {spawn_points: [[10, 0, 10]]}
  house: {kind: single_clone, kept: true, spawn_points: [[1, 0, 1]]}
  guild: {kind: multi_clone, kept: true, spawn_points: [[2, 0, 2]]}
  duel: {kind: multi_clone, max_players: 2, spawn_points: [[3, 0, 3]]}
`

var (
	ownHouse = game.Destination{Scene: "house"}
	oaksHall = game.Destination{Scene: "guild", Key: "oaks"}
)

// keptWorld has plants that grow once, a theme for each room, and a log of what hooks saw.
type keptWorld struct {
	*gametest.World
	grown *game.Trait[int]
	theme *game.Trait[string]
	call  *game.Message[struct{}]
	log   []string
}

func openKept(t *testing.T) *keptWorld {
	g := game.New()
	w := &keptWorld{grown: game.NewTrait(g, "grown", 0), theme: game.NewTrait(g, "theme", "plain")}
	note := func(words ...string) { w.log = append(w.log, strings.Join(words, " ")) }
	plant := g.Type("plant", w.grown).
		OnSpawn(func(c *game.Context) { c.After("grow", time.Minute) }).
		OnTimer("grow", func(c *game.Context) { w.grown.Set(c, w.grown.Get(c)+1); note("grow") }).
		OnRemove(func(*game.Context) { note("wilt") })
	w.call = game.NewMessage[struct{}](g, "water").On(plant, func(c *game.Context, _ game.Sender, _ struct{}) error {
		w.grown.Set(c, w.grown.Get(c)+10)
		return nil
	})
	g.Type("clerk").Keyed()
	g.Scene().With(w.theme)
	g.OnRoomOpen(func(c *game.Context) { note("open", c.Scene(), c.RoomKey(), w.theme.Get(c)) })
	g.OnRoomClose(func(c *game.Context) { note("close", c.Scene()) })
	g.OnAdmit(func(*game.Context, []string) error { note("admit"); return nil })
	w.World = gametest.New(t, g, gametest.Options{World: []byte(keptFile)})
	w.log = nil
	t.Cleanup(func() {
		w.Run(time.Second)
		if err := w.Lockstep().Audit(); err != nil && !t.Failed() {
			t.Error(err)
		}
	})
	return w
}

func (w *keptWorld) takeLog() string {
	log := strings.Join(w.log, "; ")
	w.log = nil
	return log
}

func (w *keptWorld) untilStowed(scene string) {
	w.Until(func() bool { return w.KeptRooms(scene)[0].Stowed })
}

func (w *keptWorld) growth(id game.ID) int {
	e, _ := w.Entity(id)
	return w.grown.Get(e)
}

func TestAKeptRoomsTimersRingBeforeAnybodyIsLetIn(t *testing.T) {
	w := openKept(t)
	ada := w.Join("ada")
	must(t, ada.EnterRoom(ownHouse))
	house := ada.Room()
	plant := w.SpawnIn(house, "plant", at(2, 2), game.OwnedBy("ada"))
	must(t, ada.EnterRoom(ownHouse))
	must(t, ada.LeaveRoom())
	w.untilStowed("house")
	want(t, "hooks", w.takeLog(), "open house ada plain; admit")
	want(t, "open rooms", len(w.Rooms("house")), 0)
	w.Run(2 * time.Minute)
	w.Crash()
	want(t, "growth while stowed", w.growth(plant), 0)
	want(t, "the plant's room", w.RoomOf(plant), house)

	must(t, ada.EnterRoom(ownHouse))
	want(t, "room", ada.Room(), house)
	want(t, "hooks", w.takeLog(), "grow; admit")

	ada.Leave()
	w.untilStowed("house")
	bob := w.Join("bob")
	w.Do(bob.ID(), func(c *game.Context) { w.call.SendDurable(c, plant, struct{}{}) })
	w.Until(func() bool { return w.growth(plant) == 11 })
	w.untilStowed("house")
	want(t, "room after a login", w.Join("ada").Room(), house)
}

func TestOnlyDeletingDestroysAKeptRoom(t *testing.T) {
	w := openKept(t)
	ada, bob := w.Join("ada"), w.Join("bob")
	must(t, ada.EnterRoom(oaksHall))
	must(t, bob.EnterRoom(oaksHall))
	hall := ada.Room()
	plant := w.SpawnIn(hall, "plant", at(2, 2), game.OwnedBy("ada"))
	must(t, ada.LeaveRoom())
	w.Run(10 * time.Second)
	want(t, "a visitor's closing", code(bob.CloseRoom()), "forbidden")
	must(t, ada.EnterRoom(oaksHall))
	must(t, ada.CloseRoom())
	w.untilStowed("guild")
	want(t, "Bob's room", bob.Room(), "main")
	want(t, "plants", len(w.EntitiesIn(hall, "plant")), 1)
	want(t, "removing the scene", code(w.Apply([]byte(strings.Replace(keptFile, "guild: {", "club: {", 1)))), "needs_force")

	w.takeLog()
	w.Do(plant, func(c *game.Context) { c.DeleteRoom() })
	// It is still closing when Bob asks.
	must(t, bob.EnterRoom(oaksHall))
	want(t, "hooks", w.takeLog(), "close guild; wilt; open guild oaks plain; admit")
	want(t, "owner", w.KeptRooms("guild")[0].Owner, "bob")
	must(t, bob.LeaveRoom())
	w.untilStowed("guild")
	must(t, w.DeleteRoom(hall))
	w.Until(func() bool { return len(w.KeptRooms("")) == 0 })
	want(t, "hooks", w.takeLog(), "close guild")
}

func TestAKeyedEntityOpensARoomAndSendsPlayersThere(t *testing.T) {
	w := openKept(t)
	clerk := game.Address{Type: "clerk", Key: "one"}
	ada, bob, eve := w.Join("ada"), w.Join("bob"), w.Join("eve")
	must(t, bob.EnterRoom(ownHouse))
	w.takeLog()
	var duel string
	w.DoKeyed(clerk, func(c *game.Context) {
		duel = c.OpenRoom(game.NewRoom{Scene: "duel", Players: []string{"ada", "bob"}, ByInvitation: true}, w.theme.Is("lava"))
	})
	w.Until(func() bool { return ada.Room() == duel && bob.Room() == duel })
	want(t, "hooks", w.takeLog(), "open duel  lava; admit; admit")
	wantTurnedAway(t, eve, game.Destination{Room: duel}, "room_private")

	// The summons waits for those who are being sent back.
	must(t, w.CloseRoom(duel))
	w.DoKeyed(clerk, func(c *game.Context) { c.SendToRoom(oaksHall, "ada", "bob", "nobody") })
	w.Until(func() bool { return strings.HasPrefix(ada.Room(), "guild-") && ada.Room() == bob.Room() })

	w.takeLog()
	w.DoKeyed(clerk, func(c *game.Context) {
		c.OpenRoom(game.NewRoom{Scene: "guild", Key: "oaks", Players: []string{"eve"}}, w.theme.Is("too late"))
	})
	w.Until(func() bool { return eve.Room() == ada.Room() })
	want(t, "hooks of a kept room that was there", w.takeLog(), "admit")
}

func TestARoomThatAHookOpensWaitsForItsFirstPlayer(t *testing.T) {
	w := openKept(t)
	ada := w.Join("ada")
	w.Do(ada.ID(), func(c *game.Context) { c.OpenRoom(game.NewRoom{Scene: "duel", Wait: 20 * time.Second}) })
	w.Run(19 * time.Second)
	want(t, "hooks", w.takeLog(), "open duel  plain")
	w.Run(2 * time.Second)
	want(t, "hooks", w.takeLog(), "close duel")
}

func TestAScriptOpensARoom(t *testing.T) {
	w := openKept(t)
	ada := w.Join("ada")
	w.Spawn("bell", at(10, 10), game.OwnedBy("ada"))
	w.Until(func() bool { return ada.Room() != "main" })
	want(t, "hooks", w.takeLog(), "open guild bells scripted; admit")
}

func TestAHookFailsAtOnceOnARoomThatCannotBe(t *testing.T) {
	w := openKept(t)
	open := func(room game.NewRoom, values ...game.SpawnOption) func(*game.Context) {
		return func(c *game.Context) { c.OpenRoom(room, values...) }
	}
	for _, test := range []struct {
		words string
		hook  func(*game.Context)
	}{
		{"no clone scene", open(game.NewRoom{Scene: "main"})},
		{"is empty", open(game.NewRoom{Scene: "guild"})},
		{"the limit is 128", open(game.NewRoom{Scene: "guild", Key: strings.Repeat("k", 129)})},
		{"have no key", open(game.NewRoom{Scene: "duel", Key: "k"})},
		{"its player's id", open(game.NewRoom{Scene: "house"})},
		{"holds 2 players", open(game.NewRoom{Scene: "duel", Players: []string{"a", "b", "c"}})},
		{"grown", open(game.NewRoom{Scene: "duel"}, w.grown.Is(1))},
		{"in no room", func(c *game.Context) { c.EnterRoom(ownHouse) }},
		{"in no room", func(c *game.Context) { c.LeaveRoom() }},
		{"in no room", func(c *game.Context) { c.Invite("ada") }},
		{"in no room", func(c *game.Context) { c.CloseRoom() }},
		{"in no room", func(c *game.Context) { c.DeleteRoom() }},
	} {
		w.DoKeyed(game.Address{Type: "clerk", Key: "one"}, func(c *game.Context) {
			c.OpenRoom(game.NewRoom{Scene: "duel"})
			test.hook(c)
		})
		if failures := w.Failures(); len(failures) != 1 || !strings.Contains(failures[0].Error(), test.words) {
			t.Errorf("the failures are %v, want one that says %q", failures, test.words)
		}
	}
	w.Run(time.Second)
	want(t, "hooks", w.takeLog(), "")
}
