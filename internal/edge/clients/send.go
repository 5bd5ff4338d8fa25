package clients

import (
	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/schemas"
)

// send queues a reliable message for a client, unless the message is nil.
func (h *Hub) send(c *Conn, message *schemas.ServerMessage) {
	if message == nil {
		return
	}
	var err error
	h.encoded, err = proto.MarshalOptions{}.MarshalAppend(h.encoded[:0], message)
	if err != nil {
		c.Disconnect(refusal.New(refusal.Internal, "a message could not be encoded: %v", err))
		return
	}
	c.out.Queue(h.encoded)
}

// respond answers a request that did not go to an area.
func (h *Hub) respond(c *Conn, response *schemas.Response) {
	h.send(c, &schemas.ServerMessage{Kind: &schemas.ServerMessage_Response{Response: response}})
	h.hurry(c)
}

// hurry has a client's messages sent at the end of this tick, as far as the budget goes.
func (h *Hub) hurry(c *Conn) {
	if !c.hurried {
		c.hurried = true
		h.hurried = append(h.hurried, c)
	}
}

func (h *Hub) sendHurried() {
	for _, c := range h.hurried {
		c.hurried = false
		if !c.life.closed {
			c.out.flush(h.now, false)
		}
	}
	clear(h.hurried)
	h.hurried = h.hurried[:0]
}
