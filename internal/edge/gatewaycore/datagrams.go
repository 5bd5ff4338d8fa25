package gatewaycore

import (
	"net/netip"

	"github.com/areamesh/areamesh/internal/base/prefetch"
	"github.com/areamesh/areamesh/internal/edge/clients"
	"github.com/areamesh/areamesh/internal/protocol/netcode"
)

// maxDatagrams bounds one poll's reading, so that a flood cannot hold snapshots up for long.
const maxDatagrams = 1 << 14

// arrivals gathers datagrams, so that their connections can be prefetched together.
type arrivals struct {
	count    int
	from, to [2 * prefetch.Group]netip.AddrPort
	data     [2 * prefetch.Group][]byte
}

func (g *Gateway) drainDatagrams() {
	g.config.Socket.Drain(maxDatagrams, g.gather)
	g.receiveArrivals()
}

func (g *Gateway) gatherDatagram(from, to netip.AddrPort, datagram []byte) {
	a := &g.arrivals
	a.from[a.count] = from
	a.to[a.count] = to
	a.data[a.count] = append(a.data[a.count][:0], datagram...)
	a.count++
	if a.count == len(a.from) {
		g.receiveArrivals()
	}
}

// receiveArrivals gives the gathered datagrams to netcode, which decrypts them and calls receivePacket.
func (g *Gateway) receiveArrivals() {
	a := &g.arrivals
	known := make([]*netcode.Peer, 0, len(a.from))
	for _, from := range a.from[:a.count] {
		if peer := g.server.Peer(from); peer != nil {
			peer.Warm(0)
			known = append(known, peer)
		}
	}
	for _, peer := range known {
		peer.Warm(1)
		connOf(peer).Warm(0)
	}
	for _, peer := range known {
		connOf(peer).Warm(1)
	}
	for i, from := range a.from[:a.count] {
		g.traffic.Received.add(a.data[i])
		g.server.Receive(g.now, from, a.to[i], a.data[i])
	}
	a.count = 0
}

func connOf(peer *netcode.Peer) *clients.DatagramConn { return peer.Attachment.(*clients.DatagramConn) }

func (g *Gateway) connected(peer *netcode.Peer) {
	presence := presenceIn(&peer.UserData)
	if presence == nil || !g.Hub.Accepts(presence) {
		peer.Close(g.now)
		return
	}
	peer.Attachment = g.Hub.Connect(presence, udpTransport{peer})
}

func (g *Gateway) receivePacket(peer *netcode.Peer, packet []byte) {
	g.Hub.ReceivePacket(connOf(peer), packet)
}

func (g *Gateway) disconnected(peer *netcode.Peer, timedOut bool) {
	g.Hub.Closed(&connOf(peer).Conn, !timedOut)
}

func (g *Gateway) sendDatagram(from, to netip.AddrPort, datagram []byte) {
	g.traffic.Sent.add(datagram)
	g.config.Socket.Queue(from, to, datagram)
}

// udpTransport is one pointer wide, so an interface holds it without a further one.
type udpTransport struct{ peer *netcode.Peer }

func (t udpTransport) Send(packet []byte) { t.peer.Send(t.peer.Now(), packet) }
func (t udpTransport) Close()             { t.peer.Close(t.peer.Now()) }
func (t udpTransport) Warm(level int)     { t.peer.Warm(level) }
