package script

import (
	"fmt"

	"go.starlark.net/starlark"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/sim/untyped"
)

// entityValue is a read-only view. Globals are frozen, so no script can keep one past its hook.
type entityValue struct{ e *entity.Entity }

func (v entityValue) String() string        { return fmt.Sprintf("<%s %d>", v.e.Type, v.e.ID) }
func (v entityValue) Type() string          { return "entity" }
func (v entityValue) Freeze()               {}
func (v entityValue) Truth() starlark.Bool  { return true }
func (v entityValue) Hash() (uint32, error) { return uint32(v.e.ID), nil }

func (v entityValue) AttrNames() []string {
	return []string{"get", "id", "is_open", "is_player", "key", "owner", "position", "row", "row_count", "rows", "type", "yaw"}
}

func (v entityValue) Attr(name string) (starlark.Value, error) {
	switch name {
	case "id":
		return idValue(v.e.ID), nil
	case "type":
		return starlark.String(v.e.Type), nil
	case "key":
		return starlark.String(v.e.Keyed.GetKey()), nil
	case "owner":
		return starlark.String(v.e.Owner), nil
	case "is_open":
		return starlark.Bool(v.e.IsOpen()), nil
	case "is_player":
		return starlark.Bool(v.e.Player != nil), nil
	case "position":
		return placeValue(v.e.Motion.Position), nil
	case "yaw":
		return starlark.Float(v.e.Motion.Yaw), nil
	case "get":
		return starlark.NewBuiltin(name, v.get), nil
	case "row":
		return starlark.NewBuiltin(name, v.row), nil
	case "rows":
		return starlark.NewBuiltin(name, v.rows), nil
	case "row_count":
		return starlark.NewBuiltin(name, v.rowCount), nil
	}
	return nil, starlark.NoSuchAttrError(fmt.Sprintf("there is no .%s", name))
}

func (v entityValue) get(t *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, named []starlark.Tuple) (starlark.Value, error) {
	var name string
	var otherwise starlark.Value = starlark.None
	if err := starlark.UnpackArgs("get", args, named, "trait", &name, "default?", &otherwise); err != nil {
		return nil, err
	}
	stored := v.e.Trait(name)
	if stored == nil {
		return otherwise, nil
	}
	if err := untyped.CheckStored(t.Local(rulesKey).(*entity.Rules), v.e, name); err != nil {
		return nil, err
	}
	return readValue(t, stored.Value)
}
