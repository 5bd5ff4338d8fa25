package swaptest

import (
	"net"
	"net/netip"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
	"github.com/areamesh/areamesh/tools/internal/load/badlink"
)

// Every room has the same coordinates.
const worldFile = `
name: swaps
start: field
scenes:
  field: {kind: normal, spawn_points: [[0, 0, 0]]}
  home: {kind: single_clone, spawn_points: [[0, 0, 0]]}
  dungeon: {kind: multi_clone, max_players: 5, spawn_points: [[0, 0, 0]]}
`

var links = map[string]badlink.Options{
	"clean": {},
	"lossy": {Delay: 20 * time.Millisecond, Jitter: 15 * time.Millisecond, LossPercent: 20},
}

// order has a player write Text on themself and on that many new crates, and tell it to all who can hear.
type order struct {
	Text   string
	Crates int
}

func newGame() *game.Game {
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

// witness is a player who keeps every reliable message.
type witness struct {
	*worldtest.Player
	t     *testing.T
	world *worldtest.World
	lock  sync.Mutex
	log   []*schemas.ServerMessage
}

func join(t *testing.T, w *worldtest.World, name string, link badlink.Options) *witness {
	p := &witness{t: t, world: w}
	link.Seed = uint64(name[0])
	p.Player = w.JoinWith(client.Options{
		Name: name, RequestTimeout: time.Minute, Reconnect: client.Reconnect{Silence: time.Minute},
		On: client.Handlers{Message: func(m *schemas.ServerMessage) {
			p.lock.Lock()
			defer p.lock.Unlock()
			p.log = append(p.log, m)
		}},
		Dial: func(to netip.AddrPort) (net.Conn, error) {
			conn, err := net.DialUDP("udp", nil, net.UDPAddrFromAddrPort(to))
			if err != nil {
				return nil, err
			}
			return badlink.Wrap(conn, link), nil
		},
	})
	return p
}

func (p *witness) messages() []*schemas.ServerMessage {
	p.lock.Lock()
	defer p.lock.Unlock()
	return slices.Clone(p.log)
}

func (p *witness) write(text string, crates int) {
	p.t.Helper()
	if err := p.Call(p.t.Context(), "write", order{text, crates}, nil); err != nil {
		p.t.Fatal(err)
	}
}

func (p *witness) enter(to client.Destination) string {
	p.t.Helper()
	room, err := p.EnterRoom(p.t.Context(), to)
	if err != nil || p.Self().Room != room {
		p.t.Fatalf("entering %+v gave %q, %v with the client in %q", to, room, err, p.Self().Room)
	}
	return room
}

// awaitView waits until the player sees exactly that many players and crates, each with its record.
func (p *witness) awaitView(players, crates int) {
	p.t.Helper()
	p.world.Await(func() error {
		var all, noted [2]int
		for _, e := range p.Entities() {
			if kind := slices.Index([]string{"player", "crate"}, e.Type); kind >= 0 {
				all[kind]++
				noted[kind] += len(e.Records["notes"])
			}
		}
		want := [2]int{players, crates}
		return worldtest.Unless(all == want && noted == want, "%s sees %v players and crates, %v with notes; want %v", p.ID, all, noted, want)
	})
}
