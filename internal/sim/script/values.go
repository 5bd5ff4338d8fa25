package script

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"go.starlark.net/starlark"
	"go.starlark.net/starlarkstruct"

	"github.com/areamesh/areamesh/internal/base/jsonvalue"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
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
	return structValue("sender", starlark.StringDict{
		"id": idValue(s.GetId()), "type": starlark.String(s.GetType()), "owner": starlark.String(s.GetOwner()),
		"is_player": starlark.Bool(s.GetPlayer()), "position": placeValue(geo.Vec(s.GetPosition())), "key": starlark.String(s.GetKey()),
	})
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

// structValue returns a read-only value with named fields.
func structValue(name string, fields starlark.StringDict) starlark.Value {
	return starlarkstruct.FromStringDict(starlark.String(name), fields)
}
