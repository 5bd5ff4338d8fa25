package script

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"go.starlark.net/starlark"
	"go.starlark.net/starlarkstruct"

	"github.com/areamesh/areamesh/internal/base/jsonvalue"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/sim/untyped"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/motion"
)

func fromJSON(data []byte) (starlark.Value, error) {
	if len(data) == 0 {
		return starlark.None, nil
	}
	value, err := jsonvalue.Parse(data)
	if err != nil {
		return nil, err
	}
	return fromGo(value)
}

// readValue is fromJSON for a trait or a row, which the script pays for by size.
func readValue(t *starlark.Thread, data []byte) (starlark.Value, error) {
	if err := charge(t, int64(len(data)/2)); err != nil {
		return nil, err
	}
	return fromJSON(data)
}

func fromGo(value any) (_ starlark.Value, err error) {
	switch v := value.(type) {
	case bool:
		return starlark.Bool(v), nil
	case string:
		return starlark.String(v), nil
	case json.Number:
		if n, err := v.Int64(); err == nil {
			return starlark.MakeInt64(n), nil
		}
		if n, err := strconv.ParseUint(string(v), 10, 64); err == nil {
			return starlark.MakeUint64(n), nil
		}
		f, err := v.Float64()
		return starlark.Float(f), err
	case []any:
		elements := make([]starlark.Value, len(v))
		for i := range v {
			elements[i], err = fromGo(v[i])
			if err != nil {
				return nil, err
			}
		}
		return starlark.NewList(elements), nil
	case map[string]any:
		dict := starlark.NewDict(len(v))
		for _, key := range sortedKeys(v) {
			element, err := fromGo(v[key])
			if err != nil {
				return nil, err
			}
			_ = dict.SetKey(starlark.String(key), element)
		}
		return dict, nil
	}
	return starlark.None, nil
}

func toJSON(value starlark.Value) ([]byte, error) {
	if weigh(value) > entity.MaxValueBytes {
		return nil, fmt.Errorf("a value holds at most %d bytes, nested at most %d deep", entity.MaxValueBytes, maxDepth)
	}
	plain, err := toGo(value)
	if err != nil {
		return nil, err
	}
	data, err := jsonvalue.Encode(plain)
	if err != nil {
		return nil, err
	}
	return data, entity.CheckValue("the value", data)
}

func toGo(value starlark.Value) (_ any, err error) {
	switch v := value.(type) {
	case starlark.NoneType:
		return json.RawMessage("null"), nil
	case starlark.Bool:
		return bool(v), nil
	case starlark.String:
		return string(v), nil
	case starlark.Float:
		return float64(v), nil
	case starlark.Int:
		if n, ok := v.Int64(); ok {
			return n, nil
		}
		if n, ok := v.Uint64(); ok {
			return n, nil
		}
		return nil, errors.New("an integer must fit in 64 bits")
	case *starlark.List, starlark.Tuple:
		list := v.(starlark.Indexable)
		elements := make([]any, list.Len())
		for i := range elements {
			elements[i], err = toGo(list.Index(i))
			if err != nil {
				return nil, err
			}
		}
		return elements, nil
	case *starlark.Dict:
		object := map[string]any{}
		for key, element := range v.Entries() {
			name, ok := starlark.AsString(key)
			if !ok {
				return nil, fmt.Errorf("a key must be a string, not %s", key.Type())
			}
			object[name], err = toGo(element)
			if err != nil {
				return nil, err
			}
		}
		return object, nil
	}
	return nil, fmt.Errorf("a %s cannot be stored or sent", value.Type())
}

// The types below unpack the arguments of the context's methods.

type payload json.RawMessage

func (p *payload) Unpack(v starlark.Value) (err error) {
	*p, err = toJSON(v)
	return err
}

// amount is a distance, a speed or a number of seconds.
type amount float64

