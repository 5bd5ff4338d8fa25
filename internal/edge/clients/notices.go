package clients

import (
	"slices"
	"time"

	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/protocol/wire"
)

// A notice from another room is kept this long, among this many. An answer that is dropped comes
// again, since its request is still being resent.
const (
	heldLife = 5 * time.Second
	maxHeld  = wire.RequestWindow
)

// receiveNotice takes what an area has for one client: an answer, an event, another message, or the end of its session.
// It passes on only what comes from the client's room. So the answer to room_enter, which comes from the new room,
// follows the scene change.
func (h *Hub) receiveNotice(c *Conn, room string, n *pb.Notice) {
	if c.movedAway() {
		h.relayNotice(c, room, n)
	}
	switch {
	case n.Refusal != nil:
		c.Disconnect(refusal.New(n.Refusal.Reason, "%s", n.Refusal.Message))
		h.leave(c)
	case c.movedAway():
	case !c.location.isIn(room), c.movingIn() && n.Event == nil:
		c.held.add(h.now, room, n)
	case n.Event != nil:
		c.out.viewer.Tell(n.Event)
	case n.AtOnce || n.RequestNumber != 0:
		if c.requests.answer(h.now, n.RequestNumber, n.Message, n.AtOnce, &c.out) {
			h.hurry(c)
		}
	default:
		c.out.Queue(n.Message)
	}
}

// heldNotices keeps notices from rooms that the client is not in, in case it is about to be.
type heldNotices []heldNotice

type heldNotice struct {
	notice *pb.Notice
	room   string
	since  time.Duration
}

func (h *heldNotices) add(now time.Duration, room string, n *pb.Notice) {
	if len(*h) < maxHeld {
		*h = append(*h, heldNotice{n, room, now})
	}
}

// take removes a room's notices, and returns them oldest first.
func (h *heldNotices) take(room string) (taken []*pb.Notice) {
	if len(*h) == 0 {
		return nil
	}
	for _, held := range *h {
		if held.room == room {
			taken = append(taken, held.notice)
		}
	}
	*h = slices.DeleteFunc(*h, func(held heldNotice) bool { return held.room == room })
	return taken
}

// expire drops old notices, but not those of the room that an awaited update is from.
func (h *heldNotices) expire(now time.Duration, awaited *playerUpdate) {
	*h = slices.DeleteFunc(*h, func(held heldNotice) bool {
		return now-held.since > heldLife && (awaited == nil || awaited.room != held.room)
	})
}
