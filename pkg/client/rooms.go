package client

import (
	"context"
	"encoding/json"

	"github.com/areamesh/areamesh/schemas"
)

// Destination says which room to enter. A clone scene alone means a new room of it, or the player's own if it is a kept single_clone.
type Destination struct {
	Scene string
	// Room names a room that exists.
	Room string
	// Key names a room of a kept multi_clone scene, which is made if there is none.
	Key string
	// AnyRoom joins the fullest open room that has a place, and makes one only if none has.
	AnyRoom bool
	// ByInvitation makes a new room that admits only those whom its owner invites.
	ByInvitation bool
}

// Room is a line of a list of rooms.
type Room struct {
	ID    string `json:"id"`
	Scene string `json:"scene"`
	// Kind is normal, single_clone or multi_clone.
	Kind string `json:"kind"`
	// Owner is a player id, or empty.
	Owner   string `json:"owner"`
	Players int    `json:"players"`
	// MaxPlayers is 0 for a room with no limit of its own.
	MaxPlayers int `json:"maxPlayers"`
}

// EnterRoom takes the player to a room and returns its id. By then the scene has changed.
// After a refusal the player is where they were.
func (c *Client) EnterRoom(ctx context.Context, to Destination) (room string, err error) {
	enter := &schemas.Request_RoomEnter{Scene: to.Scene, Room: to.Room, Key: to.Key, AnyRoom: to.AnyRoom, ByInvitation: to.ByInvitation}
	response, err := c.Send(&schemas.Request{Kind: &schemas.Request_RoomEnter_{RoomEnter: enter}}).Wait(ctx)
	return response.GetRoom(), err
}

// LeaveRoom takes the player back to where they came from, and returns that room's id.
func (c *Client) LeaveRoom(ctx context.Context) (room string, err error) {
	response, err := c.Send(&schemas.Request{Kind: &schemas.Request_RoomLeave_{RoomLeave: &schemas.Request_RoomLeave{}}}).Wait(ctx)
	return response.GetRoom(), err
}

// Rooms lists a scene's open rooms, fullest first.
func (c *Client) Rooms(ctx context.Context, scene string) ([]Room, error) {
	response, err := c.Send(&schemas.Request{Kind: &schemas.Request_RoomList_{RoomList: &schemas.Request_RoomList{Scene: scene}}}).Wait(ctx)
	if err != nil {
		return nil, err
	}
	var rooms []Room
	err = json.Unmarshal(response.Data, &rooms)
	return rooms, err
}

// Invite lets a player into the room that this player is in and owns.
func (c *Client) Invite(ctx context.Context, player string) error {
	return c.actAsOwner(ctx, schemas.Request_RoomAction_INVITE, player)
}

// Expel sends a member of this player's room back, and keeps them out until they are invited.
func (c *Client) Expel(ctx context.Context, player string) error {
	return c.actAsOwner(ctx, schemas.Request_RoomAction_EXPEL, player)
}

// CloseRoom closes this player's room, which sends everyone in it back.
func (c *Client) CloseRoom(ctx context.Context) error {
	return c.actAsOwner(ctx, schemas.Request_RoomAction_CLOSE, "")
}

func (c *Client) actAsOwner(ctx context.Context, kind schemas.Request_RoomAction_Kind, player string) error {
	action := &schemas.Request_RoomAction{Kind: kind, Player: player}
	_, err := c.Send(&schemas.Request{Kind: &schemas.Request_RoomAction_{RoomAction: action}}).Wait(ctx)
	return err
}

// SceneLoaded ends the time in which the player cannot be hit. See Options.LoadsScenes.
// The server hears of it once the client has the player's surroundings. It does not wait, so a handler may call it.
func (c *Client) SceneLoaded(room string) {
	c.lock.Lock()
	early := !c.replica.Ready() && c.replica.Scene.GetRoom() == room
	if early {
		c.loadedRoom = room
	}
	c.lock.Unlock()
	if !early {
		c.sendSceneLoaded(room)
	}
}

func (c *Client) sendSceneLoaded(room string) {
	c.Send(&schemas.Request{Kind: &schemas.Request_SceneLoaded_{SceneLoaded: &schemas.Request_SceneLoaded{Room: room}}})
}
