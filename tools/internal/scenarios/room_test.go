package scenarios

import (
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/control/migration"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/testkit/gate"
	"github.com/areamesh/areamesh/internal/testkit/simulator"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/schemas"
	"github.com/areamesh/areamesh/tools/internal/e2e/driver"
	"github.com/areamesh/areamesh/tools/internal/e2e/fixture"
)

// estate is the valley with a private home, a den for two and a hall for many.
func estate() setup {
	options := valley(fixture.Seats{World: 500, Forest: 500, Town: 50, Hills: 50})
	options.File += `
  home:
    kind: single_clone
    spawn_points: [[5, 0, 5]]
    areas:
      inside: {min: [-50, -10, -50], max: [50, 50, 50]}
  den:
    kind: multi_clone
    max_players: 2
    spawn_points: [[5, 0, 5]]
    areas:
      inside: {min: [-50, -10, -50], max: [50, 50, 50]}
  hall:
    kind: multi_clone
    max_players: 50
    spawn_points: [[30, 0, 30]]
    areas:
      inside: {min: [-50, -10, -50], max: [50, 50, 50]}
`
	return options
}

func enter(t *testing.T, p *driver.Player, to client.Destination) string {
	t.Helper()
	room, err := p.EnterRoom(p.Context(), to)
	if err != nil {
		t.Fatalf("entering %+v: %v", to, err)
	}
	p.AwaitRoom(room)
	return room
}

func leave(t *testing.T, p *driver.Player) {
	t.Helper()
	if room, err := p.LeaveRoom(p.Context()); err != nil || room != "overworld" {
		t.Fatalf("leaving led to %q with error %v", room, err)
	}
	p.AwaitRoom("overworld")
}

func wantAt(w *world, p *driver.Player, room string, x, z float64) {
	w.Await(func() error {
		self := p.Self()
		at := self.Confirmed.Position
		return driver.Unless(self.Room == room && (at.X-x)*(at.X-x)+(at.Z-z)*(at.Z-z) < 0.01, "the player is at %v in %q, want (%v, %v) in %s", at, self.Room, x, z, room)
	})
}

func TestAPlayerGoesHomeAndBackAndNothingIsLeft(t *testing.T) {
	t.Parallel()
	w := start(t, estate())
	ada := w.Join("Ada")
	fixture.Earn(ada, 1, 1)
	first := enter(t, ada, client.Destination{Scene: "home"})
	wantAt(w, ada, first, 5, 5)
	fixture.Earn(ada, 1, 2)
	w.Audit(2)
	leave(t, ada)
	wantAt(w, ada, "overworld", -2, 0)
	fixture.Earn(ada, 1, 3)
	w.AwaitOnlyRooms("overworld")
	w.Audit(1)
	if second := enter(t, ada, client.Destination{Scene: "home"}); second == first {
		t.Errorf("the id %s was used again", first)
	}
}

func TestEachRefusedEntryHasItsCodeAndMovesNobody(t *testing.T) {
	t.Parallel()
	w := start(t, estate())
	w.launch(simulator.SceneRoom)
	home := enter(t, w.Join("Ada"), client.Destination{Scene: "home"})
	full := enter(t, w.Join("Bob"), client.Destination{Scene: "den"})
	enter(t, w.Join("Cy"), client.Destination{Room: full})
	dee, eve := w.Join("Dee"), w.Join("Eve")
	closed := enter(t, dee, client.Destination{Scene: "den"})
	leave(t, dee)
	w.Await(func() error { return driver.Unless(w.Rooms()[closed] == nil, "the empty den is still listed") })
	invitedOnly := enter(t, dee, client.Destination{Scene: "den", ByInvitation: true})
	for _, c := range []struct {
		to   client.Destination
		code string
	}{
		{client.Destination{Scene: "moon"}, refusal.UnknownScene},
		{client.Destination{Room: full}, refusal.RoomFull},
		{client.Destination{Room: closed}, refusal.RoomClosed},
		{client.Destination{Room: home}, refusal.RoomPrivate},
		{client.Destination{Room: invitedOnly}, refusal.RoomPrivate},
	} {
		_, err := eve.EnterRoom(w.Context(), c.to)
		driver.WantRefusal(t, err, c.code)
		wantAt(w, eve, "overworld", -2, 0)
		eve.AwaitArea("forest")
	}
	if err := dee.Invite(w.Context(), eve.ID); err != nil {
		t.Fatal(err)
	}
	enter(t, eve, client.Destination{Room: invitedOnly})
}

