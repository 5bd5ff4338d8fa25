package clients

import (
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/base/readahead"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/protocol/link"
	"github.com/areamesh/areamesh/internal/protocol/netcode"
	"github.com/areamesh/areamesh/internal/protocol/wire"
	"github.com/areamesh/areamesh/schemas"
)

// worthwhileBytes is the least room for which a packet of reliable data alone is sent.
const worthwhileBytes = 256

// Transport carries one client's packets.
type Transport interface {
	// Send does not keep the packet.
	Send(packet []byte)
	Close()
}

// aheadReader is a Transport with state of its own that is worth reading before a round of snapshots.
type aheadReader interface{ ReadAhead() }

// DatagramConn is a connection whose packets may be lost or reordered.
type DatagramConn struct {
	Conn
	channel datagramChannel
}

// Connect adds a client whose token carried the presence.
func (h *Hub) Connect(presence *pb.Presence, transport Transport) *DatagramConn {
	c := new(DatagramConn)
	h.ConnectIn(c, presence, transport)
	return c
}

// ConnectIn is Connect for a caller that keeps the connection beside its own state. c must never have been used.
func (h *Hub) ConnectIn(c *DatagramConn, presence *pb.Presence, transport Transport) {
	c.channel = datagramChannel{transport: transport, budget: *link.NewBudget(h.SendBudget), packet: h.packet}
	c.channel.link = *link.New(link.Config{MaxMessage: wire.MaxClientFrame, MaxBacklog: maxBacklog, Message: c.channel.decode, Acked: c.out.acked})
	h.add(&c.Conn, presence, &c.channel)
}

// ReadAhead reads what a packet from the client needs.
func (c *DatagramConn) ReadAhead() {
	readahead.Value(&c.Conn)
	c.channel.readLinkAhead()
}

// datagramChannel is a channel over a link, which sends messages again until they are acknowledged.
type datagramChannel struct {
	// messages holds those that the packet being received has completed.
	messages  []clientMessage
	transport Transport
	// packet is where packets are built. All of a hub's channels share it.
	packet []byte
	budget link.Budget
	link   link.Endpoint
}

// clientMessage is a reliable message and the size that it came in. ClientMessage is nil if it could not be decoded.
type clientMessage struct {
	*schemas.ClientMessage
	size int
}

func (d *datagramChannel) readLinkAhead() {
	readahead.Fields(&d.messages, &d.budget)
	d.link.ReadAhead()
}

func (d *datagramChannel) readAhead() {
	d.readLinkAhead()
	if transport, has := d.transport.(aheadReader); has {
		transport.ReadAhead()
	}
}

// receive returns the messages that a packet completes, even with an error, and its unreliable body.
func (d *datagramChannel) receive(now time.Duration, packet []byte) (messages []clientMessage, body []byte, err error) {
	_, body, err = d.link.Receive(now, packet)
	messages = d.messages
	d.messages = nil
	return messages, body, err
}

func (d *datagramChannel) decode(data []byte) {
	message := &schemas.ClientMessage{}
	if (proto.UnmarshalOptions{DiscardUnknown: true}).Unmarshal(data, message) != nil {
		message = nil
	}
	d.messages = append(d.messages, clientMessage{message, len(data)})
}

func (d *datagramChannel) queue(message []byte, _ bool) bool { return d.link.Queue(message) == nil }
func (d *datagramChannel) queued() uint64                    { return d.link.Queued() }
func (d *datagramChannel) delivered() uint64                 { return d.link.Delivered() }
func (d *datagramChannel) unsent() int                       { return d.link.Unsent() }
func (d *datagramChannel) close()                            { d.transport.Close() }

// available returns the payload that the budget allows now, which may be more than fits in a packet.
func (d *datagramChannel) available(now time.Duration) int {
	return d.budget.Available(now, &d.link) - netcode.Overhead
}

func (d *datagramChannel) snapshotSpace(now time.Duration, headerBytes int) (space, bool) {
	available := d.available(now)
	headerBytes += link.MaxHeader
	total := min(available, netcode.MaxPayload)
	// A header sent on credit would leave nothing for anything else, for good.
	return space{total: total, content: max(total-headerBytes, 0), spare: available - total}, available >= 2*headerBytes
}

func (d *datagramChannel) sendSnapshot(now time.Duration, s snapshot) {
	packet, sequence := d.link.Begin(now, d.packet, s.messageRoom)
	packet = wire.AppendHeader(packet, s.header, s.motion)
	limit := s.space.total
	// Entries are read at the scene's tick rate, so they wait until the client knows the scene.
	if d.link.Delivered() < s.sceneMessage {
		limit = 0
	}
	packet = s.viewer.AppendEntries(packet, sequence, limit)
	d.transmit(packet)
	// If it is lost, the client walks into a door that has shut until the next snapshot. It ignores a second copy.
	if s.viewer.ToldOfSolid() && d.available(now) >= len(packet) {
		d.transmit(packet)
	}
	if s.space.spare > worthwhileBytes {
		d.flush(now, false)
	}
}

// flush sends due reliable data as far as the budget goes, and when idle any acknowledgement owed.
func (d *datagramChannel) flush(now time.Duration, idle bool) (sent bool) {
	for mustAck := idle && d.link.OwesAck(); mustAck || d.link.Due(now) > 0; mustAck = false {
		room := min(d.available(now), netcode.MaxPayload) - link.MaxHeader
		if !mustAck && room < min(worthwhileBytes, d.link.Due(now)) {
			break
		}
		packet, _ := d.link.Begin(now, d.packet, max(room, 0))
		d.transmit(packet)
		sent = true
	}
	return sent
}

func (d *datagramChannel) transmit(packet []byte) {
	d.budget.Spend(len(packet) + netcode.Overhead)
	d.transport.Send(packet)
}
