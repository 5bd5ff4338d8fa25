package scenarios

import (
	"crypto/rand"
	"strings"
	"testing"

	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/protocol/wire"
	"github.com/areamesh/areamesh/schemas"
	"github.com/areamesh/areamesh/tools/internal/e2e/driver"
	"github.com/areamesh/areamesh/tools/internal/e2e/fixture"
)

// oldClient speaks only the first version of the protocol.
type oldClient struct {
	*driver.Bare
	player string
}

func (w *world) connectOld(name string) oldClient {
	admission := w.logIn(name)
	old := oldClient{w.ConnectBare(admission.Token, 0), admission.Presence.Player}
	old.Hello(wire.FirstVersion, wire.FirstVersion)
	return old
}

func (c oldClient) awaitScene(name string) *schemas.SceneChanged {
	return c.Await("the scene "+name, func(m *schemas.ServerMessage) bool { return m.GetScene().GetScene() == name }).GetScene()
}

func (c oldClient) ask(t *testing.T, request *schemas.Request, wantCode string) {
	t.Helper()
	request.Id = rand.Text()
	c.Await("a welcome", func(m *schemas.ServerMessage) bool { return m.GetWelcome() != nil })
	c.Send(request)
	if answer := c.Answer(request.Id); answer.Error != wantCode {
		t.Fatalf("{%v} gave {%v}, want the code %q", request, answer, wantCode)
	}
}

func (c oldClient) enter(t *testing.T, scene, wantCode string) {
	t.Helper()
	c.ask(t, &schemas.Request{Kind: &schemas.Request_RoomEnter_{RoomEnter: &schemas.Request_RoomEnter{Scene: scene}}}, wantCode)
}

func (c oldClient) wantTurnedAwayFrom(t *testing.T, scene string) {
	t.Helper()
	if why := c.Farewell(); why.Reason != refusal.UnsupportedVersion || !strings.Contains(why.Message, "scene "+scene+" has a level") {
		t.Fatalf("the farewell is {%v}", why)
	}
}

func (w *world) awaitLogout(player string) {
	w.T.Helper()
	w.Await(func() error { return driver.Unless(w.Players()[player] == nil, "the player is still in the world") })
}

func TestNoJourneyTakesAnOldClientIntoALevel(t *testing.T) {
	t.Parallel()
	w := startEstate(t)
	ada, old := w.Join("Ada"), w.connectOld("Bo")
	old.enter(t, "house", refusal.UnsupportedVersion)

	err := ada.Call(w.patiently(), "go", map[string]any{"scene": "house", "party": []string{old.player}}, nil)
	driver.WantRefusal(t, err, refusal.UnsupportedVersion)
	if !strings.Contains(err.Error(), "the client of Bo") {
		t.Errorf("the party is told %q", err)
	}
	_, err = w.Console.Transfer(w.patiently(), old.player, "grounds")
	driver.WantRefusal(t, err, refusal.UnsupportedVersion)
	if players := w.Players(); players[ada.ID].GetRoom() != "yard" || players[old.player].GetRoom() != "yard" {
		t.Errorf("the players are %v", players)
	}
	old.enter(t, "shed", "")

	// The same character may go with a newer client.
	w.enter(w.Join("Bo"), "house")
}

func TestNoRoomIsMadeForAnOldClientThatCouldNotEnterIt(t *testing.T) {
	t.Parallel()
	w := startEstate(t)
	w.applyEstate(fixture.Estate + "    kept: true\n    level: [{file: house.obj, at: [0, 0, 2]}]")
	rooms := len(w.sim.Maps())
	enter := &schemas.Request_RoomEnter{Scene: "shed", Key: "ours"}
	w.connectOld("Bo").ask(t, &schemas.Request{Kind: &schemas.Request_RoomEnter_{RoomEnter: enter}}, refusal.UnsupportedVersion)
	if maps := w.sim.Maps(); len(maps) != rooms {
		t.Errorf("there were %d rooms, and now there are %v", rooms, maps)
	}
}

func TestAnOldClientIsNeverStrandedInALevel(t *testing.T) {
	t.Parallel()
	w := startEstate(t)
	inHouse := func(name string) *driver.Player {
		p := w.Join(name)
		w.enter(p, "house")
		return p
	}

	inHouse("Resting").LogOut()
	w.connectOld("Resting").awaitScene("yard")

	playing := inHouse("Playing")
	w.connectOld("Playing").wantTurnedAwayFrom(t, "house")
	w.awaitLogout(playing.ID)
	w.connectOld("Playing").awaitScene("yard")

	// This one's way back leads into the house.
	w.enter(inHouse("Beyond"), "shed")
	beyond := w.connectOld("Beyond")
	beyond.awaitScene("shed")
	beyond.ask(t, &schemas.Request{Kind: &schemas.Request_RoomLeave_{RoomLeave: &schemas.Request_RoomLeave{}}}, "")
	beyond.awaitScene("yard")

	inShed := w.connectOld("Surprised")
	inShed.enter(t, "shed", "")
	w.applyEstate(fixture.Estate + "    level: [{file: house.obj, at: [0, 0, 2]}]")
	inShed.wantTurnedAwayFrom(t, "shed")
	w.awaitLogout(inShed.player)
	w.connectOld("Surprised").awaitScene("yard")
}

func TestAnOldClientCannotLogInToAWorldThatStartsInALevel(t *testing.T) {
	t.Parallel()
	w := startEstate(t)
	w.applyEstate(strings.Replace(fixture.Estate, "start: yard", "start: house", 1))
	old := w.connectOld("Bo")
	old.wantTurnedAwayFrom(t, "house")
	w.awaitLogout(old.player)
	w.Join("Bo").AwaitRoom("house")
}
