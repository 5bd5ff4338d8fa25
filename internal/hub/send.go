package hub

import (
	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/link"
	"github.com/areamesh/areamesh/internal/netcode"
	"github.com/areamesh/areamesh/internal/refusal"
	"github.com/areamesh/areamesh/internal/wire"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
)

const (
	// snapshotHeaderBytes bounds a snapshot's header without the player's motion.
	snapshotHeaderBytes = 20
	// worthwhileBytes is the least room for which a packet of reliable data alone is sent.
	worthwhileBytes = 256
)

var errTooSlow = refusal.New(refusal.TooSlow, "the client does not take messages as fast as they come")

// Send queues a reliable message and returns its size.
func (c *Conn) Send(message *schemas.ServerMessage) int {
	h := c.hub
	var err error
	if h.encoded, err = (proto.MarshalOptions{}).MarshalAppend(h.encoded[:0], message); err != nil {
		c.Disconnect(refusal.New(refusal.Internal, "a message could not be encoded: %v", err))
	}
	c.queue(h.encoded)
	return len(h.encoded)
}

func (c *Conn) queue(message []byte) {
	if !c.closing && c.link.Queue(message) != nil {
		c.Disconnect(errTooSlow)
	}
}

// hurry has what is queued sent at the end of this tick, as far as the budget goes.
func (c *Conn) hurry() {
	if !c.hurried {
		c.hurried, c.hub.hurried = true, append(c.hub.hurried, c)
	}
}

func (h *Hub) sendHurried() {
	for _, c := range h.hurried {
		if c.hurried = false; !c.closed {
			c.sendReliable(false)
		}
	}
	clear(h.hurried)
	h.hurried = h.hurried[:0]
}

func (c *Conn) respond(response *schemas.Response) {
	c.Send(&schemas.ServerMessage{Kind: &schemas.ServerMessage_Response{Response: response}})
	c.hurry()
}

// Queued implements view.Outbox.
func (c *Conn) Queued() uint64 { return c.link.Queued() }

// Delivered implements view.Outbox.
func (c *Conn) Delivered() uint64 { return c.link.Delivered() }

// sendSnapshot splits the budget between two lanes, reliable messages and motion.
// Each may use what the other leaves, and is sure of half.
func (c *Conn) sendSnapshot(header wire.Header, at motion.Vec, own []byte) {
	h := c.hub
	available := c.budget.Available(h.now, c.link) - netcode.Overhead
	fixed := link.MaxHeader + snapshotHeaderBytes + len(own)
	// A header sent on credit would leave nothing for anything else, for good.
	if available < 2*fixed {
		return
	}
	limit := min(available, netcode.MaxPayload)
	room := max(limit-fixed, 0)

	c.viewer.Look(header.Tick, at)
	reliableRoom := max(room-c.viewer.MotionBytes(), room/2)
	c.viewer.SendChanges(reliableRoom + max(available-limit, 0) - c.link.Unsent())
	if c.viewer.Overrun() {
		c.Disconnect(errTooSlow)
	}

	packet, sequence := c.link.Begin(h.now, h.packet[:0], reliableRoom)
	packet = wire.AppendHeader(packet, header, own)
	// Entries are read at the scene's tick rate, so they wait until the client knows the scene.
	if c.link.Delivered() < c.sceneMessage {
		limit = 0
	}
	c.transmit(c.viewer.AppendEntries(packet, sequence, limit))
	if available > netcode.MaxPayload+worthwhileBytes {
		c.sendReliable(false)
	}
}

// sendReliable sends due reliable data as far as the budget goes, or with mustAck at least a header.
func (c *Conn) sendReliable(mustAck bool) {
	h := c.hub
	for mustAck || c.link.Due(h.now) > 0 {
		room := min(c.budget.Available(h.now, c.link)-netcode.Overhead, netcode.MaxPayload) - link.MaxHeader
		if !mustAck && room < min(worthwhileBytes, c.link.Due(h.now)) {
			return
		}
		packet, _ := c.link.Begin(h.now, h.packet[:0], max(room, 0))
		c.transmit(packet)
		mustAck = false
	}
}

func (c *Conn) transmit(packet []byte) {
	c.sentAt = c.hub.now
	c.budget.Spend(len(packet) + netcode.Overhead)
	c.transport.Send(packet)
}
