package simulator

import (
	"context"
	"encoding/binary"
	"math/rand/v2"
	"net/netip"
	"time"

	"github.com/areamesh/areamesh/internal/edge/gatewaycore"
)

// socketBuffer is how many datagrams may wait for a gateway's poll.
const socketBuffer = 1 << 14

func defaultGateway() gatewaycore.Settings {
	return gatewaycore.Settings{
		MaxClients: 4096, SendBudget: 24 << 10, RequestRate: 30, RequestBurst: 100, MaxViolations: 500,
		PollRate: gatewaycore.DefaultPollRate, SilenceLimit: gatewaycore.DefaultSilenceLimit,
	}
}

// runGateway runs the real gateway on the world's datagrams. Its heartbeat has its address, and Instance is its *gatewaycore.Gateway.
func runGateway(ctx context.Context, p *Process, configs Configs) error {
	datagrams := p.world.Datagrams
	socket := &gatewaySocket{datagrams: datagrams, address: datagrams.NewAddress()}
	defer datagrams.Listen(p, socket.address, socket.receive)()
	var used gatewaycore.Socket = socket
	if configs.Socket != nil {
		used = configs.Socket(socket.address)
	}
	var seed [32]byte
	binary.LittleEndian.PutUint64(seed[:], p.world.Random.Uint64())
	gateway, err := gatewaycore.Start(ctx, p.Node, gatewaycore.Config{
		Settings: configs.Gateway, Socket: used, Public: []netip.AddrPort{socket.address}, Random: rand.NewChaCha8(seed),
	})
	if err != nil {
		return err
	}
	p.Instance = gateway
	if err := p.StartHeartbeat(ctx, socket.address.String()); err != nil {
		return err
	}
	gateway.Run(ctx)
	return nil
}

// gatewaySocket implements gatewaycore.Socket.
type gatewaySocket struct {
	datagrams *Datagrams
	address   netip.AddrPort
	waiting   []arrival
}

type arrival struct {
	from netip.AddrPort
	data []byte
	at   time.Duration
}

func (s *gatewaySocket) receive(from netip.AddrPort, data []byte) {
	if len(s.waiting) < socketBuffer {
		s.waiting = append(s.waiting, arrival{from: from, data: data, at: s.datagrams.world.Uptime()})
	}
}

func (s *gatewaySocket) Drain(limit int, each func(from, to netip.AddrPort, data []byte, waited time.Duration)) int {
	now := s.datagrams.world.Uptime()
	count := min(limit, len(s.waiting))
	for _, d := range s.waiting[:count] {
		each(d.from, s.address, d.data, now-d.at)
	}
	s.waiting = append(s.waiting[:0], s.waiting[count:]...)
	return count
}

func (s *gatewaySocket) Queue(from, to netip.AddrPort, data []byte) { s.datagrams.Send(from, to, data) }

func (*gatewaySocket) Flush() {}
