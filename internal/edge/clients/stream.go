package clients

import (
	"slices"

	"github.com/areamesh/areamesh/internal/edge/wsproto"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/protocol/wire"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
)

var errByteRate = refusal.New(refusal.RateLimited, "a client may send %d bytes a second", byteRate)

// Stream carries batches to one client, all of them and in order.
type Stream interface {
	// Ready is false while the client has yet to take what it was sent.
	Ready() bool
	// Send keeps the batch. It is called only after Ready, and must not block.
	Send(wsproto.Batch)
	// Close ends the stream after one more batch, ready or not.
	Close(last wsproto.Batch)
}

// StreamConn is a connection that loses nothing, such as a WebSocket. Nothing is built for it while
// it is not ready, so that a slow client's next snapshot is the newest.
type StreamConn struct {
	Conn
	stream       Stream
	waiting      [][]byte
	waitingBytes int
	// unpaid is the bytes of messages that the budget has not covered yet. They are paid off
	// beside snapshots, so that one large message stops no motion.
	unpaid                  int
	messagesSent, snapshots uint64
}

// ConnectStream adds a client that has said hello with a token that carried the presence.
func (h *Hub) ConnectStream(presence *pb.Presence, stream Stream) *StreamConn {
	c := &StreamConn{stream: stream}
	h.add(&c.Conn, presence, c)
	c.hello(&schemas.Hello{LowestVersion: wire.Version, HighestVersion: wire.Version})
	return c
}

// Receive takes a frame from the client. An empty one only shows that the client is there.
func (c *StreamConn) Receive(frame *wsproto.Frame) {
	if c.closing {
		return
	}
	c.heardAt = c.hub.now
	switch allowed := c.allowBytes(frame.Size); {
	case frame.Size > wire.MaxClientFrame:
		c.Disconnect(wire.ErrTooLarge)
	case frame.Refusal != nil:
		c.violation(violationMalformed)
		c.refuse(frame.RequestID, frame.Refusal)
	case frame.Hello != nil:
		c.violation(violationMalformed)
		c.refuse("", refusal.New(refusal.Invalid, "hello is sent once"))
	case frame.Request != nil && !allowed:
		c.refuse(frame.RequestID, errByteRate)
	case frame.Request != nil:
		c.receiveRequest(frame.Request, frame.Size)
	case frame.Sequence != 0 && allowed && c.room != nil && (frame.Visit == nil || *frame.Visit == c.visit):
		run := &c.hub.run
		run.First = frame.Sequence
		run.Inputs = append(run.Inputs[:0], frame.Input)
		c.takeInputs(*run)
	}
}

// Ended is Closed, but a logout waits a moment for the requests that came just ahead of it.
func (c *StreamConn) Ended(onPurpose bool) {
	if onPurpose && len(c.requests) > 0 {
		c.logOutBy = c.hub.now + farewellTimeout
	} else {
		c.Closed(onPurpose)
	}
}

func (c *StreamConn) queue(message []byte) bool {
	// All that a closing connection queues is its farewell.
	if c.waitingBytes+len(message) > maxBacklog && !c.closing {
		return false
	}
	c.waiting = append(c.waiting, slices.Clone(message))
	c.waitingBytes = c.waitingBytes + len(message)
	c.unpaid = min(c.unpaid+len(message), maxBacklog)
	return true
}

func (c *StreamConn) queued() uint64    { return c.messagesSent + uint64(len(c.waiting)) }
func (c *StreamConn) delivered() uint64 { return c.messagesSent }
func (c *StreamConn) unsent() int       { return c.unpaid }
func (c *StreamConn) warm(int)          {}
func (c *StreamConn) close()            { c.stream.Close(wsproto.Batch{Messages: c.waiting}) }

func (c *StreamConn) sendSnapshot(header wire.Header, at motion.Vec, own []byte) {
	available, fixed := c.budget.Available(c.hub.now, nil), snapshotHeaderBytes+len(own)
	if available < 2*fixed || !c.stream.Ready() {
		return
	}
	reliableRoom := c.look(header.Tick, at, available-fixed, 0)
	paid := min(c.unpaid, reliableRoom)
	c.snapshots++
	snapshot := c.viewer.AppendEntries(wire.AppendHeader(c.hub.packet[:0], header, own), c.snapshots, available-paid)
	c.viewer.Acked(c.snapshots)
	c.unpaid -= paid
	c.budget.Spend(paid + len(snapshot))
	c.transmit(slices.Clone(snapshot))
}

func (c *StreamConn) flush(bool) {
	if len(c.waiting) > 0 && c.stream.Ready() {
		c.transmit(nil)
	}
}

func (c *StreamConn) transmit(snapshot []byte) {
	c.stream.Send(wsproto.Batch{Messages: c.waiting, Snapshot: snapshot})
	c.sentAt, c.messagesSent = c.hub.now, c.queued()
	c.waiting = nil
	c.waitingBytes = 0
}
