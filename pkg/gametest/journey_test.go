package gametest_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/gametest"
)

// atEveryCall plays once for each call to a holder that play makes after arm, with each kind of fault there.
func atEveryCall(t *testing.T, play func(t *testing.T, arm func(*gametest.World))) {
	faults := map[string]func(*gametest.World) error{
		"lost":           func(*gametest.World) error { return errors.New("lost") },
		"crash":          func(w *gametest.World) error { w.Crash(); return nil },
		"crash and lost": func(w *gametest.World) error { w.Crash(); return errors.New("lost") },
		"late":           func(w *gametest.World) error { w.Run(3 * time.Second); return nil },
	}
	for name, fault := range faults {
		for moment, calls := 1, 1; moment <= calls && !t.Failed(); moment++ {
			t.Run(fmt.Sprintf("%s at %d", name, moment), func(t *testing.T) {
				calls = 0
				play(t, func(w *gametest.World) {
					w.Lockstep().Faults.Call = func(*pb.HolderCall) error {
						calls++
						if calls == moment {
							return fault(w)
						}
						return nil
					}
				})
			})
		}
	}
}

// newParty has three players in three areas, and requests that count themselves and move them all.
func newParty(t *testing.T) (w *gametest.World, party []*gametest.Player) {
	g := game.New()
	trips := game.NewTrait(g, "trips", 0)
	g.Player().With(trips)
	game.OnRequest(g, "go", func(c *game.Context, to *game.Destination) (int, error) {
		add(c, trips, 1)
		if to == nil {
			c.LeaveRoom("bob", "cy")
		} else {
			c.EnterRoom(*to, "bob", "cy")
		}
		return trips.Get(c), nil
	})
	w = openRooms(t, g)
	party = []*gametest.Player{w.Join("ada"), w.Join("bob"), w.Join("cy")}
	party[1].Teleport(at(-50, 50))
	party[2].Teleport(at(-50, -50))
	return w, party
}

func TestAPartyTravelsTogetherWhateverFails(t *testing.T) {
	atEveryCall(t, func(t *testing.T, arm func(*gametest.World)) {
		w, party := newParty(t)
		arm(w)
		for i, to := range []*game.Destination{&cave, nil} {
			from, trips := party[0].Room(), 0
			must(t, party[0].Call("go", to, &trips))
			want(t, "times that the request ran", trips, i+1)
			room := party[0].Room()
			w.Run(4 * time.Second)
			for _, p := range party {
				if p.Room() != room || room == from {
					t.Fatalf("%s is in %s; the leader went from %s to %s", p.Entity().Owner(), p.Room(), from, room)
				}
			}
		}
		wantAt(t, party[2], "main", at(10, 10))
		w.Until(destroyed(w, "cave"))
	})
}

func TestARefusedPartyStaysWhereItIs(t *testing.T) {
	w, party := newParty(t)
	refused := func(to game.Destination, why string) {
		t.Helper()
		want(t, "refusal", code(party[0].Call("go", to, nil)), why)
		wantAt(t, party[0], "main", at(10, 10))
		wantAt(t, party[1], "main", at(-50, 50))
	}
	dee := w.Join("dee")
	must(t, dee.EnterRoom(cave))
	refused(beside(dee), "invalid")
	refused(game.Destination{Scene: "cave", Room: dee.Room()}, "room_full")
	refused(home, "room_full")
	must(t, dee.EnterRoom(game.Destination{Scene: "camp", ByInvitation: true}))
	must(t, dee.Invite(party[0]))
	must(t, dee.Invite(party[1]))
	refused(game.Destination{Scene: "camp", Room: dee.Room()}, "room_private")
	for _, silent := range party {
		area := w.AreaOf(silent.ID())
		failCalls(w, func(call *pb.HolderCall) bool { return call.GetRelease() != nil && call.Holder.Area == area })
		refused(cave, refusal.AreaOffline)
		wantAt(t, party[2], "main", at(-50, -50))
	}
	w.Lockstep().Faults.Call = nil
	party[2].Leave()
	refused(cave, "not_found")
	w.Until(destroyed(w, "cave"))
}

