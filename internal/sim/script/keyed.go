package script

import (
	"fmt"

	"go.starlark.net/starlark"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/pkg/game"
)

// placeHooks are the hooks that run only on an entity in a room.
var placeHooks = []string{"on_arrive", "on_displace", "on_enter", "on_exit", "on_think"}

// checkKeyed refuses such a hook in the script of a keyed type, where it would never run.
func (s *script) checkKeyed(kind string) error {
	for _, name := range placeHooks {
		if hook := s.hooks[name]; hook != nil {
			return fmt.Errorf("%s: the type %s is keyed, so it is in no room and %s would never run", hook.Position(), kind, name)
		}
	}
	return nil
}

// newAddress is a script's Type.Key.
var newAddress = starlark.NewBuiltin("address", func(t *starlark.Thread, b *starlark.Builtin, args starlark.Tuple, named []starlark.Tuple) (starlark.Value, error) {
	var address game.Address
	if err := starlark.UnpackArgs(b.Name(), args, named, "type", &address.Type, "key", &address.Key); err != nil {
		return nil, err
	}
	return addressValue(address), charge(t, methodSteps)
})

// addressValue is the dict that a game.Address is stored as, so that Go and scripts can share one in a trait.
func addressValue(address game.Address) starlark.Value {
	dict := starlark.NewDict(2)
	_ = dict.SetKey(starlark.String("type"), starlark.String(address.Type))
	_ = dict.SetKey(starlark.String("key"), starlark.String(address.Key))
	return dict
}

// addressee unpacks where a durable message or a call goes: an address, an id, an entity or a sender.
type addressee struct{ game.Addressee }

func (a *addressee) Unpack(v starlark.Value) error {
	if address, ok := addressIn(v); ok {
		a.Addressee = address
		return nil
	}
	var id reference
	if id.Unpack(v) != nil {
		return fmt.Errorf("got %.64s, want an address, an entity or its id", v)
	}
	a.Addressee = game.ID(id)
	return nil
}

// addressIn reads an address, or takes that of a keyed entity, or of a player who is known only by their id.
func addressIn(v starlark.Value) (game.Address, bool) {
	switch v := v.(type) {
	case *starlark.Dict:
		kind, _, _ := v.Get(starlark.String("type"))
		key, _, _ := v.Get(starlark.String("key"))
		kindText, hasKind := starlark.AsString(kind)
		keyText, hasKey := starlark.AsString(key)
		return game.Address{Type: kindText, Key: keyText}, hasKind && hasKey
	case starlark.HasAttrs:
		address := game.Address{Type: textAttribute(v, "type"), Key: textAttribute(v, "key")}
		if address.Type == entity.PlayerType && textAttribute(v, "id") == "" {
			address.Key = textAttribute(v, "owner")
		}
		return address, address.Key != ""
	}
	return game.Address{}, false
}

// textAttribute returns "" for an attribute that is missing or no string.
func textAttribute(v starlark.HasAttrs, name string) string {
	attribute, _ := v.Attr(name)
	text, _ := starlark.AsString(attribute)
	return text
}
