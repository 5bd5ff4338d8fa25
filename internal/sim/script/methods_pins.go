package script

import (
	"fmt"

	"go.starlark.net/starlark"

	"github.com/areamesh/areamesh/pkg/game"
)

// references is a list of entities or their ids.
type references []game.ID

func (r *references) Unpack(v starlark.Value) error {
	list, ok := v.(*starlark.List)
	if !ok || list.Len() > game.MaxPinned {
		return fmt.Errorf("got %.32s, want a list of up to %d entities or ids", v, game.MaxPinned)
	}
	for element := range list.Elements() {
		var id reference
		if err := id.Unpack(element); err != nil {
			return err
		}
		*r = append(*r, game.ID(id))
	}
	return nil
}

func (c *call) pin() {
	var reason string
	var ids references
	if c.unpack("reason", &reason, "ids", &ids) {
		c.Pin(reason, ids...)
	}
}

func (c *call) pinGroup() {
	var reason, group string
	if c.unpack("reason", &reason, "group", &group) {
		c.PinGroup(reason, group)
	}
}

func (c *call) unpin() {
	var reason string
	if c.unpack("reason", &reason) {
		c.Unpin(reason)
	}
}
