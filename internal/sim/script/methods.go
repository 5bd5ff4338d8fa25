package script

import (
	"encoding/json"
	"errors"
	"fmt"

	"go.starlark.net/starlark"

	"github.com/areamesh/areamesh/internal/sim/untyped"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/motion"
)

var methods = map[string]func(*call){
	"set": (*call).set, "after": (*call).after, "cancel": (*call).cancel, "waiting": (*call).waiting,
	"set_row": (*call).setRow, "remove_row": (*call).removeRow, "ask": (*call).ask, "pass_on": (*call).passOn,
	"watch": (*call).watch, "unwatch": (*call).unwatch, "watched": (*call).watched, "ask_presence": (*call).askPresence,
	"pin": (*call).pin, "pin_group": (*call).pinGroup, "unpin": (*call).unpin,
	"set_score": (*call).setScore, "remove_score": (*call).removeScore, "drop_board": (*call).dropBoard,
	"ask_index": (*call).askIndex, "pass_to_index": (*call).passToIndex, "publish": (*call).publish,
	"random": (*call).random, "nearby": (*call).nearby, "find": (*call).find, "distance": (*call).distance,
	"head_for": (*call).headFor, "set_target": (*call).setTarget,
	"walk_to": (*call).walkTo, "stop": (*call).stop, "teleport": (*call).teleport, "face": (*call).face,
	"spawn": (*call).spawn, "remove": (*call).remove, "send": (*call).send, "emit": (*call).emit, "refuse": (*call).refuse,
	"stored": (*call).stored, "stored_rows": (*call).storedRows, "remove_trait": (*call).removeTrait, "remove_record": (*call).removeRecord,
	"enter_room": (*call).enterRoom, "leave_room": (*call).leaveRoom, "disconnect": (*call).disconnect,
	"open_room": (*call).openRoom, "send_to_room": (*call).sendToRoom, "delete_room": (*call).deleteRoom,
	"can_see": (*call).canSee, "line_of_sight": (*call).lineOfSight, "in_play": (*call).inPlay, "set_open": (*call).setOpen,
}

func (c *call) set() {
	var name string
	var value payload
	if !c.unpack("trait", &name, "value", &value) {
		return
	}
	turn, rules := untyped.TurnOf(c.Context), c.world().Rules()
	d, err := untyped.TraitFor(rules, name, value)
	if !c.ok(err) || !c.ok(untyped.CheckNewValue(d, value)) {
		return
	}
	if turn.IsUpgrade() || c.ok(untyped.CheckStored(rules, turn.Self(), name)) {
		turn.SetTrait(d, value)
	}
}

func (c *call) after() {
	var name label
	var wait amount
	if c.unpack("name", &name, "seconds", &wait) {
		c.After(string(name), untyped.Seconds(float64(wait)))
	}
}

func (c *call) cancel() {
	var name label
	if c.unpack("name", &name) {
		c.Cancel(string(name))
	}
}

func (c *call) waiting() {
	var name label
	if c.unpack("name", &name) {
		c.result = starlark.Bool(c.Waiting(string(name)))
	}
}

func (c *call) random() {
	below := 0
	switch {
	case !c.unpack("below?", &below):
	case len(c.args)+len(c.named) == 0:
		c.result = starlark.Float(c.Rand().Float64())
	case below > 0:
		c.result = starlark.MakeInt(c.Rand().IntN(below))
	default:
		c.Fail(errors.New("random: below must be above 0"))
	}
}

func (c *call) spawn() {
	var kind string
	at, traits := place(c.Position()), new(starlark.Dict)
	if !c.unpack("type", &kind, "at?", &at, "traits?", &traits) {
		return
	}
	rules := c.world().Rules()
	m, err := untyped.NewTemplate(rules, kind)
	if !c.ok(err) {
		return
	}
	for key, value := range traits.Entries() {
		name, _ := starlark.AsString(key)
		data, err := toJSON(value)
		if !c.ok(err) || !c.ok(m.Set(rules, name, data)) || !c.ok(untyped.CheckFirstValue(rules, kind, name, data)) {
			return
		}
	}
	if id, err := m.Spawn(untyped.TurnOf(c.Context), c.Geometry().Bounds.Clamp(motion.Vec(at))); c.ok(err) {
		c.result = idValue(uint64(id))
	}
}

func (c *call) remove() {
	if c.unpack() {
		c.Remove()
	}
}

func (c *call) send() {
	var to addressee
	var name label
	var data payload
	var durable bool
	if !c.unpack("to", &to, "name", &name, "data?", &data, "durable?", &durable) {
		return
	}
	message := game.NewMessage[json.RawMessage](untyped.GameOf(c.world().Rules()), string(name))
	if durable {
		message.SendTo(c.Context, to.Addressee, json.RawMessage(data))
	} else if id, isID := to.Addressee.(game.ID); isID {
		message.Send(c.Context, id, json.RawMessage(data))
	} else {
		c.Fail(errors.New("send: a message to an address must be durable; give durable=True"))
	}
}

func (c *call) emit() {
	var name label
	var data payload
	var to starlark.Value = starlark.String("nearby")
	if !c.unpack("name", &name, "data?", &data, "to?", &to) {
		return
	}
	event := game.NewEvent[json.RawMessage](string(name))
	audiences := map[string]func(*game.Context, json.RawMessage){
		"self": event.ToSelf, "nearby": event.ToNearby, "watchers": event.ToWatchers, "room": event.ToRoom, "world": event.ToWorld,
	}
	var player reference
	if audience, _ := starlark.AsString(to); audiences[audience] != nil {
		audiences[audience](c.Context, json.RawMessage(data))
	} else if player.Unpack(to) == nil {
		event.ToPlayer(c.Context, game.ID(player), json.RawMessage(data))
	} else {
		c.Fail(fmt.Errorf(`emit: got %.32s, want "self", "nearby", "watchers", "room", "world" or a player`, to))
	}
}

func (c *call) refuse() {
	var code, message string
	switch {
	case !c.unpack("code", &code, "message", &message):
	case refusalCode.MatchString(code):
		c.Fail(game.Refuse(code, "%s", message))
	default:
		c.Fail(fmt.Errorf("refuse: the code %.64q is not up to 48 small letters, digits and _", code))
	}
}

func (c *call) disconnect() {
	var code, message string
	if c.unpack("code", &code, "message", &message) {
		c.Disconnect(code, "%s", message)
	}
}
