package console

import (
	"context"
	"slices"

	"github.com/areamesh/areamesh/schemas"
)

// Rooms returns every open room.
func (c Client) Rooms(ctx context.Context) ([]*schemas.RoomInfo, error) { return c.rooms(ctx, false) }

// KeptRooms returns every kept room, open or stowed.
func (c Client) KeptRooms(ctx context.Context) ([]*schemas.RoomInfo, error) {
	return c.rooms(ctx, true)
}

func (c Client) rooms(ctx context.Context, kept bool) ([]*schemas.RoomInfo, error) {
	return allPages(func(page *schemas.Page) ([]*schemas.RoomInfo, string, error) {
		page.Kept = kept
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

// CloseRoom sends a clone's players back, and destroys it unless it is kept.
func (c Client) CloseRoom(ctx context.Context, id string) error {
	return c.call(ctx, "scene-room", "close_room", &schemas.CloseRoom{Room: id}, nil)
}

// DeleteRoom has a kept room destroyed, which takes a moment.
func (c Client) DeleteRoom(ctx context.Context, id string) error {
	return c.call(ctx, "scene-room", "delete_room", &schemas.DeleteRoom{Room: id}, nil)
}

// AreasOf returns the areas of a room, for a tool that asks often. If all the world's areas fit a page, it returns those.
func (c Client) AreasOf(ctx context.Context, room string) ([]*schemas.AreaInfo, error) {
	var first schemas.AreaList
	if err := c.call(ctx, "balancer", "areas", &schemas.Page{}, &first); err != nil || first.Next == "" {
		return first.Areas, err
	}
	return allPages(func(page *schemas.Page) ([]*schemas.AreaInfo, string, error) {
		// The list is in order of room, and a room's id comes just before its first area.
		page.After = max(page.After, room)
		var list schemas.AreaList
		err := c.call(ctx, "balancer", "areas", page, &list)
		if end := slices.IndexFunc(list.Areas, func(a *schemas.AreaInfo) bool { return a.Room != room }); end >= 0 {
			return list.Areas[:end], "", err
		}
		return list.Areas, list.Next, err
	})
}
