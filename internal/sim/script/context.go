package script

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"go.starlark.net/starlark"

	"github.com/areamesh/areamesh/internal/model/belonging"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/sim/untyped"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/motion"
)

const (
	// methodSteps and pathSteps are what a call into the area costs, and one that plans a path.
	methodSteps, pathSteps = 20, 5000
	maxNearby              = 1000
)

var refusalCode = regexp.MustCompile(`^[a-z][a-z0-9_]{0,47}$`)

// scriptContext is the ctx of a script's hook: its own entity, and the methods that act.
type scriptContext struct{ turn *entity.Turn }

func (s scriptContext) String() string        { return "<context>" }
func (s scriptContext) Type() string          { return "context" }
func (s scriptContext) Freeze()               {}
func (s scriptContext) Truth() starlark.Bool  { return true }
func (s scriptContext) Hash() (uint32, error) { return 0, errors.New("unhashable: context") }

func (s scriptContext) AttrNames() []string {
	return slices.Concat(entityValue{}.AttrNames(), sortedKeys(methods), []string{"now", "origin", "room", "scene", "tick", "walking"})
}

func (s scriptContext) Attr(name string) (starlark.Value, error) {
	c := untyped.ContextOf(s.turn)
	switch name {
	case "now":
		return starlark.Float(float64(c.Now().UnixMilli()) / 1000), nil
	case "tick":
		return starlark.MakeUint64(c.Tick()), nil
	case "scene":
		return starlark.String(c.Scene()), nil
	case "room":
		return starlark.String(c.Room()), nil
	case "origin":
		return idValue(uint64(c.Origin())), nil
	case "walking":
		_, walking := c.WalkingTo()
		return starlark.Bool(walking), nil
	}
	method := methods[name]
	if method == nil {
		return entityValue{s.turn.Self()}.Attr(name)
	}
	return starlark.NewBuiltin(name, func(t *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, named []starlark.Tuple) (starlark.Value, error) {
		call := &call{Context: c, thread: t, method: name, args: args, named: named, result: starlark.None}
		if err := charge(t, methodSteps); err != nil {
			return nil, err
		}
		// Messages and events are declared as they are used, and a bad name panics.
		if err := untyped.Declare(name, func() { method(call) }); err != nil {
			return nil, err
		}
		return call.result, s.turn.Failure()
	}), nil
}

// call is one call of a context's method. It fails as a Go hook does, through Fail.
type call struct {
	*game.Context
	thread *starlark.Thread
	method string
	args   starlark.Tuple
	named  []starlark.Tuple
	result starlark.Value
}

func (c *call) ok(err error) bool {
	if err != nil {
		c.Fail(err)
	}
	return err == nil
}

func (c *call) takes(pairs ...any) bool {
	return c.ok(starlark.UnpackArgs(c.method, c.args, c.named, pairs...))
}

func (c *call) world() entity.World { return untyped.TurnOf(c.Context).World() }

var methods = map[string]func(*call){
	"set": (*call).set, "after": (*call).after, "cancel": (*call).cancel, "waiting": (*call).waiting,
	"random": (*call).random, "nearby": (*call).nearby, "find": (*call).find, "distance": (*call).distance,
	"walk_to": (*call).walkTo, "stop": (*call).stop, "teleport": (*call).teleport, "face": (*call).face,
	"spawn": (*call).spawn, "remove": (*call).remove, "send": (*call).send, "emit": (*call).emit, "refuse": (*call).refuse,
	"stored": (*call).stored, "stored_rows": (*call).storedRows, "remove_trait": (*call).removeTrait, "remove_record": (*call).removeRecord,
	"enter_room": (*call).enterRoom, "leave_room": (*call).leaveRoom, "disconnect": (*call).disconnect,
	"can_see": (*call).canSee, "line_of_sight": (*call).lineOfSight, "in_play": (*call).inPlay,
}

