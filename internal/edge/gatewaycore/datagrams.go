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

// udpClient is all that the gateway keeps about a client but its view. A client's state has left the cache by the time
// of its next datagram, and the processor fetches one piece of memory much sooner than several.
// It implements clients.Transport.
type udpClient struct {
	peer netcode.Peer
	conn clients.DatagramConn
}

func newPeer() *netcode.Peer {
	c := new(udpClient)
	c.peer.Attachment = c
	return &c.peer
}

func clientOf(peer *netcode.Peer) *udpClient { return peer.Attachment.(*udpClient) }

func (c *udpClient) Send(packet []byte) { c.peer.Send(c.peer.Now(), packet) }
func (c *udpClient) Close()             { c.peer.Close(c.peer.Now()) }

func (g *Gateway) connected(peer *netcode.Peer) {
	presence := presenceIn(&peer.UserData)
	if presence == nil || !g.Hub.Accepts(presence) {
		peer.Close(g.now)
		return
	}
	c := clientOf(peer)
	g.Hub.ConnectIn(&c.conn, presence, c)
}

func (g *Gateway) receivePacket(peer *netcode.Peer, packet []byte) {
	g.Hub.ReceivePacket(&clientOf(peer).conn, packet, g.waited)
}

func (g *Gateway) disconnected(peer *netcode.Peer, timedOut bool) {
	g.Hub.Closed(&clientOf(peer).conn.Conn, !timedOut)
}

func (g *Gateway) sendDatagram(from, to netip.AddrPort, datagram []byte) {
	g.traffic.Sent.add(datagram)
	g.config.Socket.Queue(from, to, datagram)
}
