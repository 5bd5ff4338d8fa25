package scenarios

import (
	"slices"
	"time"

	"github.com/areamesh/areamesh/internal/testkit/simulator"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
	"github.com/areamesh/areamesh/tools/internal/e2e/driver"
)

// Every room has the same coordinates.
const swapsFile = `
name: swaps
start: field
scenes:
  field: {kind: normal, spawn_points: [[0, 0, 0]]}
  home: {kind: single_clone, spawn_points: [[0, 0, 0]]}
  dungeon: {kind: multi_clone, max_players: 5, spawn_points: [[0, 0, 0]]}
`

var links = map[string]simulator.Conditions{
	"clean": {Delay: time.Millisecond},
	"lossy": {Delay: 20 * time.Millisecond, Jitter: 15 * time.Millisecond, Loss: 0.2},
}

// order has a player write Text on themself and on that many new crates, and tell it to all who can hear.
type order struct {
	Text   string
	Crates int
}

func labelGame() *game.Game {
	g := game.New()
	label, notes, said := game.NewTrait(g, "label", ""), game.NewRecord[string](g, "notes"), game.NewEvent[string]("said")
	g.Player().With(label, notes)
	crate := g.Type("crate", label, notes).OnSpawn(func(c *game.Context) { notes.Set(c, "note", label.Get(c)) })
	game.OnRequest(g, "write", func(c *game.Context, o order) (bool, error) {
		label.Set(c, o.Text)
		notes.Set(c, "note", o.Text)
		for i := range o.Crates {
			c.Spawn(crate, motion.Vec{X: float64(i%10*12 - 54), Z: float64(i/10*12 - 54)}, label.Is(o.Text))
		}
		said.ToSelf(c, o.Text)
		said.ToNearby(c, o.Text)
		said.ToRoom(c, o.Text)
		return true, nil
	})
	return g
}

// listener is a player who keeps every reliable message.
type listener struct {
	*driver.Player
	world *world
	log   []*schemas.ServerMessage
}

func newListener(w *world, name string, link simulator.Conditions) *listener {
	p, machine := &listener{world: w}, w.sim.NewMachine()
	machine.Set(link)
	p.Player = w.JoinWith(client.Options{
		Name: name, Dial: machine.Dial, RequestTimeout: time.Minute, Reconnect: client.Reconnect{Silence: time.Minute},
		On: client.Handlers{Message: func(m *schemas.ServerMessage) { p.log = append(p.log, m) }},
	})
	return p
}

func (p *listener) write(text string, crates int) {
	p.T.Helper()
	p.MustCall("write", order{text, crates})
}

func (p *listener) enter(to client.Destination) string {
	p.T.Helper()
	room, err := p.EnterRoom(p.Context(), to)
	if err != nil || p.Self().Room != room {
		p.T.Fatalf("entering %+v gave %q, %v with the client in %q", to, room, err, p.Self().Room)
	}
	return room
}

// awaitView waits until the player sees exactly that many players and crates, each with its record.
func (p *listener) awaitView(players, crates int) {
	p.T.Helper()
	p.world.Await(func() error {
		var all, noted [2]int
		for _, e := range p.Entities() {
			if kind := slices.Index([]string{"player", "crate"}, e.Type); kind >= 0 {
				all[kind]++
				noted[kind] += len(e.Records["notes"])
			}
		}
		want := [2]int{players, crates}
		return driver.Unless(all == want && noted == want, "%s sees %v players and crates, %v with notes; want %v", p.ID, all, noted, want)
	})
}
