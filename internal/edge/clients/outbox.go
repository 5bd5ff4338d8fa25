package clients

import (
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/edge/view"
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
	// idleAfter is how long messages and acknowledgements wait for a snapshot to ride with.
	idleAfter = 2 * sweepEvery
)

var errTooSlow = refusal.New(refusal.TooSlow, "the client does not take messages as fast as they come")

// channel takes messages and snapshots to a client within its send budget, in datagrams or over a stream.
type channel interface {
	// queue copies an encoded ServerMessage, and reports false if too much is waiting. last marks the farewell.
	queue(message []byte, last bool) bool
	// queued and delivered count messages.
	queued() uint64
	delivered() uint64
	// unsent is the bytes of queued messages that the budget has yet to pay for.
	unsent() int
	// snapshotSpace reports false if no snapshot may be sent now. Otherwise sendSnapshot must follow.
	snapshotSpace(now time.Duration, headerBytes int) (space, bool)
	sendSnapshot(now time.Duration, s snapshot)
	// flush sends messages that have no snapshot to ride with, and reports whether it sent anything.
	// idle says that no snapshot has gone for a while.
	flush(now time.Duration, idle bool) bool
	close()
	// readAhead reads what a snapshot needs.
	readAhead()
}

// space is the room for one snapshot, in bytes.
type space struct {
	// total is for the whole snapshot, and content for what follows its headers.
	total, content int
	// spare is what the budget allows beside the snapshot.
	spare int
}

// snapshot is what a channel makes a snapshot from.
type snapshot struct {
	header wire.Header
	// motion is the player's own, encoded. The viewer appends that of the others.
	motion []byte
	viewer *view.Viewer
	space  space
	// messageRoom is the part of the space that reliable messages may take.
	messageRoom int
	// sceneMessage counts the messages up to the latest scene change.
	sceneMessage uint64
}

// outbox is all that goes to one client. It implements view.Outbox.
type outbox struct {
	channel channel
	// viewer is nil until the client has been welcomed.
	viewer *view.Viewer
	// sceneMessage counts the messages up to the latest scene change.
	sceneMessage uint64
	sentAt       time.Duration
	// heldAck is the latest packet that was acknowledged, or 0. The viewer needs it only for the
	// next snapshot, and is not in the cache before.
	heldAck uint64
	// closing is set once the connection is ending. No more messages are queued then.
	closing bool
	// handedOver is set once another gateway sends the client its messages. Only snapshots and a farewell go from here then.
	handedOver bool
}

// Queue takes an encoded ServerMessage. A client that has too many waiting is disconnected.
func (o *outbox) Queue(message []byte) {
	if !o.closing && !o.handedOver && !o.channel.queue(message, false) {
		o.sayFarewell(errTooSlow)
	}
}

func (o *outbox) Queued() uint64    { return o.channel.queued() }
func (o *outbox) Delivered() uint64 { return o.channel.delivered() }

// sayFarewell queues the last message, which says why the connection ends.
func (o *outbox) sayFarewell(why *refusal.Error) {
	if o.closing {
		return
	}
	o.closing = true
	farewell := &schemas.ServerMessage{Kind: &schemas.ServerMessage_Disconnect{Disconnect: &schemas.Disconnect{Reason: why.Code, Message: why.Message}}}
	if encoded, err := proto.Marshal(farewell); err == nil {
		o.channel.queue(encoded, true)
	}
}

// abandon is for a client that can no longer be reached.
func (o *outbox) abandon() {
	o.closing = true
	if o.viewer != nil {
		o.viewer.Close()
	}
}

// acked hears that the client has received a packet.
func (o *outbox) acked(packet uint64) {
	o.passAckOn()
	o.heldAck = packet
}

func (o *outbox) passAckOn() {
	if o.heldAck != 0 && o.viewer != nil {
		o.viewer.Acked(o.heldAck)
	}
	o.heldAck = 0
}

// sendSnapshot moves the view to the player's position, and sends as much of what has changed as the budget allows.
func (o *outbox) sendSnapshot(now time.Duration, header wire.Header, position motion.Vec, own []byte) {
	space, allowed := o.channel.snapshotSpace(now, snapshotHeaderBytes+len(own))
	if !allowed {
		return
	}
	o.passAckOn()
	o.viewer.Look(header.Tick, position)
	// Reliable messages and motion may each use what the other leaves, and are sure of half.
	messageRoom := max(space.content-o.viewer.MotionBytes(), space.content/2)
	if !o.handedOver {
		o.viewer.SendChanges(messageRoom + space.spare - o.channel.unsent())
	}
	if o.viewer.Overrun() {
		o.sayFarewell(errTooSlow)
	}
	o.channel.sendSnapshot(now, snapshot{
		header: header, motion: own, viewer: o.viewer, space: space, messageRoom: messageRoom, sceneMessage: o.sceneMessage,
	})
	o.sentAt = now
}

// flushIfIdle sends messages and acknowledgements by themselves, if no snapshot is coming to take them.
func (o *outbox) flushIfIdle(now time.Duration) {
	if now-o.sentAt >= idleAfter || o.closing {
		o.flush(now, true)
	}
}

func (o *outbox) flush(now time.Duration, idle bool) {
	if o.channel.flush(now, idle) {
		o.sentAt = now
	}
}
