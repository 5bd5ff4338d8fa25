package game

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
)

// maxParty bounds the players who go along with another.
const maxParty = 63

// Destination is where [Context.EnterRoom] leads. For a clone scene it is a new room, unless Room
// or AnyRoom is set, or the scene is kept.
type Destination struct {
	Scene string
	// Room names one that exists.
	Room string
	// Key names a room of a kept multi_clone scene, which is made if there is none. It is any UTF-8 text of 1 to 128 bytes.
	Key string
	// AnyRoom joins the fullest open room that has a place, and makes one only if none has.
	AnyRoom bool
	// ByInvitation makes a new room that admits only the party, and those invited later.
	ByInvitation bool
	// At replaces the scene's spawn point.
	At *motion.Vec
}

func (to Destination) check() error {
	if !worldfile.ValidName(to.Scene) || len(to.Room) > 64 || !utf8.ValidString(to.Room) || to.At != nil && !to.At.Valid() {
		return refusal.New(refusal.Invalid, "a destination names a scene, and perhaps a room and a finite place")
	}
	if to.Key == "" {
		return nil
	}
	return entity.CheckKey("room", to.Key)
}

// EnterRoom sends the hook's own player to another room, on the same connection. The party, by
// player id, goes along from wherever each stands: all of them do, or nobody does.
// A request that calls it is answered once the player has arrived or been refused.
func (c *Context) EnterRoom(to Destination, party ...string) {
	if err := to.check(); err != nil {
		c.Fail(err)
		return
	}
	journey := &pb.Journey{Enter: &schemas.Request_RoomEnter{Scene: to.Scene, Room: to.Room, Key: to.Key, AnyRoom: to.AnyRoom, ByInvitation: to.ByInvitation}}
	if to.At != nil {
		journey.At = geo.Vector(*to.At)
	}
	c.travel(journey, party)
}

// LeaveRoom sends the player back to where they last left a normal room, and the party to that same place.
func (c *Context) LeaveRoom(party ...string) { c.travel(&pb.Journey{}, party) }

func (c *Context) travel(journey *pb.Journey, party []string) {
	if !c.needRoom("change rooms") {
		return
	}
	world, self := c.world(), c.state()
	if err := checkPlayers(party...); err != nil || self.Player == nil || len(party) > maxParty {
		c.Fail(errors.Join(errors.New("only a player changes rooms, with up to 63 others"), err))
		return
	}
	journey.Party = slices.Clone(party)
	c.turn().Later(func() { world.Travel(self, journey) })
}

// EnteredRoom returns when the hook's own player came into this room.
func (c *Context) EnteredRoom() time.Time {
	return time.UnixMilli(c.state().Player.GetEnteredUnixMs()).UTC()
}

// RoomOwner returns the id of the player who owns this clone, or "".
func (c *Context) RoomOwner() string { return c.world().RoomOwner() }

// Invite lets a player into this clone. Like Expel and CloseRoom, it does nothing in a normal room.
func (c *Context) Invite(player string) { c.roomAction(schemas.Request_RoomAction_INVITE, player) }

// Expel sends a player back from this clone, and keeps them out until they are invited.
func (c *Context) Expel(player string) { c.roomAction(schemas.Request_RoomAction_EXPEL, player) }

// CloseRoom sends this clone's players back, with what they carry, and destroys it unless it is kept.
func (c *Context) CloseRoom() { c.roomAction(schemas.Request_RoomAction_CLOSE, "") }

// DeleteRoom is CloseRoom, but destroys a kept room too. Its key then makes a new one.
func (c *Context) DeleteRoom() {
	if c.needRoom("delete a room") {
		c.turn().Later(c.world().DeleteRoom)
	}
}

// RoomKey returns the key of this kept room, or "" in any other.
func (c *Context) RoomKey() string { return c.world().RoomKey() }

func (c *Context) roomAction(kind schemas.Request_RoomAction_Kind, player string) {
	if !c.needRoom("invite, expel or close") {
		return
	}
	if err := checkPlayers(player); err != nil {
		c.Fail(err)
		return
	}
	world := c.world()
	c.turn().Later(func() { world.RoomAction(&schemas.Request_RoomAction{Kind: kind, Player: player}) })
}

// OnRoomOpen runs on a new room's scene entity, before anyone enters.
func (g *Game) OnRoomOpen(hook func(c *Context)) { g.Scene().OnSpawn(hook) }

// OnRoomClose runs on a clone's scene entity as it closes, before any players are sent back.
// In a kept room that is only when it is deleted, as OnRoomOpen runs only when it is made.
func (g *Game) OnRoomClose(hook func(c *Context)) { g.Scene().OnRemove(hook) }

// OnAdmit may turn players away from a room with [Refuse]; they stay where they are. It should only
// read, since the entry can still fail. In a clone it runs on the scene entity.
func (g *Game) OnAdmit(hook func(c *Context, players []string) error) {
	noteSharedHook(g, "admit", "", hook)
	addHookWith(&g.rules().Admit, hook)
}

// OnRoomEnter runs on a player who has come into a room, by a login too.
func (g *Game) OnRoomEnter(hook func(c *Context)) {
	g.Player().on("entered", &g.Player().kind.Entered, hook)
}

// OnTurnedAway runs on a player who could not enter or leave a room, with the refusal's code and text.
func (g *Game) OnTurnedAway(hook func(c *Context, code, message string)) {
	noteHook(g.Player(), "turned away", "", hook)
	addHookWith(&g.rules().Turned, func(c *Context, why error) error {
		hook(c, refusal.Code(why), why.Error())
		return nil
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
	noteHook(g.Player(), "request", entity.TravelName, hook)
	addHookWith(&g.Player().kind.Travel, func(c *Context, stored *pb.Journey) error {
		journey := Journey{Back: stored.Enter == nil, Portal: stored.Portal}
		if enter := stored.Enter; enter != nil {
			scene := cmp.Or(enter.Scene, c.world().Rules().SceneOf(enter.Room))
			journey.To = Destination{Scene: scene, Room: enter.Room, Key: enter.Key, AnyRoom: enter.AnyRoom, ByInvitation: enter.ByInvitation}
		}
		return hook(c, journey)
	})
}

// CheckTravel asks the [Game.OnTravel] hooks whether the hook's own player may go somewhere, and returns their refusal.
// It is for a journey that the game starts at the player's wish. What those hooks change is part of the running hook.
func (c *Context) CheckTravel(to Destination) error {
	travel := c.world().Rules().TypeOf(c.state()).Travel
	switch {
	case !c.Online():
		return errors.New("only a player who is in a room can travel")
	case travel == nil:
		return nil
	}
	enter := &schemas.Request_RoomEnter{Scene: to.Scene, Room: to.Room, Key: to.Key, AnyRoom: to.AnyRoom, ByInvitation: to.ByInvitation}
	return travel(c.turn(), &pb.Journey{Enter: enter})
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
	noteHook(g.Player(), "request", entity.RoomActionName, hook)
	addHookWith(&g.Player().kind.RoomAction, func(c *Context, action *schemas.Request_RoomAction) error {
		return hook(c, RoomAction{Kind: strings.ToLower(action.Kind.String()), Player: action.Player})
	})
}