func (c *call) set() {
	var name string
	var value payload
	if !c.takes("trait", &name, "value", &value) {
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
	if c.takes("name", &name, "seconds", &wait) {
		c.After(string(name), untyped.Seconds(float64(wait)))
	}
}

func (c *call) cancel() {
	var name label
	if c.takes("name", &name) {
		c.Cancel(string(name))
	}
}

func (c *call) waiting() {
	var name label
	if c.takes("name", &name) {
		c.result = starlark.Bool(c.Waiting(string(name)))
	}
}

func (c *call) random() {
	below := 0
	switch {
	case !c.takes("below?", &below):
	case len(c.args)+len(c.named) == 0:
		c.result = starlark.Float(c.Rand().Float64())
	case below > 0:
		c.result = starlark.MakeInt(c.Rand().IntN(below))
	default:
		c.Fail(errors.New("random: below must be above 0"))
	}
}

func (c *call) nearby() {
	var radius amount
	var kind string
	center := place(c.Position())
	if !c.takes("radius", &radius, "type?", &kind, "at?", &center) {
		return
	}
	all := c.world().Nearby(motion.Vec(center), min(float64(radius), maxNearby))
	var found []starlark.Value
	for _, e := range all {
		if e.ID != uint64(c.ID()) && e.Type != belonging.SpawnerType && (kind == "" || e.Type == kind) {
			found = append(found, entityValue{e})
		}
	}
	c.result = starlark.NewList(found)
	c.ok(charge(c.thread, int64(len(all))+int64(min(radius, maxNearby))))
}

func (c *call) find() {
	var id reference
	if c.takes("id", &id) {
		if e := c.world().Find(uint64(id)); e != nil {
			c.result = entityValue{e}
		}
	}
}

func (c *call) distance() {
	var to place
	if c.takes("to", &to) {
		c.result = starlark.Float(c.Position().Distance(motion.Vec(to)))
	}
}

func (c *call) walkTo() {
	var to place
	speed := amount(2)
	if c.takes("to", &to, "speed?", &speed) && c.ok(charge(c.thread, pathSteps)) {
		c.result = starlark.Bool(c.WalkTo(motion.Vec(to), float64(speed)))
	}
}

func (c *call) stop() {
	if c.takes() {
		c.Stop()
	}
}

func (c *call) teleport() {
	var to place
	if c.takes("to", &to) {
		c.Teleport(motion.Vec(to))
	}
}

func (c *call) face() {
	var angle starlark.Value
	if !c.takes("yaw", &angle) {
		return
	}
	if yaw, ok := starlark.AsFloat(angle); ok && (motion.Vec{X: yaw}).Valid() {
		c.Face(yaw)
	} else {
		c.Fail(fmt.Errorf("face: got %.32s, want an angle in radians", angle))
	}
}

func (c *call) spawn() {
	var kind string
	at, traits := place(c.Position()), new(starlark.Dict)
	if !c.takes("type", &kind, "at?", &at, "traits?", &traits) {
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
	if c.takes() {
		c.Remove()
	}
}

func (c *call) send() {
	var to reference
	var name label
	var data payload
	var durable bool
	if !c.takes("to", &to, "name", &name, "data?", &data, "durable?", &durable) {
		return
	}
	message := game.NewMessage[json.RawMessage](untyped.GameOf(c.world().Rules()), string(name))
	if durable {
		message.SendDurable(c.Context, game.ID(to), json.RawMessage(data))
	} else {
		message.Send(c.Context, game.ID(to), json.RawMessage(data))
	}
}

func (c *call) emit() {
	var name label
	var data payload
	var to starlark.Value = starlark.String("nearby")
	if !c.takes("name", &name, "data?", &data, "to?", &to) {
		return
	}
	event := game.NewEvent[json.RawMessage](string(name))
	audiences := map[string]func(*game.Context, json.RawMessage){"self": event.ToSelf, "nearby": event.ToNearby, "room": event.ToRoom, "world": event.ToWorld}
	var player reference
	if audience, _ := starlark.AsString(to); audiences[audience] != nil {
		audiences[audience](c.Context, json.RawMessage(data))
	} else if player.Unpack(to) == nil {
		event.ToPlayer(c.Context, game.ID(player), json.RawMessage(data))
	} else {
		c.Fail(fmt.Errorf(`emit: got %.32s, want "self", "nearby", "room", "world" or a player`, to))
	}
}

func (c *call) refuse() {
	var code, message string
	switch {
	case !c.takes("code", &code, "message", &message):
	case refusalCode.MatchString(code):
		c.Fail(game.Refuse(code, "%s", message))
	default:
		c.Fail(fmt.Errorf("refuse: the code %.64q is not up to 48 small letters, digits and _", code))
	}
}
