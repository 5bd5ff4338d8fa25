package script

import (
	"fmt"

	"go.starlark.net/starlark"

	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/motion"
)

// party is a list of player ids.
type party []string

func (p *party) Unpack(v starlark.Value) error {
	list, ok := v.(*starlark.List)
	if !ok {
		return fmt.Errorf("got %s, want a list of player ids", v.Type())
	}
	for member := range list.Elements() {
		id, ok := member.(starlark.String)
		if !ok {
			return fmt.Errorf("got %s in the list, want a player id, such as a character's owner", member.Type())
		}
		*p = append(*p, string(id))
	}
	return nil
}

func (c *call) enterRoom() {
	var to game.Destination
	var at starlark.Value
	var others party
	if !c.takes("scene", &to.Scene, "room?", &to.Room, "any_room?", &to.AnyRoom, "by_invitation?", &to.ByInvitation, "at??", &at, "party?", &others) {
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
	if c.takes("party?", &others) {
		c.LeaveRoom(others...)
	}
}