func TestEachJourneyIsAnsweredOnce(t *testing.T) {
	g := game.New()
	entered := 0
	g.OnRoomEnter(func(*game.Context) { entered++ })
	g.OnJoin(func(c *game.Context, claims map[string]any) error {
		if claims["new"] != nil {
			c.EnterRoom(home)
		}
		return nil
	})
	game.OnRequest(g, "dither", func(c *game.Context, _ none) (string, error) {
		c.EnterRoom(home)
		c.EnterRoom(game.Destination{Scene: "cave", At: new(at(9, 9))})
		return "made up my mind", nil
	})
	game.OnRequest(g, "regret", func(c *game.Context, _ none) (none, error) {
		c.EnterRoom(home)
		return none{}, game.Refuse("no", "better not")
	})
	w := openRooms(t, g)
	ada := w.Join("ada")
	want(t, "a failed request", code(ada.Call("regret", none{}, nil)), "no")
	var answer string
	must(t, ada.Call("dither", none{}, &answer))
	want(t, "answer", answer, "made up my mind")
	wantAt(t, ada, w.Rooms("cave")[0].ID, at(9, 9))
	want(t, "entries", entered, 2)

	// A request that is held up gives way to a hook's journey.
	failCalls(w, func(call *pb.HolderCall) bool { return call.GetRelease() != nil })
	pending := ada.Send(0, "dither", none{})
	w.Step(2)
	w.Do(ada.ID(), func(c *game.Context) { c.EnterRoom(town) })
	w.Lockstep().Faults.Call = nil
	want(t, "the replaced journey", code(pending.Wait(nil)), refusal.Aborted)
	w.Until(func() bool { return ada.Room() == "town" })

	// A journey that a logout cut short does not stand in the way of the join hook's.
	must(t, ada.EnterRoom(cave))
	failCalls(w, func(call *pb.HolderCall) bool { return call.GetSeat() != nil && !isLogout(call) })
	must(t, ada.CloseRoom())
	w.Step(2)
	ada.Leave()
	w.Lockstep().Faults.Call = nil
	entered = 0
	_, err := w.JoinWith("ada", map[string]any{"new": true})
	must(t, err)
	w.Run(10 * time.Second)
	wantAt(t, ada, w.Rooms("home")[0].ID, at(1, 1))
	want(t, "entries", entered, 2)
}

func TestAClosingRoomLosesNothingThatPlayersHaveOrAreSent(t *testing.T) {
	atEveryCall(t, func(t *testing.T, arm func(*gametest.World)) {
		b := newBank()
		b.Type("pet")
		w := openRooms(t, b.Game)
		ada, bob := w.Join("ada"), w.Join("bob")
		bob.Teleport(at(-50, 30))
		must(t, ada.EnterRoom(cave))
		must(t, bob.EnterRoom(beside(ada)))
		room := ada.Room()
		outside, inside := w.Spawn("chest", at(10, 10), b.coins.Is(3)), w.SpawnIn(room, "chest", at(5, 5), b.coins.Is(12))
		pet := w.SpawnIn(room, "pet", at(2, 2))
		w.Do(pet, func(c *game.Context) { c.AttachTo(bob.ID(), at(1, 0)) })
		w.Do(outside, func(c *game.Context) { b.give(c, ada.ID(), 1) })
		w.Do(inside, func(c *game.Context) {
			b.give(c, outside, 4)
			b.give(c, bob.ID(), 8)
		})
		must(t, w.CloseRoom(room))
		arm(w)
		w.Until(destroyed(w, "cave"))
		w.Do(outside, func(c *game.Context) { b.give(c, inside, 2) })
		w.Run(12 * time.Second)
		wantAt(t, ada, "main", at(10, 10))
		wantAt(t, bob, "main", at(-50, 30))
		want(t, "the pet's place", []any{w.RoomOf(pet), get(t, w, pet).Position()}, []any{"main", at(-49, 30)})
		want(t, "coins", []int{b.coins.Get(ada.Entity()), b.coins.Get(bob.Entity()), b.coins.Get(get(t, w, outside))}, []int{1, 8, 6})
		want(t, "chests", len(w.Entities("chest")), 1)
	})
}
