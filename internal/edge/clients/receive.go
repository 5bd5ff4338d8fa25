package clients

import (
	"errors"
	"time"

	"github.com/areamesh/areamesh/internal/base/jsonvalue"
	"github.com/areamesh/areamesh/internal/edge/wsproto"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/protocol/link"
	"github.com/areamesh/areamesh/internal/protocol/wire"
	"github.com/areamesh/areamesh/schemas"
)

// maxName bounds the names in room requests, which areas journal and repeat in refusals.
const maxName = 128

var errByteRate = refusal.New(refusal.RateLimited, "a client may send %d bytes a second", byteRate)

// ReceivePacket takes a packet from a client: its reliable messages, and then its inputs. waited is how long ago it arrived.
func (h *Hub) ReceivePacket(conn *DatagramConn, packet []byte, waited time.Duration) {
	c := &conn.Conn
	if c.life.closed || !h.allowPacket(c, len(packet)) {
		return
	}
	c.forwarding.heardAt = h.now
	messages, body, err := conn.channel.receive(h.now, packet)
	for _, message := range messages {
		h.receiveMessage(c, message)
	}
	if errors.Is(err, link.ErrTooLarge) {
		c.Disconnect(wire.ErrTooLarge)
	}
	if err == nil && len(body) > 0 && c.location.room != nil && !c.out.closing {
		var visit uint8
		visit, err = wire.ReadInputs(body, c.inputs.next(), &h.run)
		// Inputs that were meant for an earlier scene move nobody.
		if err == nil && visit == c.location.visit {
			added := h.receiveInputs(c, h.run)
			// A client sends a message at once, between its ticks, so such a packet says nothing of their timing.
			if added && len(messages) == 0 {
				h.timeInputs(c, waited)
			}
		}
	}
	if err != nil {
		h.violation(c, violationMalformed)
	}
}

func (h *Hub) receiveMessage(c *Conn, message clientMessage) {
	switch hello, request := message.GetHello(), message.GetRequest(); {
	case c.out.closing:
	case message.ClientMessage == nil:
		h.violation(c, violationMalformed)
	case hello != nil && !c.life.greeted:
		h.receiveHello(c, hello)
	case !c.life.greeted:
		c.Disconnect(refusal.New(refusal.Invalid, "the first message must be hello"))
	case request != nil:
		h.receiveRequest(c, request, message.size)
	case message.GetSwitched() != nil:
		h.receiveSwitched(c)
	default:
		h.violation(c, violationMalformed)
	}
}

// ReceiveFrame takes a frame from a client's stream. An empty one only shows that the client is there.
func (h *Hub) ReceiveFrame(conn *StreamConn, frame *wsproto.Frame, waited time.Duration) {
	c := &conn.Conn
	if c.out.closing {
		return
	}
	c.forwarding.heardAt = h.now
	allowed := h.allowPacket(c, frame.Size)
	switch {
	case frame.Size > wire.MaxClientFrame:
		c.Disconnect(wire.ErrTooLarge)
	case frame.Refusal != nil:
		h.violation(c, violationMalformed)
		h.refuse(c, frame.RequestID, frame.Refusal)
	case frame.Hello != nil:
		h.violation(c, violationMalformed)
		h.refuse(c, "", refusal.New(refusal.Invalid, "hello is sent once"))
	case frame.Switched:
		h.receiveSwitched(c)
	case frame.Request != nil && !allowed:
		h.refuse(c, frame.RequestID, errByteRate)
	case frame.Request != nil:
		h.receiveRequest(c, frame.Request, frame.Size)
	case frame.Sequence != 0 && allowed && c.location.room != nil && (frame.Visit == nil || *frame.Visit == c.location.visit):
		h.run.First = frame.Sequence
		h.run.Inputs = append(h.run.Inputs[:0], frame.Input)
		if h.receiveInputs(c, h.run) {
			h.timeInputs(c, waited)
		}
	}
}

func (h *Hub) allowPacket(c *Conn, bytes int) bool {
	allowed := c.guard.allowPacket(h.now, bytes)
	if !allowed {
		h.violation(c, violationByteRate)
	}
	return allowed
}

