package clients

import (
	"encoding/json"

	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/schemas"
)

const (
	maxClientLists  = 4
	maxGatewayLists = 256
	// listBacklog is the unsent bytes past which a client gets no more lists, which are large.
	listBacklog = 64 << 10
)

type listedRoom struct {
	ID         string `json:"id"`
	Scene      string `json:"scene"`
	Kind       string `json:"kind"`
	Owner      string `json:"owner"`
	Players    uint32 `json:"players"`
	MaxPlayers uint32 `json:"maxPlayers"`
}

// listRooms asks scene-room directly. A list changes nothing, so it takes no turn among the
// requests that go to the area.
func (h *Hub) listRooms(c *Conn, id string, request *schemas.Request_RoomList) *refusal.Error {
	if c.roomLists >= maxClientLists || c.out.channel.unsent() > listBacklog {
		return refusal.New(refusal.Busy, "earlier lists or other messages are still on their way to this client")
	}
	if h.roomLists >= maxGatewayLists {
		return refusal.New(refusal.Busy, "the gateway is fetching %d lists already", maxGatewayLists)
	}
	c.roomLists++
	h.roomLists++
	list := &schemas.RoomList{}
	h.ports.Call(h.Subjects.OpenRooms(), request, list, func(err error) {
		c.roomLists--
		h.roomLists--
		response := &schemas.Response{Id: id}
		if err == nil {
			response.Data, err = encodeRooms(list)
		}
		if err != nil {
			refused := refusal.From(err)
			response.Error = refused.Code
			response.Message = refused.Message
		}
		h.respond(c, response)
	})
	return nil
}

func encodeRooms(list *schemas.RoomList) ([]byte, error) {
	rooms := make([]listedRoom, len(list.Rooms))
	for i, r := range list.Rooms {
		rooms[i] = listedRoom{r.Id, r.Scene, r.Kind, r.Owner, r.Players, r.MaxPlayers}
	}
	return json.Marshal(rooms)
}
