package script

import (
	"errors"
	"regexp"
	"slices"

	"go.starlark.net/starlark"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/sim/untyped"
	"github.com/areamesh/areamesh/pkg/game"
)

const (
	// methodSteps is what any call of a method costs, and pathSteps what planning a path adds.
	methodSteps = 20
	pathSteps   = 5000
	// maxNearby bounds the radius of a query, in metres.
	maxNearby = 1000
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
	return slices.Concat(entityValue{}.AttrNames(), sortedKeys(methods), []string{
		"account", "falls_short", "now", "online", "origin", "room", "room_key", "scene", "target", "tick", "walking",
	})
}

func (s scriptContext) Attr(name string) (starlark.Value, error) {
	c := untyped.ContextOf(s.turn)
	switch name {
	case "now":
		return starlark.Float(float64(c.Now().UnixMilli()) / 1000), nil
	case "tick":
		return starlark.MakeUint64(c.Tick()), nil
	case "scene":
		if !s.turn.World().InRoom() {
			return starlark.String(""), nil
		}
		return starlark.String(c.Scene()), nil
	case "room":
		return starlark.String(c.Room()), nil
	case "room_key":
		return starlark.String(c.RoomKey()), nil
	case "origin":
		return idValue(uint64(c.Origin())), nil
	case "account":
		if !c.Self().IsPlayer() {
			return starlark.None, nil
		}
		return addressValue(c.Account()), s.turn.Failure()
	case "online":
		return starlark.Bool(c.Online()), nil
	case "falls_short":
		return starlark.Bool(c.FallsShort()), nil
	case "target":
		return targetValue(c), nil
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

// ok fails the hook if there is an error, and reports whether there was none.
func (c *call) ok(err error) bool {
	if err != nil {
		c.Fail(err)
	}
	return err == nil
}

// unpack reads the method's arguments into pairs of a name and a pointer, and reports whether they were right.
func (c *call) unpack(pairs ...any) bool {
	return c.ok(starlark.UnpackArgs(c.method, c.args, c.named, pairs...))
}

func (c *call) world() entity.World { return untyped.TurnOf(c.Context).World() }
