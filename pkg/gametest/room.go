package gametest

import (
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/schemas"
)

// Room describes a room. Owner is a player's id.
type Room struct {
	ID, Scene, Owner string
	Players          int
}

// Rooms describes a scene's rooms, or with "" every room, in order of id. Private rooms are
// included, and closed ones until they are destroyed.
func (w *World) Rooms(scene string) (all []Room) {
	for _, info := range w.lockstep.Rooms(scene) {
		all = append(all, Room{info.Id, info.Scene, info.Owner, int(info.Players)})
	}
	return all
}

// KeptRoom describes a kept room. A stowed one is on no host, and so not among [World.Rooms].
// Its entities can still be read, and a hook that a test runs on one opens the room.
type KeptRoom struct {
	ID, Scene, Key, Owner string
	Stowed                bool
}

// KeptRooms describes a scene's kept rooms, or with "" all of them, in order of id.
func (w *World) KeptRooms(scene string) (all []KeptRoom) {
	for _, info := range w.lockstep.KeptRooms(scene) {
		all = append(all, KeptRoom{info.Id, info.Scene, info.Key, info.Owner, info.Stowed})
	}
	return all
}

// DeleteRoom destroys a kept room, as an operator would. That takes the next steps.
func (w *World) DeleteRoom(id string) error { return w.lockstep.DeleteRoom(id) }

// RoomOf returns the id of the room that an entity is in, or "".
func (w *World) RoomOf(id game.ID) string {
	room, _ := w.lockstep.RoomOf(uint64(id))
	return room
}

// CreateRoom opens an empty room of a clone scene, as an operator would, and returns its id.
// It closes unless somebody enters within a minute.
func (w *World) CreateRoom(scene string) string {
	w.t.Helper()
	id, err := w.lockstep.CreateRoom(scene)
	w.must(err)
	return id
}

// CloseRoom closes a clone, as an operator would. Its players leave on the next steps.
func (w *World) CloseRoom(id string) error { return w.lockstep.CloseRoom(id) }

// Room returns the id of the player's room, or "" while they are in the vault.
func (p *Player) Room() string { return p.world.RoomOf(p.ID()) }

// EnterRoom asks for a room as a client does, and steps until that is answered. A client cannot set At.
func (p *Player) EnterRoom(to game.Destination) error {
	p.world.t.Helper()
	if to.At != nil {
		p.world.t.Fatalf("gametest: only game code chooses where in a room a player arrives")
	}
	enter := &schemas.Request_RoomEnter{Scene: to.Scene, Room: to.Room, Key: to.Key, AnyRoom: to.AnyRoom, ByInvitation: to.ByInvitation}
	return p.request(&schemas.Request{Kind: &schemas.Request_RoomEnter_{RoomEnter: enter}}).Wait(nil)
}

// LeaveRoom asks to go back, and steps until that is answered.
func (p *Player) LeaveRoom() error {
	p.world.t.Helper()
	return p.request(&schemas.Request{Kind: &schemas.Request_RoomLeave_{RoomLeave: &schemas.Request_RoomLeave{}}}).Wait(nil)
}

// Invite asks, as the room's owner, to let a player in.
func (p *Player) Invite(other *Player) error {
	p.world.t.Helper()
	return p.roomAction(schemas.Request_RoomAction_INVITE, other.client.ID)
}

// Expel asks, as the room's owner, to send a player back.
func (p *Player) Expel(other *Player) error {
	p.world.t.Helper()
	return p.roomAction(schemas.Request_RoomAction_EXPEL, other.client.ID)
}

// CloseRoom asks, as the room's owner, to close it.
func (p *Player) CloseRoom() error {
	p.world.t.Helper()
	return p.roomAction(schemas.Request_RoomAction_CLOSE, "")
}

func (p *Player) roomAction(kind schemas.Request_RoomAction_Kind, player string) error {
	p.world.t.Helper()
	action := &schemas.Request_RoomAction{Kind: kind, Player: player}
	return p.request(&schemas.Request{Kind: &schemas.Request_RoomAction_{RoomAction: action}}).Wait(nil)
}

// LoadSlowly makes the client wait for SceneLoaded in each room from now on. Otherwise loading takes no time.
func (p *Player) LoadSlowly() { p.client.LoadsSlowly = true }

// SceneLoaded says that the client has loaded a room, and steps until that is answered.
func (p *Player) SceneLoaded(room string) error {
	p.world.t.Helper()
	return p.request(&schemas.Request{Kind: &schemas.Request_SceneLoaded_{SceneLoaded: &schemas.Request_SceneLoaded{Room: room}}}).Wait(nil)
}
