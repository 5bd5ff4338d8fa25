package scenarios

import (
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/schemas"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
	"github.com/areamesh/areamesh/tools/internal/run/dev"
)

// estate is the valley with a private home, a den for two and a hall for many.
func estate() worldtest.Options {
	options := valley(seats{world: 500, forest: 500, town: 50, hills: 50})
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

func enter(t *testing.T, p *worldtest.Player, to client.Destination) string {
	t.Helper()
	room, err := p.EnterRoom(t.Context(), to)
	if err != nil {
		t.Fatalf("entering %+v: %v", to, err)
	}
	p.AwaitRoom(room)
	return room
}

func leave(t *testing.T, p *worldtest.Player) {
	t.Helper()
	if room, err := p.LeaveRoom(t.Context()); err != nil || room != "overworld" {
		t.Fatalf("leaving led to %q with error %v", room, err)
	}
	p.AwaitRoom("overworld")
}

func wantAt(w *worldtest.World, p *worldtest.Player, room string, x, z float64) {
	w.Await(func() error {
		self := p.Self()
		at := self.Confirmed.Position
		return worldtest.Unless(self.Room == room && (at.X-x)*(at.X-x)+(at.Z-z)*(at.Z-z) < 0.01, "the player is at %v in %q, want (%v, %v) in %s", at, self.Room, x, z, room)
	})
}

func TestAPlayerGoesHomeAndBackAndNothingIsLeft(t *testing.T) {
	t.Parallel()
	w := worldtest.Start(t, estate())
	ada := w.Join("Ada")
	earn(t, ada, 1, 1)
	first := enter(t, ada, client.Destination{Scene: "home"})
	wantAt(w, ada, first, 5, 5)
	earn(t, ada, 1, 2)
	w.Audit(2)
	leave(t, ada)
	wantAt(w, ada, "overworld", -2, 0)
	earn(t, ada, 1, 3)
	w.AwaitOnlyRooms("overworld")
	w.Audit(1)
	if second := enter(t, ada, client.Destination{Scene: "home"}); second == first {
		t.Errorf("the id %s was used again", first)
	}
}

func TestEachRefusedEntryHasItsCodeAndMovesNobody(t *testing.T) {
	t.Parallel()
	w := worldtest.Start(t, estate())
	w.Launch("scene-room", nil)
	home := enter(t, w.Join("Ada"), client.Destination{Scene: "home"})
	full := enter(t, w.Join("Bob"), client.Destination{Scene: "den"})
	enter(t, w.Join("Cy"), client.Destination{Room: full})
	dee, eve := w.Join("Dee"), w.Join("Eve")
	closed := enter(t, dee, client.Destination{Scene: "den"})
	leave(t, dee)
	w.Await(func() error { return worldtest.Unless(w.Rooms()[closed] == nil, "the empty den is still listed") })
	invitedOnly := enter(t, dee, client.Destination{Scene: "den", ByInvitation: true})
	for to, code := range map[client.Destination]string{
		{Scene: "moon"}: refusal.UnknownScene, {Room: full}: refusal.RoomFull, {Room: closed}: refusal.RoomClosed,
		{Room: home}: refusal.RoomPrivate, {Room: invitedOnly}: refusal.RoomPrivate,
	} {
		_, err := eve.EnterRoom(t.Context(), to)
		wantRefusal(t, err, code)
		wantAt(w, eve, "overworld", -2, 0)
		eve.AwaitArea("forest")
	}
	if err := dee.Invite(t.Context(), eve.ID); err != nil {
		t.Fatal(err)
	}
	enter(t, eve, client.Destination{Room: invitedOnly})
}

func TestARoomThatNobodyEntersExpires(t *testing.T) {
	t.Parallel()
	options := estate()
	options.Tweak = func(c *dev.Configs) { c.SceneRoom.EmptyRoomLife = time.Second }
	w := worldtest.Start(t, options)
	if _, err := w.Console.CreateRoom(t.Context(), &schemas.CreateRoom{Scene: "den"}); err != nil {
		t.Fatal(err)
	}
	w.AwaitOnlyRooms("overworld")
	w.Audit(0)
}

func TestAPrivateRoomWaitsThroughTheGrace(t *testing.T) {
	t.Parallel()
	w := worldtest.Start(t, estate())
	var cable worldtest.Cable
	ada := w.JoinWith(onCable("Ada", &cable))
	home := enter(t, ada, client.Destination{Scene: "home"})
	earn(t, ada, 1, 1)
	area := ada.Self().Area
	cable.Cut()
	w.Await(func() error {
		clients, err := w.Console.AreaClients(t.Context(), area)
		return worldtest.Unless(len(clients) == 1 && clients[0].Dropped, "the room has not noticed the cut: %v (%v)", clients, err)
	})

	again := w.Join("Ada")
	wantSame(t, ada, again)
	wantAt(w, again, home, 5, 5)
	earn(t, again, 1, 2)
}

func TestAPrivateRoomEndsWithTheGrace(t *testing.T) {
	t.Parallel()
	options := estate()
	options.Grace = 4 * time.Second
	w := worldtest.Start(t, options)
	var cable worldtest.Cable
	ada := w.JoinWith(onCable("Ada", &cable))
	enter(t, ada, client.Destination{Scene: "home"})
	earn(t, ada, 1, 1)
	cable.Cut()
	w.AwaitOnlyRooms("overworld")

	again := w.Join("Ada")
	wantAt(w, again, "overworld", -2, 0)
	earn(t, again, 1, 2)
	w.Audit(1)
}
