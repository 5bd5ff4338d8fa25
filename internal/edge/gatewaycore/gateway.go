// Package gatewaycore is a gateway without its sockets: it issues connect tokens, accepts the
// connections that show one, and runs the hub of package clients in turns. The gateway service
// and the simulator both run it.
package gatewaycore

import (
	"cmp"
	"context"
	"crypto/rand"
	"io"
	"net/netip"
	"sync/atomic"
	"time"

	"github.com/areamesh/areamesh/internal/edge/clients"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/process/node"
	"github.com/areamesh/areamesh/internal/protocol/netcode"
	"github.com/areamesh/areamesh/internal/protocol/wire"
)

const (
	// DefaultPollRate matches the tick rate that most scenes have.
	DefaultPollRate = 60
	// DefaultSilenceLimit is what docs/protocol.md tells clients.
	DefaultSilenceLimit = 5 * time.Second
)

// Settings are a gateway's limits and its pace.
type Settings struct {
	MaxClients int
	// SendBudget is the bytes a second that one client may be sent.
	SendBudget int
	// RequestRate and RequestBurst limit one client's requests.
	RequestRate, RequestBurst int
	// MaxViolations within about a minute end a connection. With 0, none does.
	MaxViolations int
	// PollRate is how many times a second the clients' packets are read.
	PollRate int
	// SilenceLimit ends a connection at both ends. The player's entity stays for the grace.
	SilenceLimit time.Duration
}

// Slots is how many connections are accepted. It exceeds MaxClients to leave room for connections
// that replace others, and for tokens that were issued while there was room.
func (s Settings) Slots() int { return s.MaxClients + s.MaxClients/8 + 16 }

// Socket carries the clients' datagrams. No method may wait.
type Socket interface {
	// Drain passes on up to limit datagrams that have arrived, and returns how many it read.
	// waited is how long before the call each arrived.
	Drain(limit int, each func(from, to netip.AddrPort, datagram []byte, waited time.Duration)) int
	// Queue copies a datagram, which the next Flush sends at the latest. from is an address that Drain has given as to.
	Queue(from, to netip.AddrPort, datagram []byte)
	Flush()
}

// Hooks lets a real process take part in the loop, on the loop's goroutine. Any may be nil.
type Hooks struct {
	// PollStreams is called in each poll, to give the hub what has come over WebSockets.
	PollStreams func()
	// Forwarded is called at the end of each poll, once the inputs have been given to the bus.
	Forwarded func()
	// Turned is called at the end of each turn.
	Turned func(Turn)
	// Violated hears of each limit that a client breaks.
	Violated func(kind string)
}

// Config is what a gateway is given.
type Config struct {
	Settings
	Hooks
	Socket Socket
	// Public and WebSocketURL are where clients are told to connect.
	Public       []netip.AddrPort
	WebSocketURL string
	// Bulk carries inputs, updates and the feed. The default is the node's bus.
	Bulk bus.Bus
	// Random is the source of keys. The default is crypto/rand.
	Random io.Reader
}

// Gateway is one run of a gateway. Unless a method says otherwise, it is for the goroutine that calls Run.
type Gateway struct {
	// Hub holds the connections.
	Hub *clients.Hub

	node   *node.Node
	config Config
	ports  *ports
	server *netcode.Server
	keys   tokenKeys

	// receive is gatherDatagram, bound once so that a poll allocates nothing.
	receive  func(from, to netip.AddrPort, datagram []byte, waited time.Duration)
	arrivals arrivals
	// waited is how long before the poll the datagram arrived that is being received.
	waited time.Duration
	// now is the time at which the present turn or poll began.
	now time.Time
	// pollAt is when the next poll is due, in uptime.
	pollAt time.Duration
	// pollTakes is how long a poll has lately taken.
	pollTakes time.Duration
	// tickOwed is set from a poll until the hub's Tick.
	tickOwed bool
	// cells is for the metrics, which are read beside the loop.
	cells atomic.Int64
	// traffic counts the datagrams of the present turn.
	traffic Turn

	meter  loopMeter
	intake intake

	// The loop writes these, and other goroutines read them.
	clients  atomic.Int64
	stopping atomic.Bool
}

// Start waits for the world, and returns a gateway that issues tokens. The caller then starts the
// node's heartbeat, and calls Run.
func Start(ctx context.Context, n *node.Node, config Config) (_ *Gateway, err error) {
	config.Bulk = cmp.Or(config.Bulk, n.Bus)
	config.Random = cmp.Or(config.Random, rand.Reader)
	g := &Gateway{node: n, config: config}
	g.receive = g.gatherDatagram
	g.ports, err = newPorts(ctx, n, config.Bulk)
	if err != nil {
		return nil, err
	}
	g.Hub = clients.New(clients.Config{
		ID: n.ID, Subjects: n.Subjects, MaxClients: config.MaxClients, SendBudget: config.SendBudget,
		RequestRate: config.RequestRate, RequestBurst: config.RequestBurst, MaxViolations: config.MaxViolations,
		PollRate: config.PollRate, Violated: config.Violated, Count: n.Count, Interlude: g.pollIfDue,
	}, g.ports)
	key, err := newKey(config.Random)
	if err != nil {
		return nil, err
	}
	g.keys.current.Store(key)
	g.server, err = netcode.NewServer(netcode.ServerConfig{
		ProtocolID: wire.ProtocolID, Key: *key, Public: config.Public, MaxClients: config.Slots(), Random: config.Random,
		NewPeer: newPeer, Send: g.sendDatagram, Connected: g.connected, Payload: g.receivePacket, Disconnected: g.disconnected,
	})
	if err != nil {
		return nil, err
	}
	g.startMeasuring()
	if err := node.Handle(n, "token", n.Subjects.Token(n.ID), g.issueToken); err != nil {
		return nil, err
	}
	return g, g.listenForRotations()
}

// Unsendable counts the packets that the hub has built and no datagram could hold. Any is a fault.
func (g *Gateway) Unsendable() int { return g.server.Unsendable() }

// Clients counts the connections as of the last tick. Any goroutine may call it.
func (g *Gateway) Clients() int { return int(g.clients.Load()) }

// Cells counts the cells whose feed the gateway follows, as of the last tick. Any goroutine may call it.
func (g *Gateway) Cells() int { return int(g.cells.Load()) }
