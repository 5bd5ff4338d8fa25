package console

import (
	"context"

	"github.com/areamesh/areamesh/schemas"
)

// Rooms returns every room.
func (c Client) Rooms(ctx context.Context) ([]*schemas.RoomInfo, error) {
	return allPages(func(page *schemas.Page) ([]*schemas.RoomInfo, string, error) {
		var list schemas.RoomList
		err := c.call(ctx, "scene-room", "rooms", page, &list)
		return list.Rooms, list.Next, err
	})
}

// CreateRoom opens a room of a clone scene, and takes the request's party into it.
func (c Client) CreateRoom(ctx context.Context, request *schemas.CreateRoom) (*schemas.RoomInfo, error) {
	room := &schemas.RoomInfo{}
	return room, c.call(ctx, "scene-room", "create_room", request, room)
}

// CloseRoom sends a clone's players back, and destroys it.
func (c Client) CloseRoom(ctx context.Context, id string) error {
	return c.call(ctx, "scene-room", "close_room", &schemas.CloseRoom{Room: id}, nil)
}
