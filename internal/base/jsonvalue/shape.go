package jsonvalue

import (
	"cmp"
	"encoding"
	"encoding/json"
	"reflect"
	"strings"
	"time"
)

// shape is what a Codec must know of a type in order to keep decoded values.
type shape struct {
	// flat says that a copy by assignment shares nothing that could be changed.
	flat bool
	// custom says that some part is read or written by methods of its own, or is an interface and so may be.
	custom bool
	// opaque says that such methods may fill a part with references, which deepCopy may not reach.
	opaque bool
	// lossy says that some field of a struct may not come back as it was written.
	lossy bool
}

func shapeOf(t reflect.Type) shape {
	s := shape{flat: isFlat(t)}
	s.add(t, map[reflect.Type]bool{})
	return s
}

func isFlat(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Array:
		return isFlat(t.Elem())
	case reflect.Struct:
		for member := range t.Fields() {
			if !isFlat(member.Type) {
				// A time points to its zone, which never changes.
				return t == reflect.TypeFor[time.Time]()
			}
		}
		return true
	}
	return isScalar(t)
}

func writesItself(t reflect.Type) bool {
	pointer := reflect.PointerTo(t)
	return pointer.Implements(reflect.TypeFor[json.Marshaler]()) || pointer.Implements(reflect.TypeFor[encoding.TextMarshaler]())
}

// add notes a part of the type, and the parts of that which JSON reaches.
func (s *shape) add(t reflect.Type, seen map[reflect.Type]bool) {
	if seen[t] {
		return
	}
	seen[t] = true
	if readsItself(t) || writesItself(t) {
		s.custom = true
		s.opaque = s.opaque || !isFlat(t)
		return
	}
	switch t.Kind() {
	case reflect.Interface:
		s.custom = true
	case reflect.Map:
		s.add(t.Key(), seen)
		s.add(t.Elem(), seen)
	case reflect.Pointer, reflect.Slice, reflect.Array:
		s.add(t.Elem(), seen)
	case reflect.Struct:
		s.addMembers(t, seen)
	}
}

func (s *shape) addMembers(t reflect.Type, seen map[reflect.Type]bool) {
	names := map[string]bool{}
	for member := range t.Fields() {
		tag := member.Tag.Get("json")
		if tag == "-" || !member.IsExported() && !member.Anonymous {
			s.lossy = true
			continue
		}
		name, options, _ := strings.Cut(tag, ",")
		name = cmp.Or(name, member.Name)
		// A float that is left out for being empty may have been −0.
		harmless := options == "" || options == "string" || options == "omitempty" && !reflect.Zero(member.Type).CanFloat()
		// Fields of one name hide each other, and an embedded struct may bring such fields.
		if !harmless || names[name] || member.Anonymous {
			s.lossy = true
		}
		names[name] = true
		s.add(member.Type, seen)
	}
}
