package clients

import (
	"errors"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/base/prefetch"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/protocol/link"
	"github.com/areamesh/areamesh/internal/protocol/netcode"
	"github.com/areamesh/areamesh/internal/protocol/wire"
	"github.com/areamesh/areamesh/pkg/motion"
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

// warmTransport is a Transport that can prefetch what Send touches, at level 0 or 1.
type warmTransport interface{ Warm(level int) }

// DatagramConn is a connection whose packets may be lost or reordered.
type DatagramConn struct {
	Conn
	transport Transport
	// warmer is nil unless the transport is one.
	warmer warmTransport
	link   link.Endpoint
}

// Connect adds a client whose token carried the presence.
func (h *Hub) Connect(presence *pb.Presence, transport Transport) *DatagramConn {
	c := &DatagramConn{transport: transport}
	c.warmer, _ = transport.(warmTransport)
	c.link = *link.New(link.Config{MaxMessage: wire.MaxClientFrame, MaxBacklog: maxBacklog, Message: c.receiveMessage, Acked: c.acked})
	h.add(&c.Conn, presence, c)
	return c
}

// Warm prefetches what Receive touches: at level 0 the connection, and at level 1 what that leads to.
func (c *DatagramConn) Warm(level int) {
	if c == nil {
		return
	} else if c.link.Warm(level); level == 0 {
		prefetch.Span(&c.Conn, &c.warmer)
	} else {
		prefetch.Slice(c.inputs, 2)
		c.viewer.WarmForAck()
	}
}

func (c *DatagramConn) warm(level int) {
	c.link.Warm(level)
	if c.warmer != nil {
		c.warmer.Warm(level)
	}
}

func (c *DatagramConn) acked(packet uint64) {
	if c.viewer != nil {
		c.viewer.Acked(packet)
	}
}

// Receive takes a packet from the client.
func (c *DatagramConn) Receive(packet []byte) {
	h := c.hub
	if c.closed || !c.allowBytes(len(packet)) {
		return
	}
	c.heardAt = h.now
	_, body, err := c.link.Receive(h.now, packet)
	if errors.Is(err, link.ErrTooLarge) {
		c.Disconnect(wire.ErrTooLarge)
	}
	if err == nil && len(body) > 0 && c.room != nil && !c.closing {
		var visit uint8
		// Inputs that were meant for an earlier scene move nobody.
		visit, err = wire.ReadInputs(body, c.nextInput(), &h.run)
		if err == nil && visit == c.visit {
			c.takeInputs(h.run)
		}
	}
	if err != nil {
		c.violation(violationMalformed)
	}
}

func (c *DatagramConn) receiveMessage(data []byte) {
	if c.closing {
		return
	}
	var message schemas.ClientMessage
	if (proto.UnmarshalOptions{DiscardUnknown: true}).Unmarshal(data, &message) != nil {
		c.violation(violationMalformed)
		return
	}
	switch hello, request := message.GetHello(), message.GetRequest(); {
	case hello != nil && !c.greeted:
		c.hello(hello)
	case !c.greeted:
		c.Disconnect(refusal.New(refusal.Invalid, "the first message must be hello"))
	case request != nil:
		c.receiveRequest(request, len(data))
	default:
		c.violation(violationMalformed)
	}
}

func (c *DatagramConn) queue(message []byte) bool { return c.link.Queue(message) == nil }
func (c *DatagramConn) queued() uint64            { return c.link.Queued() }
func (c *DatagramConn) delivered() uint64         { return c.link.Delivered() }
func (c *DatagramConn) unsent() int               { return c.link.Unsent() }
func (c *DatagramConn) close()                    { c.transport.Close() }

func (c *DatagramConn) sendSnapshot(header wire.Header, at motion.Vec, own []byte) {
	h := c.hub
	available := c.budget.Available(h.now, &c.link) - netcode.Overhead
	fixed := link.MaxHeader + snapshotHeaderBytes + len(own)
	// A header sent on credit would leave nothing for anything else, for good.
	if available < 2*fixed {
		return
	}
	limit := min(available, netcode.MaxPayload)
	packet, sequence := c.link.Begin(h.now, h.packet[:0], c.look(header.Tick, at, max(limit-fixed, 0), available-limit))
	packet = wire.AppendHeader(packet, header, own)
	// Entries are read at the scene's tick rate, so they wait until the client knows the scene.
	if c.link.Delivered() < c.sceneMessage {
		limit = 0
	}
	c.transmit(c.viewer.AppendEntries(packet, sequence, limit))
	if available > netcode.MaxPayload+worthwhileBytes {
		c.flush(false)
	}
}

// flush sends due reliable data as far as the budget goes, and when idle any acknowledgement owed.
func (c *DatagramConn) flush(idle bool) {
	h := c.hub
	for mustAck := idle && c.link.OwesAck(); mustAck || c.link.Due(h.now) > 0; mustAck = false {
		room := min(c.budget.Available(h.now, &c.link)-netcode.Overhead, netcode.MaxPayload) - link.MaxHeader
		if !mustAck && room < min(worthwhileBytes, c.link.Due(h.now)) {
			return
		}
		packet, _ := c.link.Begin(h.now, h.packet[:0], max(room, 0))
		c.transmit(packet)
	}
}

func (c *DatagramConn) transmit(packet []byte) {
	c.sentAt = c.hub.now
	c.budget.Spend(len(packet) + netcode.Overhead)
	c.transport.Send(packet)
}
