package gatewaycore

import (
	"net/netip"
	"time"

	"github.com/areamesh/areamesh/internal/edge/clients"
	"github.com/areamesh/areamesh/internal/protocol/netcode"
)

// maxDatagrams bounds one poll's reading, so that a flood cannot hold snapshots up for long.
const maxDatagrams = 1 << 14

// receiveDatagram gives a datagram to netcode, which decrypts it and calls receivePacket.
func (g *Gateway) receiveDatagram(from, to netip.AddrPort, datagram []byte, waited time.Duration) {
	g.traffic.Received.add(datagram)
	g.waited = waited
	g.server.Receive(g.now, from, to, datagram)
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
	g.Hub.ReceivePacket(connOf(peer), packet, g.waited)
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
