package clients

import (
	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/protocol/wire"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
)

const (
	// snapshotHeaderBytes bounds a snapshot's header without the player's motion.
	snapshotHeaderBytes = 20
	// maxBacklog bounds the messages that wait for one client, in bytes.
	maxBacklog = 2 * wire.MaxServerMessage
)

// channel takes messages and snapshots to a client, in datagrams or over a stream.
type channel interface {
	// queue copies an encoded ServerMessage, and reports false if too much is waiting.
	queue(message []byte) bool
	// queued and delivered count messages.
	queued() uint64
	delivered() uint64
	// unsent is the bytes of messages that the budget has yet to pay for.
	unsent() int
	sendSnapshot(header wire.Header, at motion.Vec, own []byte)
	// flush sends messages that have no snapshot to ride with. idle says that none has gone for a while.
	flush(idle bool)
	close()
	// warm prefetches what sendSnapshot touches, at level 0 or 1.
	warm(level int)
}

var errTooSlow = refusal.New(refusal.TooSlow, "the client does not take messages as fast as they come")

// Send queues a reliable message.
func (c *Conn) Send(message *schemas.ServerMessage) {
	h := c.hub
	var err error
	h.encoded, err = (proto.MarshalOptions{}).MarshalAppend(h.encoded[:0], message)
	if err != nil {
		c.Disconnect(refusal.New(refusal.Internal, "a message could not be encoded: %v", err))
	}
	c.Queue(h.encoded)
}

// Queue implements view.Outbox.
func (c *Conn) Queue(message []byte) {
	if !c.closing && !c.channel.queue(message) {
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
		c.hurried = false
		if !c.closed {
			c.channel.flush(false)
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
func (c *Conn) Queued() uint64 { return c.channel.queued() }

// Delivered implements view.Outbox.
func (c *Conn) Delivered() uint64 { return c.channel.delivered() }

// look queues the changes that a snapshot with this much room can carry, and returns their share
// of it. Reliable messages and motion may each use what the other leaves, and are sure of half.
// spare is room outside the snapshot.
func (c *Conn) look(tick uint64, at motion.Vec, room, spare int) (reliableRoom int) {
	c.viewer.Look(tick, at)
	reliableRoom = max(room-c.viewer.MotionBytes(), room/2)
	c.viewer.SendChanges(reliableRoom + spare - c.channel.unsent())
	if c.viewer.Overrun() {
		c.Disconnect(errTooSlow)
	}
	return reliableRoom
}
