package gateway

import (
	"context"
	"net"
	"net/netip"
	"runtime"

	"github.com/areamesh/areamesh/internal/edge/gatewaycore"
	"github.com/areamesh/areamesh/internal/process/httpserver"
	"github.com/areamesh/areamesh/internal/process/natsbus"
	"github.com/areamesh/areamesh/internal/process/proc"
	"github.com/areamesh/areamesh/internal/protocol/udp"
	"github.com/areamesh/areamesh/internal/storage/natsstore"
)

// gateway gives the core its sockets and its metrics.
type gateway struct {
	config     Config
	core       *gatewaycore.Gateway
	meters     meters
	webSockets webSockets

	// listen sets the rest.
	front        httpserver.Server
	socket       *udp.Conn
	listeners    []net.Listener
	public       []netip.AddrPort
	webSocketURL string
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
	bulk, err := p.Connect(ctx, "data")
	if err != nil {
		return err
	}
	logBuffers(p.Log, g.socket.Buffers())
	losses := newLossWatch(g.socket, &g.meters, p.Log)
	g.core, err = gatewaycore.Start(ctx, p.Node, gatewaycore.Config{
		Settings: config.settings(), Socket: g.socket, Public: g.public, WebSocketURL: g.webSocketURL, Bulk: natsbus.Over(bulk),
		Hooks: gatewaycore.Hooks{
			PollStreams: g.drainWebSockets,
			// NATS's client writes from a goroutine of its own, which on one core has to be let in.
			Forwarded: runtime.Gosched,
			Turned: func(turn gatewaycore.Turn) {
				g.meters.turned(turn)
				losses.readIfDue()
			},
			Violated: g.meters.violated,
		},
	})
	if err != nil {
		return err
	}
	g.startMeters(p.Telemetry)
	p.Expect("connections_evicted", "moves_finished", "moves_cancelled", "feed_bytes_received")
	g.front.Evicted = func() { p.Count("connections_evicted", 1) }
	stopWebSockets := g.serveWebSockets(p.Log)
	defer stopWebSockets()
	if err := p.Ready(ctx, g.socket.Addrs()[0].String()); err != nil {
		return err
	}
	g.core.Run(ctx)
	return nil
}
