package jsonvalue

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
)

// field is a member of a struct, as encoding/json sees it.
type field struct {
	name string
	kind reflect.Type
	// quoted is set by the tag option "string".
	quoted bool
}

// fieldsOf lists a struct's own fields, and after them those of the structs that it embeds.
func fieldsOf(t reflect.Type) (fields []field) {
	structs := []reflect.Type{t}
	for i := 0; i < len(structs); i++ {
		for member := range structs[i].Fields() {
			tag := member.Tag.Get("json")
			name, options, _ := strings.Cut(tag, ",")
			kind := member.Type
			if kind.Kind() == reflect.Pointer {
				kind = kind.Elem()
			}
			embedsStruct := member.Anonymous && kind.Kind() == reflect.Struct
			switch {
			case tag == "-" || !member.IsExported() && !embedsStruct:
			case embedsStruct && name == "":
				if !slices.Contains(structs, kind) {
					structs = append(structs, kind)
				}
			default:
				quoted := isScalar(kind) && slices.Contains(strings.Split(options, ","), "string")
				fields = append(fields, field{name: cmp.Or(name, member.Name), kind: kind, quoted: quoted})
			}
		}
	}
	return fields
}

func isScalar(t reflect.Type) bool {
	zero := reflect.Zero(t)
	return zero.CanInt() || zero.CanUint() || zero.CanFloat() || t.Kind() == reflect.Bool || t.Kind() == reflect.String
}

// findField prefers the exact name to one that differs in case.
func findField(fields []field, key string) (field, bool) {
	i := slices.IndexFunc(fields, func(f field) bool { return f.name == key })
	if i < 0 {
		i = slices.IndexFunc(fields, func(f field) bool { return strings.EqualFold(f.name, key) })
	}
	if i < 0 {
		return field{}, false
	}
	return fields[i], true
}
