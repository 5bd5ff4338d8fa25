package swaptest

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/schemas"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
	"github.com/areamesh/areamesh/tools/internal/load/badlink"
)

// story spells the messages from the nth on: p and o for a player and an object leaving, S for
// the scene, P and O for their entering, T for a trait and R for a record.
func (p *witness) story(from int) string {
	var story []byte
	players := map[uint64]bool{}
	for i, m := range p.messages() {
		var letter byte
		switch {
		case m.GetEnter().GetPlayer():
			letter, players[m.GetEnter().Entity] = 'P', true
		case m.GetEnter() != nil:
			letter = 'O'
		case players[m.GetLeave().GetEntity()]:
			letter = 'p'
		case m.GetLeave() != nil:
			letter = 'o'
		case m.GetScene() != nil:
			letter = 'S'
		case m.GetTrait() != nil:
			letter = 'T'
		case m.GetRecord() != nil:
			letter = 'R'
		}
		if i >= from && letter != 0 {
			story = append(story, letter)
		}
	}
	return string(story)
}

func (p *witness) awaitStory(from int, pattern string) {
	p.t.Helper()
	p.world.Await(func() error {
		story := p.story(from)
		return worldtest.Unless(regexp.MustCompile("^"+pattern+"$").MatchString(story), "%s was told %s, want %s", p.ID, story, pattern)
	})
}

func onEachLink(t *testing.T, test func(*testing.T, *worldtest.World, badlink.Options)) {
	t.Parallel()
	for name, link := range links {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, worldtest.Start(t, worldtest.Options{File: worldFile, Game: newGame()}), link)
		})
	}
}

func TestASwapReachesThreeClientsInOrder(t *testing.T) {
	onEachLink(t, func(t *testing.T, w *worldtest.World, link badlink.Options) {
		// The crates lie in several cells, and fill many snapshots.
		const crates = 100
		stayer, mover, host := join(t, w, "stayer", link), join(t, w, "mover", link), join(t, w, "host", link)
		room := host.enter(client.Destination{Scene: "dungeon"})
		stayer.write(strings.Repeat("f", 40), crates)
		host.write(strings.Repeat("d", 40), crates)
		mover.write("mover", 0)
		settle := func(inField, inDungeon int, with *witness) (stayerAt, moverAt, hostAt int) {
			stayer.awaitView(inField, crates)
			host.awaitView(inDungeon, crates)
			mover.awaitView(2, crates)
			mover.AwaitSight(with.Player)
			// An answer follows all that was sent before it, so the logs are complete up to here.
			for _, p := range []*witness{stayer, mover, host} {
				if _, err := p.Rooms(t.Context(), "dungeon"); err != nil {
					t.Fatal(err)
				}
			}
			return len(stayer.messages()), len(mover.messages()), len(host.messages())
		}
		const swap = "po{100,}SPO{100,}T{102,}R{102}"

		stayerAt, moverAt, hostAt := settle(2, 1, stayer)
		mover.enter(client.Destination{Scene: "dungeon", Room: room})
		mover.awaitStory(moverAt, swap)
		stayer.awaitStory(stayerAt, "p")
		host.awaitStory(hostAt, "PT+R")
		want := []client.Room{{ID: room, Scene: "dungeon", Kind: "multi_clone", Owner: host.ID, Players: 2, MaxPlayers: 5}}
		w.Await(func() error {
			rooms, err := stayer.Rooms(t.Context(), "dungeon")
			return worldtest.Unless(slices.Equal(rooms, want), "the list is %+v, %v; want %+v", rooms, err, want)
		})

		stayerAt, moverAt, hostAt = settle(1, 2, host)
		if _, err := mover.LeaveRoom(t.Context()); err != nil {
			t.Fatal(err)
		}
		mover.awaitStory(moverAt, swap)
		stayer.awaitStory(stayerAt, "PT+R")
		host.awaitStory(hostAt, "p")
		if self, _ := mover.Entity(mover.EntityID); string(self.Traits["label"]) != `"mover"` {
			t.Errorf("the player's own label is %s after two swaps", self.Traits["label"])
		}
	})
}

// chatter writes a room's id on the player and a crate, again and again, until the test ends.
func (p *witness) chatter() {
	room := p.Self().Room
	p.write(room, 1)
	done := make(chan struct{})
	p.t.Cleanup(func() { <-done })
	go func() {
		defer close(done)
		for i := 0; p.Call(p.t.Context(), "write", order{Text: room + strings.Repeat(" ", i%2)}, nil) == nil; i++ {
		}
	}()
}

// checkIsolation requires each text that came from another entity to name the room that the client was in.
func (p *witness) checkIsolation() {
	var room string
	var checked int
	for _, m := range p.messages() {
		var text []byte
		switch {
		case m.GetScene() != nil:
			room = m.GetScene().Room
		case m.GetEvent() != nil:
			text = m.GetEvent().Data
		case m.GetTrait().GetName() == "label" && m.GetTrait().Entity != p.EntityID:
			text = m.GetTrait().Value
		case len(m.GetRecord().GetRecord().GetRows()) > 0 && m.GetRecord().Entity != p.EntityID:
			text = m.GetRecord().Record.Rows[0].Value
		}
		var from string
		if json.Unmarshal(text, &from) != nil || from == "" {
			continue
		}
		checked++
		if strings.TrimSpace(from) != room {
			p.t.Errorf("in room %s, %s was sent {%v}", room, p.ID, m)
		}
	}
	if checked == 0 {
		p.t.Errorf("%s heard nothing to check", p.ID)
	}
}

func TestNothingCrossesBetweenRooms(t *testing.T) {
	onEachLink(t, func(t *testing.T, w *worldtest.World, link badlink.Options) {
		var residents []*witness
		var tour []client.Destination
		for i, scene := range []string{"home", "dungeon", "dungeon", "field"} {
			p := join(t, w, string(rune('a'+i)), link)
			if scene != "field" {
				p.enter(client.Destination{Scene: scene})
			}
			residents = append(residents, p)
			if scene != "home" {
				tour = append(tour, client.Destination{Scene: scene, Room: p.Self().Room})
			}
		}
		for _, p := range residents {
			p.chatter()
		}
		tourist := join(t, w, "tourist", link)
		for lap := range 2 {
			for i, to := range tour {
				tourist.enter(to)
				// On the first lap the tourist leaves before the view has come.
				if lap == 1 {
					tourist.AwaitSight(residents[i+1].Player)
					w.Await(func() error {
						seen, _ := tourist.Entity(residents[i+1].EntityID)
						return worldtest.Unless(len(seen.Records["notes"]) == 1, "the resident's notes have not come")
					})
				}
			}
		}
		for _, p := range append(residents, tourist) {
			p.checkIsolation()
		}
		if slices.ContainsFunc(residents[0].messages(), func(m *schemas.ServerMessage) bool { return m.GetEnter().GetEntity() == tourist.EntityID }) {
			t.Error("the player at home saw the tourist")
		}
	})
}
