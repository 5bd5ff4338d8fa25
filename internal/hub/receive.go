package hub

import (
	"encoding/json"
	"errors"
	"unicode/utf8"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/link"
	"github.com/areamesh/areamesh/internal/refusal"
	"github.com/areamesh/areamesh/internal/wire"
	"github.com/areamesh/areamesh/schemas"
)

// maxName bounds the names in room requests, which areas journal and repeat in refusals.
const maxName = 128

// Receive takes a packet from the client.
func (c *Conn) Receive(packet []byte) {
	h := c.hub
	if c.closed || !c.allowBytes(len(packet)) {
		return
	}
	c.heardAt = h.now
	_, body, err := c.link.Receive(h.now, packet)
	if errors.Is(err, link.ErrTooLarge) {
		c.Disconnect(refusal.New(refusal.TooLarge, "a message is at most %d bytes", wire.MaxClientMessage))
	}
	if err == nil && len(body) > 0 && c.room != nil && !c.closing {
		var visit uint8
		// Inputs that were meant for an earlier scene move nobody.
		if visit, err = wire.ReadInputs(body, &h.run); err == nil && visit == c.visit {
			c.takeInputs(h.run)
		}
	}
	if err != nil {
		c.violation(violationMalformed)
	}
}

func (c *Conn) receiveMessage(data []byte) {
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

func (c *Conn) receiveRequest(request *schemas.Request, size int) {
	refused := checkRequest(request, size)
	switch {
	case !c.allowRequest():
		refused = refusal.New(refusal.RateLimited, "a client may send %d requests a second, in bursts of %d", c.hub.RequestRate, c.hub.RequestBurst)
	case refused != nil:
		c.violation(violationMalformed)
	case request.GetRoomList() != nil:
		if refused = c.listRooms(request.Id, request.GetRoomList()); refused == nil {
			return
		}
	case len(c.requests) >= wire.RequestWindow:
		refused = refusal.New(refusal.Busy, "%d requests are unanswered already", wire.RequestWindow)
	default:
		c.takeRequest(request)
		return
	}
	if len(request.Id) > wire.MaxRequestID {
		request.Id = ""
	}
	c.respond(&schemas.Response{Id: request.Id, Error: refused.Code, Message: refused.Message})
}

func checkRequest(request *schemas.Request, size int) *refusal.Error {
	switch {
	case size > wire.MaxClientMessage:
		return refusal.New(refusal.TooLarge, "a message is at most %d bytes", wire.MaxClientMessage)
	case request.Id == "" || len(request.Id) > wire.MaxRequestID:
		return refusal.New(refusal.Invalid, "a request's id is 1 to %d bytes", wire.MaxRequestID)
	case longestName(request) > maxName:
		return refusal.New(refusal.TooLarge, "a scene's name, or a room's or player's id, is at most %d bytes", maxName)
	case request.GetTraitUpdate() != nil:
		return checkJSON(request.GetTraitUpdate().Value)
	case len(request.GetCall().GetData()) > 0:
		return checkJSON(request.GetCall().Data)
	}
	return nil
}

func longestName(r *schemas.Request) int {
	return max(len(r.GetRoomEnter().GetScene()), len(r.GetRoomEnter().GetRoom()), len(r.GetRoomList().GetScene()),
		len(r.GetRoomAction().GetPlayer()), len(r.GetSceneLoaded().GetRoom()))
}

func checkJSON(data []byte) *refusal.Error {
	depth, inString := 0, false
	for i := 0; i < len(data); i++ {
		switch b := data[i]; {
		case inString && b == '\\':
			i++
		case b == '"':
			inString = !inString
		case inString:
		case b == ']' || b == '}':
			depth--
		case b == '[' || b == '{':
			if depth++; depth > wire.MaxNesting {
				return refusal.New(refusal.TooLarge, "JSON nests at most %d deep", wire.MaxNesting)
			}
		}
	}
	if !utf8.Valid(data) || !json.Valid(data) {
		return refusal.New(refusal.Invalid, "the data is not JSON in UTF-8; NaN and Infinity are not numbers in it")
	}
	return nil
}
