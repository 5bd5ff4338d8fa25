package script

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"go.starlark.net/starlark"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/motion"
)

// The types of this file unpack the arguments of the context's methods.

// payload is any value that can be stored or sent, as JSON.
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
