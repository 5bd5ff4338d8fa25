package game

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/model/worldfile"
)

const (
	// maxSummoned bounds the players of one call.
	maxSummoned = 256
	// These are how long a new room waits for its first player: by default, and at most.
	defaultRoomWait = time.Minute
	maxRoomWait     = 24 * time.Hour
)

// NewRoom describes the room that [Context.OpenRoom] opens.
type NewRoom struct {
	// Scene names a clone scene.
	Scene string
	// Key is for a kept scene, and required there. That of a single_clone is its player's id.
	Key string
	// Players are invited, and sent there once it is open, as by [Context.SendToRoom].
	Players []string
	// Owner is a player's id. Without one, no player owns a multi_clone room.
	Owner string
	// ByInvitation admits only the owner, the Players, and those invited later.
	ByInvitation bool
	// Wait is how long the room waits for its first player: by default a minute, and at most a day.
	Wait time.Duration
}

// OpenRoom opens a room with no player in it, and returns its id. Any hook may, a keyed entity's too. The values are the first
// of the room's scene entity, as from [Trait.Is], and [Game.OnRoomOpen] sees them.
//
// The room opens a moment after the hook, once, whatever crashes. [Type.OnRoomOpened] tells when the id can be entered.
// A kept room that exists already stays as it is, but the players are still sent there.
func (c *Context) OpenRoom(room NewRoom, values ...SpawnOption) string {
	opening, err := c.describeOpening(room)
	if err == nil {
		err = c.addSceneEntity(opening, values)
	}
	if err == nil {
		opening.Summons, err = c.summons(Destination{Scene: room.Scene, Room: opening.Room}, room.Players)
	}
	if err != nil {
		c.Fail(err)
		return ""
	}
	call := c.engineCall(entity.OpenRoomCall, opening.Room)
	call.Opening = opening
	c.dispatch(call)
	return opening.Room
}

// CheckRoom returns the refusal with which [Context.OpenRoom] would fail the hook, as when the world file lacks the scene.
func (c *Context) CheckRoom(room NewRoom) error {
	_, err := c.describeOpening(room)
	return err
}

func (c *Context) describeOpening(room NewRoom) (*pb.RoomOpening, error) {
	scene := c.world().Rules().Clones[room.Scene]
	switch {
	case scene == nil:
		return nil, refusal.New(refusal.UnknownScene, "there is no clone scene %.64q", room.Scene)
	case len(room.Players) > scene.MaxPlayers:
		return nil, refusal.New(refusal.RoomFull, "a room of %s holds %d players", scene.Name, scene.MaxPlayers)
	case room.Wait < 0 || room.Wait > maxRoomWait:
		return nil, refusal.New(refusal.Invalid, "a room waits for its first player for at most %v", maxRoomWait)
	}
	opening := &pb.RoomOpening{Scene: room.Scene, Owner: room.Owner, ByInvitation: room.ByInvitation}
	if scene.Kind == worldfile.SingleClone && len(room.Players) > 0 {
		opening.Owner = cmp.Or(room.Owner, room.Players[0])
	}
	// A kept room need not wait, since it opens again for whoever comes.
	if !scene.Kept {
		opening.WaitMs = cmp.Or(room.Wait, defaultRoomWait).Milliseconds()
	}
	var err error
	opening.Key, err = entity.RoomKey(scene, room.Key, "")
	return opening, cmp.Or(err, checkPlayers(room.Owner))
}

// addSceneEntity also names the room.
func (c *Context) addSceneEntity(opening *pb.RoomOpening, values []SpawnOption) error {
	id, err := c.world().NewID()
	if err != nil {
		return err
	}
	opening.Room = entity.NewRoomID(opening.Scene, id)
	if opening.Key != "" {
		opening.Room = entity.KeptRoomID(opening.Scene, opening.Key)
	}
	scene := entity.NewScene(id, opening.Room)
	if err := c.furnish(scene, values); err != nil {
		return err
	}
	switch {
	case !scene.Motion.Valid():
		return errBadPosition
	case scene.Size() > entity.MaxEntityBytes:
		return entity.ErrTooLarge
	}
	opening.SceneEntity = scene.Encode()
	return nil
}