func (a *amount) Unpack(v starlark.Value) error {
	const most = 1e9
	f, ok := starlark.AsFloat(v)
	*a = amount(f)
	if !ok || !(f >= 0 && f <= most) {
		return fmt.Errorf("got %.32s, want a number from 0 to %g", v, most)
	}
	return nil
}

// place is (x, y, z), or the dict that a Go game's vector becomes.
type place motion.Vec

func (p *place) Unpack(v starlark.Value) error {
	for i, axis := range []*float64{&p.X, &p.Y, &p.Z} {
		var part starlark.Value = starlark.None
		if dict, ok := v.(*starlark.Dict); ok {
			part, _, _ = dict.Get(starlark.String("xyz"[i : i+1]))
		} else if list, ok := v.(starlark.Indexable); ok && list.Len() == 3 {
			part = list.Index(i)
		}
		var ok bool
		*axis, ok = starlark.AsFloat(part)
		if !ok || !motion.Vec(*p).Valid() {
			return fmt.Errorf("got %.64s, want (x, y, z) within ±1,000 km", v)
		}
	}
	return nil
}

// reference is an entity's id, or anything that has one.
type reference game.ID

func (r *reference) Unpack(v starlark.Value) error {
	if holder, ok := v.(starlark.HasAttrs); ok {
		if id, _ := holder.Attr("id"); id != nil {
			v = id
		}
	}
	text, _ := starlark.AsString(v)
	if number, ok := v.(starlark.Int); ok {
		// A client may have sent the id as a number.
		text = number.String()
	}
	id, err := strconv.ParseUint(text, 10, 64)
	*r = reference(id)
	if err != nil || id == 0 {
		return fmt.Errorf("got %.32s, want an entity or its id", v)
	}
	return nil
}

// label is the name of a timer, a message or an event.
type label string

func (l *label) Unpack(v starlark.Value) error {
	text, ok := starlark.AsString(v)
	*l = label(text)
	if !ok || strings.HasPrefix(text, entity.ReservedPrefix) {
		return fmt.Errorf("got %.64s, want a name that does not start with %s", v, entity.ReservedPrefix)
	}
	return nil
}

func idValue(id uint64) starlark.Value {
	if id == 0 {
		return starlark.None
	}
	return starlark.String(game.ID(id).String())
}

func placeValue(v motion.Vec) starlark.Value {
	return starlark.Tuple{starlark.Float(v.X), starlark.Float(v.Y), starlark.Float(v.Z)}
}

func senderValue(s *pb.Sender) starlark.Value {
	return starlarkstruct.FromStringDict(starlark.String("sender"), starlark.StringDict{
		"id": idValue(s.GetId()), "type": starlark.String(s.GetType()), "owner": starlark.String(s.GetOwner()),
		"is_player": starlark.Bool(s.GetPlayer()), "position": placeValue(geo.Vec(s.GetPosition())),
	})
}

// entityValue is a read-only view. Globals are frozen, so no script can keep one past its hook.
type entityValue struct{ e *entity.Entity }

func (v entityValue) String() string        { return fmt.Sprintf("<%s %d>", v.e.Type, v.e.ID) }
func (v entityValue) Type() string          { return "entity" }
func (v entityValue) Freeze()               {}
func (v entityValue) Truth() starlark.Bool  { return true }
func (v entityValue) Hash() (uint32, error) { return uint32(v.e.ID), nil }

func (v entityValue) AttrNames() []string {
	return []string{"get", "id", "is_player", "owner", "position", "type", "yaw"}
}

func (v entityValue) Attr(name string) (starlark.Value, error) {
	switch name {
	case "id":
		return idValue(v.e.ID), nil
	case "type":
		return starlark.String(v.e.Type), nil
	case "owner":
		return starlark.String(v.e.Owner), nil
	case "is_player":
		return starlark.Bool(v.e.Player != nil), nil
	case "position":
		return placeValue(v.e.Motion.Position), nil
	case "yaw":
		return starlark.Float(v.e.Motion.Yaw), nil
	case "get":
		return starlark.NewBuiltin(name, v.get), nil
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

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
