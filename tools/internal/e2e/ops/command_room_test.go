package ops

import (
	"slices"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/testkit/testload"
	"github.com/areamesh/areamesh/pkg/client"
)

type roomRow struct {
	ID, Scene, Kind, Owner string
	Players                int
}

func TestRoomsAreCreatedListedAndClosed(t *testing.T) {
	testload.Parallel(t, testload.Light)
	s := start(t, devArgs()...)
	nats := "--nats=" + s.ready["nats"]
	await := func(what string, done func() bool) {
		t.Helper()
		for deadline := time.Now().Add(30 * time.Second); !done(); time.Sleep(20 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatal("waited in vain for", what)
			}
		}
	}
	var party []*client.Client
	for _, name := range []string{"Ada", "Bo"} {
		c, err := client.Connect(t.Context(), client.Options{URL: s.ready["login"], Name: name})
		if err != nil {
			t.Fatal(err)
		}
		defer c.Close()
		party = append(party, c)
	}
	allIn := func(room string) func() bool {
		return func() bool { return party[0].Self().Room == room && party[1].Self().Room == room }
	}
	await("the players", func() bool { return len(runJSON[[]playerRow](t, "world", "players", nats)) == 2 })
	refused(t, 1, `no player "Cy"`, "room", "create", "dungeon", "--party=Ada,Cy", nats)
	refused(t, 1, `no scene "attic"`, "room", "create", "attic", nats)
	refused(t, 1, "always open", "room", "close", "overworld", nats)
	refused(t, 1, "not a kept room", "room", "delete", "overworld", nats)
	refused(t, 1, "have no key", "room", "create", "dungeon", "--key=oaks", nats)
	if kept := runJSON[[]roomRow](t, "room", "list", "--kept", nats); len(kept) != 0 {
		t.Errorf("a world without kept scenes lists %v as kept", kept)
	}
	refused(t, 2, "needs --party", "room", "create", "dungeon", "--by-invitation", nats)

	room := runJSON[roomRow](t, "room", "create", "dungeon", "--by-invitation", "--party=Ada,Ada,"+party[1].Self().Player, nats)
	await("the party", allIn(room.ID))
	want := roomRow{room.ID, "dungeon", "multi_clone", party[0].Self().Player, 2}
	if room != want {
		t.Errorf("create printed %+v, want %+v", room, want)
	}
	await("the room in the list", func() bool { return slices.Contains(runJSON[[]roomRow](t, "room", "list", nats), want) })
	run(t, 0, "room", "close", room.ID, nats)
	await("the way back", allIn("overworld"))
	await("the room's end", func() bool {
		return !slices.ContainsFunc(runJSON[[]roomRow](t, "room", "list", nats), func(listed roomRow) bool { return listed.ID == room.ID })
	})
}