func TestARoomThatNobodyEntersExpires(t *testing.T) {
	t.Parallel()
	options := estate()
	options.Configure = func(c *simulator.Configs) { c.SceneRoom.EmptyRoomLife = time.Second }
	w := start(t, options)
	if _, err := w.Console.CreateRoom(w.Context(), &schemas.CreateRoom{Scene: "den"}); err != nil {
		t.Fatal(err)
	}
	w.AwaitOnlyRooms("overworld")
	w.Audit(0)
}

func TestAPrivateRoomWaitsThroughTheGrace(t *testing.T) {
	t.Parallel()
	w := start(t, estate())
	machine := w.sim.NewMachine()
	ada := w.JoinWith(withoutResume("Ada", machine))
	home := enter(t, ada, client.Destination{Scene: "home"})
	fixture.Earn(ada, 1, 1)
	area := ada.Self().Area
	machine.Cut()
	w.Await(func() error {
		clients, err := w.Console.AreaClients(w.Context(), area)
		return driver.Unless(len(clients) == 1 && clients[0].Dropped, "the room has not noticed the cut: %v (%v)", clients, err)
	})

	again := w.Join("Ada")
	again.WantSameAs(ada)
	wantAt(w, again, home, 5, 5)
	fixture.Earn(again, 1, 2)
}

func TestAPrivateRoomEndsWithTheGrace(t *testing.T) {
	t.Parallel()
	options := estate()
	options.Grace = 4 * time.Second
	w := start(t, options)
	machine := w.sim.NewMachine()
	ada := w.JoinWith(withoutResume("Ada", machine))
	enter(t, ada, client.Destination{Scene: "home"})
	fixture.Earn(ada, 1, 1)
	machine.Cut()
	w.AwaitOnlyRooms("overworld")

	again := w.Join("Ada")
	wantAt(w, again, "overworld", -2, 0)
	fixture.Earn(again, 1, 2)
	w.Audit(1)
}

func TestNobodyOwnsARoomThatTheConsoleOpened(t *testing.T) {
	t.Parallel()
	const file = "{name: w, start: land, scenes: {land: {}, match: {kind: multi_clone}}}"
	w := start(t, setup{File: file, Game: game.New()})
	room, err := w.Console.CreateRoom(w.Context(), &schemas.CreateRoom{Scene: "match"})
	if err != nil {
		t.Fatal(err)
	}
	ada := w.Join("Ada")
	if _, err := ada.EnterRoom(w.Context(), client.Destination{Room: room.Id}); err != nil {
		t.Fatal(err)
	}
	driver.WantRefusal(t, ada.CloseRoom(w.Context()), "forbidden")
}

const lingeringWorld = "name: w\nscenes:\n  land: {}\n  den: {kind: multi_clone, linger: 600}\n"

func TestOnePlayerCannotPileUpLingeringRooms(t *testing.T) {
	t.Parallel()
	w := start(t, setup{
		File: lingeringWorld, Game: game.New(),
		Configure: func(c *simulator.Configs) { c.SceneRoom.LingeringPerMinute = 2 },
	})
	ada, den := w.Join("Ada"), client.Destination{Scene: "den"}
	for range 2 {
		if _, err := ada.EnterRoom(w.Context(), den); err != nil {
			t.Fatal(err)
		}
	}
	_, err := ada.EnterRoom(w.Context(), den)
	driver.WantRefusal(t, err, "rate_limited")
}

func TestAJourneyThatIsTriedAgainCountsOnceAndLeavesOneRoom(t *testing.T) {
	t.Parallel()
	w := start(t, setup{
		File: lingeringWorld, Game: game.New(),
		Configure: func(c *simulator.Configs) { c.SceneRoom.LingeringPerMinute = 1 },
	})
	ada, den := w.Join("Ada"), client.Destination{Scene: "den"}
	// The gate stays shut, so the first try opens a room and then times out.
	held := w.gates.Hold(ada.EntityID, migration.CauseRoom, gate.Opened)
	room, err := ada.EnterRoom(w.Context(), den)
	if err != nil {
		t.Fatal(err)
	}
	w.AwaitGate(held)
	w.AwaitOnlyRooms("land", room)
	_, err = ada.EnterRoom(w.Context(), den)
	driver.WantRefusal(t, err, "rate_limited")
}
