package script

import (
	"fmt"

	"go.starlark.net/starlark"

	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/motion"
)

func (c *call) enterRoom() {
	var to game.Destination
	var at starlark.Value
	var others party
	if !c.unpack("scene", &to.Scene, "room?", &to.Room, "any_room?", &to.AnyRoom, "by_invitation?", &to.ByInvitation, "at??", &at, "party?", &others) {
		return
	}
	if at != nil {
		var point place
		if err := point.Unpack(at); err != nil {
			c.Fail(fmt.Errorf("enter_room: for parameter at: %w", err))
			return
		}
		to.At = new(motion.Vec(point))
	}
	c.EnterRoom(to, others...)
}

func (c *call) leaveRoom() {
	var others party
	if c.unpack("party?", &others) {
		c.LeaveRoom(others...)
	}
}
