package clients

import (
	"slices"
	"time"

	"github.com/areamesh/areamesh/internal/edge/wsproto"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/protocol/link"
	"github.com/areamesh/areamesh/internal/protocol/wire"
	"github.com/areamesh/areamesh/schemas"
)

// Stream carries batches to one client, all of them and in order.
type Stream interface {
	// Ready is false while the client has yet to take what it was sent.
	Ready() bool
	// Send keeps the batch. It is called only after Ready, and must not block.
	Send(wsproto.Batch)
	// Close ends the stream after one more batch, ready or not.
	Close(last wsproto.Batch)
}

// StreamConn is a connection that loses nothing, such as a WebSocket.
type StreamConn struct {
	Conn
	channel streamChannel
}

// ConnectStream adds a client that has said hello with a token that carried the presence.
func (h *Hub) ConnectStream(presence *pb.Presence, stream Stream, hello *schemas.Hello) *StreamConn {
	c := &StreamConn{channel: streamChannel{stream: stream, budget: *link.NewBudget(h.SendBudget), packet: h.packet}}
	h.add(&c.Conn, presence, &c.channel)
	h.receiveHello(&c.Conn, hello)
	return c
}

// streamChannel is a channel over a Stream. Nothing is built for it while the stream is not ready,
// so that a slow client's next snapshot is the newest.
type streamChannel struct {
	stream Stream
	budget link.Budget
	// packet is where snapshots are built. All of a hub's channels share it.
	packet []byte
	// known is the manifest of a client that has moved here, until the next batch has taken it.
	known *schemas.Manifest
	// waiting holds the messages of the next batch.
	waiting      [][]byte
	waitingBytes int
	// unpaid is the bytes of messages that the budget has not covered yet. They are paid off
	// beside snapshots, so that one large message stops no motion.
	unpaid                      int
	messagesSent, snapshotsSent uint64
}

func (c *streamChannel) queue(message []byte, last bool) bool {
	if c.waitingBytes+len(message) > maxBacklog && !last {
		return false
	}
	c.waiting = append(c.waiting, slices.Clone(message))
	c.waitingBytes += len(message)
	c.unpaid = min(c.unpaid+len(message), maxBacklog)
	return true
}

func (c *streamChannel) queued() uint64    { return c.messagesSent + uint64(len(c.waiting)) }
func (c *streamChannel) delivered() uint64 { return c.messagesSent }
func (c *streamChannel) unsent() int       { return c.unpaid }
func (c *streamChannel) readAhead()        {}
func (c *streamChannel) close()            { c.stream.Close(wsproto.Batch{Messages: c.waiting}) }

func (c *streamChannel) snapshotSpace(now time.Duration, headerBytes int) (space, bool) {
	available := c.budget.Available(now, nil)
	return space{total: available, content: available - headerBytes}, available >= 2*headerBytes && c.stream.Ready()
}

func (c *streamChannel) sendSnapshot(_ time.Duration, s snapshot) {
	paid := min(c.unpaid, s.messageRoom)
	c.unpaid -= paid
	c.snapshotsSent++
	encoded := s.viewer.AppendEntries(wire.AppendHeader(c.packet, s.header, s.motion), c.snapshotsSent, s.space.total-paid)
	// A stream loses nothing, so what is sent is as good as acknowledged.
	s.viewer.Acked(c.snapshotsSent)
	c.budget.Spend(paid + len(encoded))
	c.transmit(slices.Clone(encoded))
}

func (c *streamChannel) flush(time.Duration, bool) (sent bool) {
	if len(c.waiting) == 0 || !c.stream.Ready() {
		return false
	}
	c.transmit(nil)
	return true
}

func (c *streamChannel) transmit(snapshot []byte) {
	c.stream.Send(wsproto.Batch{Messages: c.waiting, Snapshot: snapshot, Known: c.known})
	c.known = nil
	c.messagesSent = c.queued()
	c.waiting = nil
	c.waitingBytes = 0
}
