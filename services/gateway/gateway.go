package gateway

import (
	"context"
	"crypto/rand"
	"net"
	"net/netip"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/edge/clients"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/process/httpserver"
	"github.com/areamesh/areamesh/internal/process/node"
	"github.com/areamesh/areamesh/internal/process/proc"
	"github.com/areamesh/areamesh/internal/protocol/netcode"
	"github.com/areamesh/areamesh/internal/protocol/udp"
	"github.com/areamesh/areamesh/internal/protocol/wire"
	"github.com/areamesh/areamesh/internal/storage/natsstore"
)

const (
	// maxDatagrams bounds one poll's reading, so that a flood cannot hold snapshots up for long.
	maxDatagrams = 1 << 14
	tokenLife    = 30 * time.Second
	// silenceLimit ends a connection at both ends. The player's entity stays for the grace.
	silenceLimit = 5 * time.Second
)

type gateway struct {
	*ports
	config       Config
	front        httpserver.Front
	socket       *udp.Conn
	listeners    []net.Listener
	webSockets   webSockets
	webSocketURL string
	arrivals     arrivals
	server       *netcode.Server
	hub          *clients.Hub
	now          time.Time
	meters       meters
	alarm        *time.Timer
	// pollAt is when the next poll is due, in uptime.
	pollAt time.Duration
	// tickOwed is set from a poll until the hub's Tick.
	tickOwed bool

	keys                 tokenKeys
	public               []netip.AddrPort
	clients              atomic.Int64
	stopping, overloaded atomic.Bool
}

// Run runs the service until ctx ends, and then tells its clients to resume elsewhere.
func Run(ctx context.Context, config Config) error {
	g := &gateway{config: config}
	if err := g.listen(ctx); err != nil {
		return err
	}
	defer g.unbind()
	p, err := proc.Start(ctx, "gateway", config.Config, natsstore.Open)
	if err != nil {
		return err
	}
	defer p.Close()
	g.ports, err = newPorts(ctx, p)
	if err != nil {
		return err
	}
	g.startMeters()
	g.hub = clients.New(clients.Config{
		ID: p.ID, Subjects: p.Subjects, SendBudget: config.SendBudget,
		RequestRate: config.RequestRate, RequestBurst: config.RequestBurst, MaxViolations: config.MaxViolations,
		Violated: g.meters.violated, Interlude: g.pollIfDue,
	}, g.ports)
	g.keys.current.Store(newKey())
	g.server, err = netcode.NewServer(netcode.ServerConfig{
		ProtocolID: wire.ProtocolID, Key: *g.keys.current.Load(), Public: g.public,
		MaxClients: config.slots(),
		Send:       g.sendDatagram, Connected: g.connected,
		Payload:      func(peer *netcode.Peer, packet []byte) { connOf(peer).Receive(packet) },
		Disconnected: func(peer *netcode.Peer, timedOut bool) { connOf(peer).Closed(!timedOut) },
	})
	if err != nil {
		return err
	}
	if err := node.Handle(p.Node, "token", p.Subjects.Token(p.ID), g.token); err != nil {
		return err
	}
	if err := g.hearRotations(); err != nil {
		return err
	}
	defer g.serveWebSockets()()
	if err := p.Ready(ctx, g.socket.Addrs()[0].String()); err != nil {
		return err
	}
	g.run(ctx)
	return nil
}

func (g *gateway) token(_ context.Context, request *pb.TokenRequest) (*pb.Token, error) {
	presence := request.Presence
	if g.stopping.Load() {
		return nil, refusal.New(refusal.Unavailable, "the gateway is stopping")
	}
	if g.clients.Load() >= int64(g.config.MaxClients) && !request.Replaces {
		return nil, refusal.New(refusal.WorldFull, "the gateway is full: it takes %d clients", g.config.MaxClients)
	}
	if g.overloaded.Load() && !request.Replaces {
		return nil, refusal.New(refusal.WorldFull, "the gateway is overloaded: its clients are missing snapshots")
	}
	encoded, err := proto.Marshal(presence)
	if err != nil || presence.GetConnection() == nil || len(encoded) >= netcode.UserDataBytes {
		return nil, refusal.New(refusal.Invalid, "the request does not describe a session")
	}
	now := g.Clock.Now()
	spec := netcode.TokenSpec{
		ProtocolID: wire.ProtocolID, ClientID: presence.Connection.Session,
		Created: now, Expires: now.Add(tokenLife), Timeout: silenceLimit, Addresses: g.public,
	}
	spec.UserData[0] = byte(copy(spec.UserData[1:], encoded))
	token, err := netcode.NewToken(spec, *g.keys.current.Load(), rand.Reader)
	return &pb.Token{Token: token, WebsocketUrl: g.webSocketURL}, err
}

// presenceIn reads what token put there, or returns nil.
func presenceIn(userData *[netcode.UserDataBytes]byte) *pb.Presence {
	presence := &pb.Presence{}
	if proto.Unmarshal(userData[1:1+int(userData[0])], presence) != nil || presence.Connection == nil {
		return nil
	}
	return presence
}
