package gateway

import (
	"sync/atomic"

	"github.com/areamesh/areamesh/internal/edge/clients"
	"github.com/areamesh/areamesh/internal/edge/gatewaycore"
	"github.com/areamesh/areamesh/internal/process/telemetry"
)

// flow counts the traffic of one transport in one direction.
type flow struct{ packets, bytes *atomic.Int64 }

func (f flow) add(packets, bytes int) {
	f.packets.Add(int64(packets))
	f.bytes.Add(int64(bytes))
}

type meters struct {
	polls                                    *telemetry.Histogram
	violations                               *telemetry.Counter
	udpIn, udpOut, webSocketIn, webSocketOut flow
	udpDropped, udpUnsent                    *atomic.Int64
}

func (g *gateway) startMeters(t *telemetry.Telemetry) {
	labels := []string{"transport", "direction"}
	packets := t.Counter(telemetry.Metric{Name: "gateway.packets", Help: "Datagrams, WebSocket messages, and the other frames that clients send.", Labels: labels})
	bytes := t.Counter(telemetry.Metric{Name: "gateway.traffic", Unit: telemetry.Bytes, Help: "Their payloads.", Labels: labels})
	lost := t.Counter(telemetry.Metric{Name: "gateway.datagrams_lost", Help: "Datagrams that the sockets dropped on arrival, or failed to send.", Labels: []string{"direction"}})
	flowOf := func(labels ...string) flow { return flow{packets.With(labels...), bytes.With(labels...)} }
	g.meters = meters{
		polls:      t.Histogram("gateway.poll", "Time that a gateway takes to poll its clients, or to send them a round of snapshots."),
		violations: t.Counter(telemetry.Metric{Name: "gateway.violations", Help: "Times that clients broke a limit.", Labels: []string{"violation"}}),
		udpIn:      flowOf("udp", "in"), udpOut: flowOf("udp", "out"),
		webSocketIn: flowOf("websocket", "in"), webSocketOut: flowOf("websocket", "out"),
		udpDropped: lost.With("in"), udpUnsent: lost.With("out"),
	}
	for _, kind := range clients.Violations() {
		g.meters.violations.With(kind)
	}
	t.Gauge(telemetry.Metric{Name: "gateway.clients", Help: "Connected clients."}, func(report telemetry.Report) {
		report(float64(g.core.Clients()))
	})
	t.Gauge(telemetry.Metric{Name: "gateway.max_clients", Help: "The gateway's limit of clients."}, func(report telemetry.Report) {
		report(float64(g.config.MaxClients))
	})
	t.Gauge(telemetry.Metric{Name: "gateway.busy", Help: "The share of time in which the loop is working or late. It is 1 while clients miss snapshots."}, func(report telemetry.Report) {
		report(g.core.Headroom().Busy)
	})
	t.Gauge(telemetry.Metric{Name: "gateway.cells", Help: "Cells whose feed the gateway follows."}, func(report telemetry.Report) {
		report(float64(g.core.Cells()))
	})
	buffers := g.socket.Buffers()
	t.Gauge(telemetry.Metric{Name: "gateway.sockets", Help: "UDP sockets that share each address."}, func(report telemetry.Report) {
		report(float64(buffers.Sockets))
	})
	buffer := telemetry.Metric{Name: "gateway.socket_buffer", Unit: telemetry.Bytes, Help: "Each one's buffer, as the system reports it.", Labels: []string{"direction"}}
	t.Gauge(buffer, func(report telemetry.Report) {
		report(float64(buffers.Receive), "in")
		report(float64(buffers.Send), "out")
	})
}

func (m *meters) violated(kind string) { m.violations.With(kind).Add(1) }

func (m *meters) turned(turn gatewaycore.Turn) {
	m.polls.Record(turn.Took)
	m.udpIn.add(turn.Received.Packets, turn.Received.Bytes)
	m.udpOut.add(turn.Sent.Packets, turn.Sent.Bytes)
}
