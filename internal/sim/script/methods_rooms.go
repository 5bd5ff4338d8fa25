package script

import (
	"fmt"
	"slices"

	"go.starlark.net/starlark"

	"github.com/areamesh/areamesh/internal/sim/untyped"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/motion"
)

// destination reads the arguments that say where a journey leads. first come before them, and last after.
func (c *call) destination(first, last []any) (to game.Destination, ok bool) {
	var at starlark.Value
	own := []any{"scene", &to.Scene, "room?", &to.Room, "any_room?", &to.AnyRoom, "by_invitation?", &to.ByInvitation, "at??", &at}
	if !c.unpack(slices.Concat(first, own, last, []any{"key?", &to.Key})...) {
		return to, false
	}
	if at != nil {
		var point place
		if err := point.Unpack(at); err != nil {
			c.Fail(fmt.Errorf("%s: for parameter at: %w", c.method, err))
			return to, false
		}
		to.At = new(motion.Vec(point))
	}
	return to, true
}

func (c *call) enterRoom() {
	var others party
	if to, ok := c.destination(nil, []any{"party?", &others}); ok {
		c.EnterRoom(to, others...)
	}
}

func (c *call) sendToRoom() {
	var players party
	if to, ok := c.destination([]any{"players", &players}, nil); ok {
		c.SendToRoom(to, players...)
	}
}

func (c *call) openRoom() {
	var room game.NewRoom
	var players party
	traits := new(starlark.Dict)
	if !c.unpack("scene", &room.Scene, "players?", &players, "traits?", &traits, "key?", &room.Key, "owner?", &room.Owner, "by_invitation?", &room.ByInvitation) {
		return
	}
	room.Players = players
	var values []game.SpawnOption
	for key, value := range traits.Entries() {
		name, _ := starlark.AsString(key)
		data, err := toJSON(value)
		if !c.ok(err) {
			return
		}
		option, err := untyped.SceneValue(c.world().Rules(), name, data)
		if !c.ok(err) {
			return
		}
		values = append(values, option)
	}
	c.result = starlark.String(c.OpenRoom(room, values...))
}

func (c *call) deleteRoom() {
	if c.unpack() {
		c.DeleteRoom()
	}
}

func (c *call) leaveRoom() {
	var others party
	if c.unpack("party?", &others) {
		c.LeaveRoom(others...)
	}
}