// receiveInputs queues the inputs of a run that are new, for the next Forward, and reports whether there were any.
func (h *Hub) receiveInputs(c *Conn, run wire.Run) (added bool) {
	run = c.inputs.unseen(run)
	switch {
	case len(run.Inputs) == 0, c.moves.in != nil && c.moves.in.stage < takenOver:
	case c.guard.allowInputs(h.now, len(run.Inputs), c.location.room.TickRate):
		c.inputs.add(h.now, run)
		h.forwarder.schedule(c)
		return true
	default:
		h.violation(c, violationInputRate)
	}
	return false
}

// timeInputs notes when a client's newest inputs arrived. That says how early they are only if a poll leads each tick.
func (h *Hub) timeInputs(c *Conn, waited time.Duration) {
	room := c.location.room
	if h.PollRate > 0 && h.PollRate%room.TickRate == 0 {
		c.pacing.notePacket(c.inputs.next()-1, h.now-waited, h.pollDueAt, room.tickLength())
	}
}

// receiveRequest queues a request for the next Forward, or refuses it.
func (h *Hub) receiveRequest(c *Conn, request *schemas.Request, size int) {
	refused := checkRequest(request, size)
	switch {
	case c.movingIn():
		h.violation(c, violationMalformed)
		refused = refusal.New(refusal.Invalid, "a request came before the client had switched to this gateway")
	case !c.guard.allowRequest(h.now):
		h.violation(c, violationRequestRate)
		refused = refusal.New(refusal.RateLimited, "a client may send %d requests a second, in bursts of %d", h.RequestRate, h.RequestBurst)
	case refused != nil:
		h.violation(c, violationMalformed)
	case request.GetRoomList() != nil:
		refused = h.listRooms(c, request.Id, request.GetRoomList())
	case c.requests.len() >= wire.RequestWindow:
		refused = refusal.New(refusal.Busy, "%d requests are unanswered already", wire.RequestWindow)
	default:
		c.requests.add(h.now, request)
		h.forwarder.schedule(c)
	}
	if refused != nil {
		h.refuse(c, request.Id, refused)
	}
}

func (h *Hub) refuse(c *Conn, id string, why *refusal.Error) {
	if len(id) > wire.MaxRequestID {
		id = ""
	}
	h.respond(c, &schemas.Response{Id: id, Error: why.Code, Message: why.Message})
}

// violation counts a broken limit against a client, and throws it out if that happens too often.
func (h *Hub) violation(c *Conn, kind string) {
	if c.out.closing {
		return
	}
	if h.Violated != nil {
		h.Violated(kind)
	}
	report, tooMany := c.guard.noteViolation(h.now)
	if report {
		event := &schemas.CheatEvent{Player: c.presence.Player, Violation: kind, Count: c.guard.violations, Disconnected: tooMany}
		h.ports.Publish(h.Subjects.Event("cheat"), event)
	}
	if tooMany {
		c.Disconnect(refusal.New(refusal.Cheating, "the client broke the limits %d times, last by %s", c.guard.violations, kind))
		h.leave(c)
	}
}

func checkRequest(request *schemas.Request, size int) *refusal.Error {
	switch {
	case size > wire.MaxClientMessage:
		return wire.ErrTooLarge
	case request.Id == "" || len(request.Id) > wire.MaxRequestID:
		return refusal.New(refusal.Invalid, "a request's id is 1 to %d bytes", wire.MaxRequestID)
	case longestName(request) > maxName:
		return refusal.New(refusal.TooLarge, "a scene's name, or a room's or player's id, is at most %d bytes", maxName)
	case len(request.GetRoomEnter().GetKey()) > entity.MaxKeyBytes:
		return refusal.New(refusal.TooLarge, "a room's key is at most %d bytes", entity.MaxKeyBytes)
	case request.GetTraitUpdate() != nil:
		return wire.CheckJSON(jsonvalue.TrimMark(request.GetTraitUpdate().Value))
	case len(request.GetCall().GetData()) > 0:
		return wire.CheckJSON(jsonvalue.TrimMark(request.GetCall().Data))
	}
	return nil
}

func longestName(r *schemas.Request) int {
	return max(len(r.GetRoomEnter().GetScene()), len(r.GetRoomEnter().GetRoom()), len(r.GetRoomList().GetScene()),
		len(r.GetRoomAction().GetPlayer()), len(r.GetSceneLoaded().GetRoom()))
}
