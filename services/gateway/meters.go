package gateway

import (
	"net/netip"
	"sync/atomic"
	"time"

	"github.com/areamesh/areamesh/internal/edge/clients"
	"github.com/areamesh/areamesh/internal/process/telemetry"
)

// flow counts the traffic of one transport in one direction.
type flow struct{ packets, bytes *atomic.Int64 }

func (f flow) add(packets, bytes int) {
	f.packets.Add(int64(packets))
	f.bytes.Add(int64(bytes))
}

// tally is a flow within one poll.
type tally struct{ packets, bytes int }

type meters struct {
	polls                                    *telemetry.Histogram
	violations                               *telemetry.Counter
	udpIn, udpOut, webSocketIn, webSocketOut flow
	received, sent                           tally
}

func (g *gateway) startMeters() {
	t, labels := g.Telemetry, []string{"transport", "direction"}
	packets := t.Counter(telemetry.Metric{Name: "gateway.packets", Help: "Datagrams and WebSocket messages.", Labels: labels})
	bytes := t.Counter(telemetry.Metric{Name: "gateway.traffic", Unit: telemetry.Bytes, Help: "Their payloads.", Labels: labels})
	flowOf := func(labels ...string) flow { return flow{packets.With(labels...), bytes.With(labels...)} }
	g.meters = meters{
		polls:      t.Histogram("gateway.poll", "Time that a gateway takes to poll its clients, or to send them a round of snapshots."),
		violations: t.Counter(telemetry.Metric{Name: "gateway.violations", Help: "Times that clients broke a limit.", Labels: []string{"violation"}}),
		udpIn:      flowOf("udp", "in"), udpOut: flowOf("udp", "out"),
		webSocketIn: flowOf("websocket", "in"), webSocketOut: flowOf("websocket", "out"),
	}
	for _, kind := range clients.Violations() {
		g.meters.violations.With(kind)
	}
	t.Gauge(telemetry.Metric{Name: "gateway.clients", Help: "Connected clients."}, func(report telemetry.Report) {
		report(float64(g.clients.Load()))
	})
	t.Gauge(telemetry.Metric{Name: "gateway.max_clients", Help: "The gateway's limit of clients."}, func(report telemetry.Report) {
		report(float64(g.config.MaxClients))
	})
}

func (m *meters) violated(kind string) { m.violations.With(kind).Add(1) }

func (g *gateway) receiveDatagram(from netip.AddrPort, datagram []byte) {
	g.meters.received.packets++
	g.meters.received.bytes += len(datagram)
	g.server.Receive(g.now, from, datagram)
}

func (g *gateway) sendDatagram(to netip.AddrPort, datagram []byte) {
	g.meters.sent.packets++
	g.meters.sent.bytes += len(datagram)
	g.socket.Queue(to, datagram)
}

func (g *gateway) turned(took time.Duration) {
	m := &g.meters
	m.polls.Record(took)
	m.udpIn.add(m.received.packets, m.received.bytes)
	m.udpOut.add(m.sent.packets, m.sent.bytes)
	m.received = tally{}
	m.sent = tally{}
	g.Platform.LoopTurned()
}