// SendToRoom starts players on a journey, from wherever each stands. Any hook may, a keyed entity's too.
// Each goes alone, and sets out once, whatever crashes. One who is refused there runs [Game.OnTurnedAway].
// One who is logged out stays so, and [Type.OnPlayerMissed] tells of that.
func (c *Context) SendToRoom(to Destination, players ...string) {
	summons, err := c.summons(to, players)
	if err != nil {
		c.Fail(err)
		return
	}
	for _, call := range summons {
		c.dispatch(call)
	}
}

// summons returns the calls that send players to a destination.
func (c *Context) summons(to Destination, players []string) (calls []*pb.Parcel, err error) {
	if len(players) > maxSummoned {
		return nil, refusal.New(refusal.TooLarge, "at most %d players are sent to a room at once", maxSummoned)
	}
	if err := to.check(); err != nil {
		return nil, err
	}
	for _, player := range players {
		call := c.engineCall(entity.SummonCall, summoning{Player: player, To: to})
		call.OnlineOnly = true
		if err := c.address(call, Address{Type: entity.PlayerType, Key: player}); err != nil {
			return nil, err
		}
		calls = append(calls, call)
	}
	return calls, nil
}

// summoning is the question of an entity.SummonCall. It is stored under these names.
type summoning struct {
	Player string      `json:"player"`
	To     Destination `json:"to"`
}

// engineCall returns a call that is the engine's own, with no addressee. Only a hook for that very call hears its outcome.
func (c *Context) engineCall(name string, question any) *pb.Parcel {
	data, err := encode(name, question)
	if err != nil {
		c.Fail(err)
	}
	caller := c.world().Rules().TypeOf(c.state())
	return &pb.Parcel{
		Kind: pb.Parcel_CALL, Name: name, Data: data, From: c.state().AsSender(),
		HearsAnswer: caller.Answered[name] != nil, HearsRefusal: caller.Refused[name] != nil,
	}
}

// obeySummons is every character's handler of an entity.SummonCall.
func obeySummons(turn *entity.Turn, _ *pb.Sender, data []byte) ([]byte, error) {
	summons, err := decode[summoning](entity.SummonCall, data)
	if err != nil {
		return nil, err
	}
	c := contextOf(turn)
	// A game may send all of a party to where some of them are.
	if to := summons.To; to.Room != c.world().Room() || to.At != nil {
		c.EnterRoom(to)
	}
	return []byte("{}"), nil
}

// OnRoomOpened runs on an entity of the type once the room is open that its hook asked [Context.OpenRoom] for.
func (t *Type) OnRoomOpened(hook func(c *Context, room string)) *Type {
	noteHook(t, "answer", entity.OpenRoomCall, hook)
	return onOutcome(t, t.kind.Answered, entity.OpenRoomCall, hook)
}

// OnRoomNotOpened runs instead if the room cannot be opened, and then no player was sent.
// [Context.ReturnReason] says why: "world_full", "too_many_rooms" or "unknown_scene".
func (t *Type) OnRoomNotOpened(hook func(c *Context, room string)) *Type {
	noteHook(t, "refusal", entity.OpenRoomCall, hook)
	return onOutcome(t, t.kind.Refused, entity.OpenRoomCall, hook)
}

// OnPlayerMissed runs on an entity of the type whose hook sent a player to a room, if that player is logged out or does not exist.
// [Context.ReturnReason] says which.
func (t *Type) OnPlayerMissed(hook func(c *Context, player string, to Destination)) *Type {
	noteHook(t, "refusal", entity.SummonCall, hook)
	return onOutcome(t, t.kind.Refused, entity.SummonCall, func(c *Context, s summoning) { hook(c, s.Player, s.To) })
}

func onOutcome[Question any](t *Type, hooks map[string]entity.ReplyHandler, name string, hook func(*Context, Question)) *Type {
	if hooks[name] != nil {
		panic(fmt.Sprintf("game: the type %s has this hook already", t.kind.Name))
	}
	hooks[name] = func(turn *entity.Turn, reply *pb.Parcel) error {
		question, err := decode[Question](name, reply.Data)
		if err == nil {
			hook(contextOf(turn), question)
		}
		return err
	}
	return t
}

// furnish applies the options of an entity that is being made.
func (c *Context) furnish(e *entity.Entity, options []SpawnOption) (err error) {
	for _, option := range options {
		err = errors.Join(err, entity.Option(option).Apply(e))
	}
	for _, trait := range e.Traits {
		err = errors.Join(err, c.world().Rules().TypeOf(e).CheckHasTrait(trait.Name))
	}
	return err
}
