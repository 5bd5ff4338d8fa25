package game

import (
	"cmp"
	"strings"

	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/schemas"
)

// Request describes what a client asks of an entity.
type Request struct {
	// To is the entity addressed, which may be the player's own character.
	To ID
	// Name is the request's, or with WritesTrait the trait's.
	Name        string
	WritesTrait bool
}

// OnAnyRequest runs on a player before each of their requests and trait writes, whichever entity it
// is for, and may [Refuse] it. It is the place for a rule such as "the stunned do nothing". What it
// changes stands even if the request then fails. Requests about rooms go to [Game.OnTravel] and
// [Game.OnRoomAction] instead.
func (g *Game) OnAnyRequest(hook func(c *Context, request Request) error) {
	thenWith(&g.Player().kind.AnyRequest, func(c *Context, request *schemas.Request) error {
		call, update := request.GetCall(), request.GetTraitUpdate()
		return hook(c, Request{
			To:          cmp.Or(ID(call.GetEntity()), ID(update.GetEntity()), c.ID()),
			Name:        cmp.Or(call.GetName(), update.GetName()),
			WritesTrait: update != nil,
		})
	})
}

// Journey describes a change of rooms that a player has chosen.
type Journey struct {
	// To is where it leads, unless Back is set. Its Scene is filled in even if the client named only a room.
	To Destination
	// Back is set for the way back to where the player came from.
	Back bool
	// Portal names the portal that the player walked into, if any.
	Portal string
}

// OnTravel runs on a player who asks to enter or leave a room, closes their own, or walks into a
// portal. It may [Refuse], and the player stays. The journey can still fail afterwards, so charge a
// fee in [Game.OnRoomEnter]. It is not asked about journeys that game code or an operator starts.
func (g *Game) OnTravel(hook func(c *Context, journey Journey) error) {
	thenWith(&g.Player().kind.Travel, func(c *Context, stored *pb.Journey) error {
		journey := Journey{Back: stored.Enter == nil, Portal: stored.Portal}
		if enter := stored.Enter; enter != nil {
			scene := cmp.Or(enter.Scene, c.world().Rules().SceneOf(enter.Room))
			journey.To = Destination{Scene: scene, Room: enter.Room, AnyRoom: enter.AnyRoom, ByInvitation: enter.ByInvitation}
		}
		return hook(c, journey)
	})
}

// RoomAction describes what the owner of a room asks for.
type RoomAction struct {
	// Kind is "invite", "expel" or "close".
	Kind string
	// Player is the id of the player to invite or expel.
	Player string
}

// OnRoomAction runs on a room's owner whose client asks to invite, expel or close, and may [Refuse].
func (g *Game) OnRoomAction(hook func(c *Context, action RoomAction) error) {
	thenWith(&g.Player().kind.RoomAction, func(c *Context, action *schemas.Request_RoomAction) error {
		return hook(c, RoomAction{Kind: strings.ToLower(action.Kind.String()), Player: action.Player})
	})
}
