package scenarios

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/testkit/simulator"
	"github.com/areamesh/areamesh/pkg/arena"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/schemas"
	"github.com/areamesh/areamesh/tools/internal/e2e/driver"
)

// story spells the messages from the nth on: p and o for a player and an object leaving, S for
// the scene, P and O for their entering, T for a trait and R for a record.
func (p *listener) story(from int) string {
	var story []byte
	players := map[uint64]bool{}
	for i, m := range p.log {
		var letter byte
		switch {
		case m.GetEnter().GetPlayer():
			letter = 'P'
			players[m.GetEnter().Entity] = true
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

func (p *listener) awaitStory(from int, pattern string) {
	p.T.Helper()
	p.world.Await(func() error {
		story := p.story(from)
		return driver.Unless(regexp.MustCompile("^"+pattern+"$").MatchString(story), "%s was told %s, want %s", p.ID, story, pattern)
	})
}

func onEachLink(t *testing.T, test func(*testing.T, *world, simulator.Conditions)) {
	t.Parallel()
	for name, link := range links {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, start(t, setup{File: swapsFile, Game: labelGame()}), link)
		})
	}
}

func TestASwapReachesThreeClientsInOrder(t *testing.T) {
	onEachLink(t, func(t *testing.T, w *world, link simulator.Conditions) {
		// The crates lie in several cells, and fill many snapshots.
		const crates = 100
		stayer, mover, host := newListener(w, "stayer", link), newListener(w, "mover", link), newListener(w, "host", link)
		room := host.enter(client.Destination{Scene: "dungeon"})
		stayer.write(strings.Repeat("f", 40), crates)
		host.write(strings.Repeat("d", 40), crates)
		mover.write("mover", 0)
		settle := func(inField, inDungeon int, with *listener) (stayerAt, moverAt, hostAt int) {
			stayer.awaitView(inField, crates)
			host.awaitView(inDungeon, crates)
			mover.awaitView(2, crates)
			mover.AwaitSight(with.Player)
			// An answer follows all that was sent before it, so the logs are complete up to here.
			for _, p := range []*listener{stayer, mover, host} {
				if _, err := p.Rooms(w.Context(), "dungeon"); err != nil {
					t.Fatal(err)
				}
			}
			return len(stayer.log), len(mover.log), len(host.log)
		}
		const swap = "po{100,}SPO{100,}T{102,}R{102}"

		stayerAt, moverAt, hostAt := settle(2, 1, stayer)
		mover.enter(client.Destination{Scene: "dungeon", Room: room})
		mover.awaitStory(moverAt, swap)
		stayer.awaitStory(stayerAt, "p")
		host.awaitStory(hostAt, "PT+R")
		want := []client.Room{{ID: room, Scene: "dungeon", Kind: "multi_clone", Owner: host.ID, Players: 2, MaxPlayers: 5}}
		w.Await(func() error {
			rooms, err := stayer.Rooms(w.Context(), "dungeon")
			return driver.Unless(slices.Equal(rooms, want), "the list is %+v, %v; want %+v", rooms, err, want)
		})

		stayerAt, moverAt, hostAt = settle(1, 2, host)
		if _, err := mover.LeaveRoom(w.Context()); err != nil {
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
func (p *listener) chatter() {
	room := p.Self().Room
	p.write(room, 1)
	task.Go(p.Context(), func() {
		for i := 0; p.Call(p.Context(), "write", order{Text: room + strings.Repeat(" ", i%2)}, nil) == nil; i++ {
		}
	})
}

// checkIsolation requires each text that came from another entity to name the room that the client was in.
func (p *listener) checkIsolation() {
	var room string
	var checked int
	for _, m := range p.log {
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
			p.T.Errorf("in room %s, %s was sent {%v}", room, p.ID, m)
		}
	}
	if checked == 0 {
		p.T.Errorf("%s heard nothing to check", p.ID)
	}
}

func TestNothingCrossesBetweenRooms(t *testing.T) {
	onEachLink(t, func(t *testing.T, w *world, link simulator.Conditions) {
		var residents []*listener
		var tour []client.Destination
		for i, scene := range []string{"home", "dungeon", "dungeon", "field"} {
			p := newListener(w, string(rune('a'+i)), link)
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
		tourist := newListener(w, "tourist", link)
		for lap := range 2 {
			for i, to := range tour {
				tourist.enter(to)
				// On the first lap the tourist leaves before the view has come.
				if lap == 1 {
					tourist.AwaitSight(residents[i+1].Player)
					w.Await(func() error {
						seen, _ := tourist.Entity(residents[i+1].EntityID)
						return driver.Unless(len(seen.Records["notes"]) == 1, "the resident's notes have not come")
					})
				}
			}
		}
		for _, p := range append(residents, tourist) {
			p.checkIsolation()
		}
		if slices.ContainsFunc(residents[0].log, func(m *schemas.ServerMessage) bool { return m.GetEnter().GetEntity() == tourist.EntityID }) {
			t.Error("the player at home saw the tourist")
		}
	})
}

func TestAPlacementIsAnsweredBeforeItIsAnnounced(t *testing.T) {
	t.Parallel()
	w := start(t, setup{File: swapsFile, Game: arena.New()})
	p := newListener(w, "builder", links["lossy"])
	for _, x := range []int{-6, -3, 3, 6} {
		from := len(p.log)
		if err := p.Call(w.Context(), "entity_place", map[string]any{"entityType": "spruce-tree", "x": x, "z": 3}, nil); err != nil {
			t.Fatal(err)
		}
		var before []*schemas.ServerMessage
		w.Await(func() error {
			log := p.log[from:]
			i := slices.IndexFunc(log, func(m *schemas.ServerMessage) bool { return m.GetEvent().GetName() == "entity_placed" })
			before = log[:max(i, 0)]
			return driver.Unless(i >= 0, "no entity_placed came")
		})
		if !slices.ContainsFunc(before, func(m *schemas.ServerMessage) bool { return len(m.GetResponse().GetData()) > 0 }) {
			t.Errorf("entity_placed came before the answer, after %v", before)
		}
	}
}
