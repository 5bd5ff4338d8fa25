package gatewaycore

import (
	"net/netip"
	"time"

	"github.com/areamesh/areamesh/internal/base/readahead"
	"github.com/areamesh/areamesh/internal/edge/clients"
	"github.com/areamesh/areamesh/internal/protocol/netcode"
)

// maxDatagrams bounds one poll's reading, so that a flood cannot hold snapshots up for long.
const maxDatagrams = 1 << 14

// arrivals gathers datagrams, so that their clients' state can be read ahead together.
type arrivals struct {
	count     int
	datagrams [readahead.Group]arrival
}

type arrival struct {
	from, to netip.AddrPort
	data     []byte
	waited   time.Duration
}

func (g *Gateway) drainDatagrams() {
	g.config.Socket.Drain(maxDatagrams, g.receive)
	g.receiveArrivals()
}

func (g *Gateway) gatherDatagram(from, to netip.AddrPort, datagram []byte, waited time.Duration) {
	a := &g.arrivals.datagrams[g.arrivals.count]
	*a = arrival{from: from, to: to, data: append(a.data[:0], datagram...), waited: waited}
	g.arrivals.count++
	if g.arrivals.count == readahead.Group {
		g.receiveArrivals()
	}
}

// receiveArrivals gives the gathered datagrams to netcode, which decrypts them and calls receivePacket.
func (g *Gateway) receiveArrivals() {
	gathered := g.arrivals.datagrams[:g.arrivals.count]
	g.arrivals.count = 0
	peers := make([]*netcode.Peer, 0, readahead.Group)
	for i := range gathered {
		if peer := g.server.Peer(gathered[i].from); peer != nil {
			peers = append(peers, peer)
		}
	}
	for _, peer := range peers {
		peer.ReadAhead()
	}
	for _, peer := range peers {
		clientOf(peer).conn.ReadAhead()
	}
	for i := range gathered {
		a := &gathered[i]
		g.traffic.Received.add(a.data)
		g.waited = a.waited
		g.server.Receive(g.now, a.from, a.to, a.data)
	}
	g.Hub.Gather()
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
func (c *udpClient) ReadAhead()         { c.peer.ReadAhead() }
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
