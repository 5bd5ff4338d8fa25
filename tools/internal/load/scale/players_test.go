package scale

import (
	"cmp"
	"fmt"
	"math"
	"net/netip"
	"time"

	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/protocol/clientcore"
	"github.com/areamesh/areamesh/internal/protocol/levelfetch"
	"github.com/areamesh/areamesh/internal/protocol/netcode"
	"github.com/areamesh/areamesh/internal/testkit/simulator"
	"github.com/areamesh/areamesh/pkg/arena"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
)

const (
	roundEvery     = 2 * time.Millisecond
	handshakeEvery = 20 * time.Millisecond
	// One player in witnessEvery decodes the others.
	witnessEvery = 100
)

// crowd runs all players from one event. Each decrypts, predicts, acknowledges and follows moves as a real client does.
type crowd struct {
	world   *simulator.World
	sockets []*socket
	players []*player
	// due holds when each player must next be advanced.
	due []time.Duration
	// paths is indexed by a path's number, and has nil for one that is closed.
	paths []*path
	// manifest is the first that any player was sent.
	manifest *schemas.Manifest

	snapshots, moves int
	// failure is the first thing that went wrong for any player.
	failure error
	stopped bool
}

type player struct {
	crowd   *crowd
	index   int
	replica *clientcore.Replica
	input   func() motion.Input
	// second is set during move.
	path, second *path
	move         *clientcore.Move
}

// path is a connection to one gateway.
type path struct {
	player  *player
	number  uint32
	netcode *netcode.Client
	send    func(packet []byte)
}

func (c *crowd) newSocket(address netip.AddrPort) *socket {
	s := &socket{address: address, uptime: c.world.Uptime}
	c.sockets = append(c.sockets, s)
	return s
}

func (c *crowd) note(err error) {
	if c.failure == nil {
		c.failure = err
	}
}

func (c *crowd) add(token []byte, walk func(at motion.Vec) motion.Input) *player {
	// The scene has no files, so the loader never fetches.
	loader := levelfetch.NewLoader(c.world.Context(), nil, levelfetch.Source{}, 0)
	r := clientcore.NewWithFiles(loader)
	p := &player{crowd: c, index: len(c.players), replica: r}
	p.input = func() motion.Input { return walk(r.Predicted.Position) }
	p.path = p.dial(token)
	r.Step = arena.Step
	r.Blind = p.index%witnessEvery != 0
	r.OnSnapshot = func(clientcore.Snapshot) { c.snapshots++ }
	r.OnReady = func() {
		loaded := &schemas.Request_SceneLoaded_{SceneLoaded: &schemas.Request_SceneLoaded{Room: r.Scene.Room}}
		c.note(r.Send(&schemas.ClientMessage{Kind: &schemas.ClientMessage_Request{Request: &schemas.Request{Id: "loaded", Kind: loaded}}}))
	}
	r.OnMessage = func(message *schemas.ServerMessage) {
		// A copy of these for each player would take more memory than the services do.
		c.manifest = cmp.Or(c.manifest, r.Manifest)
		r.Manifest = c.manifest
		r.Map = nil
		if farewell := message.GetDisconnect(); farewell != nil {
			c.note(refusal.New(farewell.Reason, "%s", farewell.Message))
		}
	}
	c.players = append(c.players, p)
	c.due = append(c.due, 0)
	return p
}

func (p *player) dial(token []byte) *path {
	c := p.crowd
	way := &path{player: p, number: uint32(len(c.paths))}
	var gateway *socket
	var err error
	way.netcode, err = netcode.NewClient(token, func(_ netip.AddrPort, datagram []byte) {
		gateway.in.add(way.number, datagram, c.world.Uptime())
	}, c.world.Now())
	if err != nil {
		panic(err)
	}
	for _, s := range c.sockets {
		if s.address == way.netcode.Server() {
			gateway = s
		}
	}
	way.send = func(packet []byte) { way.netcode.Send(c.world.Now(), packet) }
	c.paths = append(c.paths, way)
	return way
}

// round gives the players their datagrams, advances those that are due, and plans the next round.
func (c *crowd) round() {
	if c.stopped {
		return
	}
	for _, s := range c.sockets {
		s.out.take(math.MaxInt, func(e batchEntry, datagram []byte) {
			if way := c.paths[e.path]; way != nil {
				way.player.receive(way, datagram)
			}
		})
	}
	now := c.world.Uptime()
	for i, at := range c.due {
		if at <= now {
			c.players[i].advance()
		}
	}
	c.world.Operator.After(roundEvery, c.round)
}

func (p *player) receive(way *path, datagram []byte) {
	w := p.crowd.world
	packet := way.netcode.Receive(w.Now(), datagram)
	switch {
	case packet == nil:
	case way == p.path:
		p.crowd.note(p.replica.Receive(w.Uptime(), packet))
	default:
		if err := p.move.Receive(w.Uptime(), packet); err != nil {
			p.crowd.note(p.replica.DropMove(err))
		}
	}
	p.followMove()
}

func (p *player) advance() {
	c, w := p.crowd, p.crowd.world
	c.due[p.index] = w.Uptime() + handshakeEvery
	if state := p.path.netcode.State(); state == netcode.Connected {
		p.followMove()
		p.replica.Advance(w.Uptime(), p.input, p.path.send)
		c.due[p.index] = p.replica.SendAt()
	} else if !state.Connecting() {
		c.note(fmt.Errorf("a connection: %s", state))
	}
	p.path.netcode.Update(w.Now())
}

// followMove keeps a second path while the replica has a move, and switches to it when both gateways are ready.
func (p *player) followMove() {
	c, w := p.crowd, p.crowd.world
	if move := p.replica.Move(); move != p.move {
		p.closeSecond()
		p.move = move
		if move != nil {
			p.second = p.dial(move.Token)
		}
	}
	if p.move == nil {
		return
	}
	p.second.netcode.Update(w.Now())
	if p.second.netcode.State() == netcode.Connected {
		p.move.Advance(w.Uptime(), p.second.send)
	}
	if p.replica.Switch(w.Uptime()) {
		p.path, p.second = p.second, p.path
		p.closeSecond()
		c.moves++
		c.due[p.index] = w.Uptime()
	}
}

func (p *player) closeSecond() {
	if p.second != nil {
		p.crowd.paths[p.second.number] = nil
	}
	p.second = nil
	p.move = nil
}

// meanInView counts the others that the witnesses see.
func (c *crowd) meanInView() float64 {
	var witnesses, seen float64
	for i := 0; i < len(c.players); i += witnessEvery {
		witnesses++
		seen += float64(len(c.players[i].replica.Entities) - 1)
	}
	return seen / witnesses
}

// forget lets the clients' memory go, and tells the gateways nothing.
func (c *crowd) forget() {
	c.stopped = true
	c.players = nil
	c.paths = nil
	c.due = nil
	for _, s := range c.sockets {
		s.in = batch{}
		s.out = batch{}
	}
}
