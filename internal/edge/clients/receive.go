package clients

import (
	"github.com/areamesh/areamesh/internal/base/jsonvalue"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/protocol/wire"
	"github.com/areamesh/areamesh/schemas"
)

// maxName bounds the names in room requests, which areas journal and repeat in refusals.
const maxName = 128

func (c *Conn) receiveRequest(request *schemas.Request, size int) {
	refused := checkRequest(request, size)
	switch {
	case !c.allowRequest():
		refused = refusal.New(refusal.RateLimited, "a client may send %d requests a second, in bursts of %d", c.hub.RequestRate, c.hub.RequestBurst)
	case refused != nil:
		c.violation(violationMalformed)
	case request.GetRoomList() != nil:
		refused = c.listRooms(request.Id, request.GetRoomList())
		if refused == nil {
			return
		}
	case len(c.requests) >= wire.RequestWindow:
		refused = refusal.New(refusal.Busy, "%d requests are unanswered already", wire.RequestWindow)
	default:
		c.takeRequest(request)
		return
	}
	c.refuse(request.Id, refused)
}

func (c *Conn) refuse(id string, why *refusal.Error) {
	if len(id) > wire.MaxRequestID {
		id = ""
	}
	c.respond(&schemas.Response{Id: id, Error: why.Code, Message: why.Message})
}

func checkRequest(request *schemas.Request, size int) *refusal.Error {
	switch {
	case size > wire.MaxClientMessage:
		return wire.ErrTooLarge
	case request.Id == "" || len(request.Id) > wire.MaxRequestID:
		return refusal.New(refusal.Invalid, "a request's id is 1 to %d bytes", wire.MaxRequestID)
	case longestName(request) > maxName:
		return refusal.New(refusal.TooLarge, "a scene's name, or a room's or player's id, is at most %d bytes", maxName)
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
