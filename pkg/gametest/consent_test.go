package gametest_test

import (
	"strings"
	"testing"
	"time"

	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/gametest"
)

func TestTheGameHearsOfAndMayRefuseEachJourneyThatAPlayerChooses(t *testing.T) {
	g := game.New()
	var asked game.Journey
	var answer error
	g.OnTravel(func(_ *game.Context, journey game.Journey) error {
		asked = journey
		return answer
	})
	w := openRooms(t, g)
	must(t, w.Apply([]byte(strings.Replace(roomsFile, "[[10, 0, 10]]", "[[10, 0, 10]], portals: {gate: {at: [-1, 0, 10], to: home}}", 1))))
	ada, bob := w.Join("ada"), w.Join("bob")
	must(t, bob.EnterRoom(cave))
	want(t, "a new room", asked, game.Journey{To: cave})

	answer = game.Refuse("chained", "you are in chains")
	want(t, "entering", code(ada.EnterRoom(beside(bob))), "chained")
	want(t, "a room by its id alone", asked, game.Journey{To: game.Destination{Scene: "cave", Room: bob.Room()}})
	want(t, "events", heard(ada), "room_refused")
	ada.WalkTo(at(-1, 10))
	w.Run(time.Second)
	want(t, "a portal", asked, game.Journey{To: game.Destination{Scene: "home", AnyRoom: true}, Portal: "gate"})
	want(t, "events", heard(ada), "room_refused")
	want(t, "room", ada.Room(), "main")
	want(t, "leaving", code(bob.LeaveRoom()), "chained")
	want(t, "closing", code(bob.CloseRoom()), "chained")
	want(t, "the way back", asked, game.Journey{Back: true})
	want(t, "rooms", len(w.Rooms("cave"))+len(w.Rooms("home")), 1)

	// The journeys of the game and of an operator are not the player's choice.
	w.Do(ada.ID(), func(c *game.Context) { c.EnterRoom(town) })
	must(t, w.CloseRoom(bob.Room()))
	w.Until(func() bool { return ada.Room() == "town" && bob.Room() == "main" })
}

func TestAHookThatFailsLetsNobodyThrough(t *testing.T) {
	g := game.New()
	g.OnTravel(func(*game.Context, game.Journey) error { panic("a secret") })
	w := openRooms(t, g)
	err := w.Join("ada").EnterRoom(home)
	want(t, "refusal", []string{code(err), err.Error()}, []string{"internal", "the game failed to handle the request"})
	wantFailure(t, w, "a secret")
}

func TestTheTravelHookMaySendThePlayerElsewhere(t *testing.T) {
	g := game.New()
	g.OnTravel(func(c *game.Context, _ game.Journey) error {
		c.EnterRoom(town)
		return nil
	})
	w := openRooms(t, g)
	ada := w.Join("ada")
	want(t, "answer", code(ada.EnterRoom(home)), "aborted")
	w.Until(func() bool { return ada.Room() == "town" })
}

func TestTheGameMayRefuseAnyRequestToAnyEntity(t *testing.T) {
	g := game.New()
	motto := game.NewTrait(g, "motto", "").OwnerWrites(func(*game.Context, string) error { return nil })
	g.Player().With(motto)
	rings := 0
	game.OnEntityRequest(g.Type("bell"), "ring", func(*game.Context, game.Sender, none) (none, error) {
		rings++
		return none{}, nil
	})
	var asked game.Request
	answer := game.Refuse("stunned", "you are stunned")
	g.OnAnyRequest(func(_ *game.Context, request game.Request) error {
		asked = request
		return answer
	})
	w := open(t, g, 4)
	ada, bell := w.Join("ada"), w.Spawn("bell", at(-5, -5))
	want(t, "a request", code(ada.CallEntity(bell, "ring", nil, nil)), "stunned")
	want(t, "asked", asked, game.Request{To: bell, Name: "ring"})
	want(t, "a trait", code(ada.SetTrait(0, "motto", "hi")), "stunned")
	want(t, "asked", asked, game.Request{To: ada.ID(), Name: "motto", WritesTrait: true})
	answer = nil
	must(t, ada.CallEntity(bell, "ring", nil, nil))
	want(t, "what was done", []any{rings, motto.Get(ada.Entity())}, []any{1, ""})
}

func TestTheGameMayRefuseAnOwnersAction(t *testing.T) {
	g := game.New()
	var asked []game.RoomAction
	g.OnRoomAction(func(_ *game.Context, action game.RoomAction) error {
		asked = append(asked, action)
		return game.Refuse("match_on", "the match has begun")
	})
	w := openRooms(t, g)
	ada, bob := w.Join("ada"), w.Join("bob")
	must(t, ada.EnterRoom(cave))
	must(t, bob.EnterRoom(beside(ada)))
	for _, err := range []error{ada.Invite(bob), ada.Expel(bob), ada.CloseRoom()} {
		want(t, "refusal", code(err), "match_on")
	}
	want(t, "another than the owner", code(bob.CloseRoom()), "forbidden")
	want(t, "asked", asked, []game.RoomAction{{Kind: "invite", Player: "bob"}, {Kind: "expel", Player: "bob"}, {Kind: "close"}})
	w.Run(time.Second)
	want(t, "players", w.Rooms("cave")[0].Players, 2)
}

// wantOwnerless lets the first player leave and the areas crash, since either could give the room an owner.
func wantOwnerless(t *testing.T, w *gametest.World, first, second *gametest.Player) {
	t.Helper()
	want(t, "expelling", code(first.Expel(second)), "forbidden")
	want(t, "closing", code(first.CloseRoom()), "forbidden")
	must(t, first.LeaveRoom())
	w.Crash()
	w.Run(10 * time.Second)
	must(t, first.EnterRoom(beside(second)))
	want(t, "rooms", w.Rooms("cave"), []gametest.Room{{ID: second.Room(), Scene: "cave", Players: 2}})
}

func TestTheFirstToEnterAnOperatorsRoomDoesNotOwnIt(t *testing.T) {
	w := openRooms(t, game.New())
	ada, bob := w.Join("ada"), w.Join("bob")
	match := game.Destination{Room: w.CreateRoom("cave")}
	must(t, ada.EnterRoom(match))
	must(t, bob.EnterRoom(match))
	wantOwnerless(t, w, ada, bob)

	// A private room is still one player's.
	private := game.Destination{Room: w.CreateRoom("home")}
	must(t, ada.EnterRoom(private))
	want(t, "a second player", code(bob.EnterRoom(private)), "room_private")
}

func TestASceneCanHaveNoOwners(t *testing.T) {
	unowned := []byte(strings.Replace(roomsFile, "max_players: 3", "max_players: 3, owned: false", 1))
	for _, when := range []string{"before", "after"} {
		t.Run("applied "+when+" the room opens", func(t *testing.T) {
			w := openRooms(t, game.New())
			ada, bob := w.Join("ada"), w.Join("bob")
			if when == "before" {
				must(t, w.Apply(unowned))
			}
			must(t, ada.EnterRoom(cave))
			must(t, bob.EnterRoom(beside(ada)))
			must(t, w.Apply(unowned))
			w.Step(1)
			wantOwnerless(t, w, ada, bob)
		})
	}
}
