package script

import (
	"encoding/json"
	"fmt"

	"go.starlark.net/starlark"

	"github.com/areamesh/areamesh/internal/sim/untyped"
	"github.com/areamesh/areamesh/pkg/game"
)

// watchable unpacks a keyed entity's address.
type watchable game.Address

func (w *watchable) Unpack(v starlark.Value) error {
	address, ok := addressIn(v)
	*w = watchable(address)
	if !ok {
		return fmt.Errorf("got %.64s, want the address of a keyed entity", v)
	}
	return nil
}

func (c *call) watch() {
	var address watchable
	if c.unpack("address", &address) {
		c.Watch(game.Address(address))
	}
}

func (c *call) unwatch() {
	var address watchable
	if c.unpack("address", &address) {
		c.Unwatch(game.Address(address))
	}
}

func (c *call) watched() {
	if !c.unpack() {
		return
	}
	var addresses []starlark.Value
	for _, address := range c.Watched() {
		addresses = append(addresses, addressValue(address))
	}
	c.result = starlark.NewList(addresses)
	c.ok(charge(c.thread, methodSteps*int64(len(addresses))))
}

func (c *call) askPresence() {
	var player addressee
	var name label
	var data payload
	if c.unpack("player", &player, "name", &name, "data?", &data) {
		presence := game.NewPresence[json.RawMessage](untyped.GameOf(c.world().Rules()), string(name))
		presence.Ask(c.Context, player.Addressee, json.RawMessage(data))
	}
}
