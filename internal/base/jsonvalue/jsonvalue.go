// Package jsonvalue reads and writes the JSON that games and their clients exchange.
//
// It reads JSON as other languages write it. Godot and Python write whole numbers as 1.0, Lua cannot
// tell an empty list from an empty object, and C# writes null for what is absent and may start with
// a byte order mark. Its errors name the field, and never a Go type, so clients can be shown them.
package jsonvalue

import (
	"bytes"
	"encoding/json"
	"errors"
	"reflect"
)

// TrimMark removes a leading byte order mark.
func TrimMark(data []byte) []byte { return bytes.TrimPrefix(data, []byte("\ufeff")) }

// Decode reads data into the zero value that target points to. It ignores fields that the target lacks.
func Decode[T any](data []byte, target *T) error {
	data = TrimMark(data)
	if json.Unmarshal(data, target) == nil {
		return nil
	}
	return decodeFitted(data, target, fitter{})
}

// DecodeWhole is Decode for a value that must not lose anything. It also refuses a field that the
// target lacks, unless that is empty; a list that is longer than the target's array; and an integer
// that the target would round.
func DecodeWhole[T any](data []byte, target *T) error {
	// Most values were written from this very type, and come out the same again.
	if json.Unmarshal(data, target) == nil && encodesAs(target, data) {
		return nil
	}
	return decodeFitted(data, target, fitter{whole: true})
}

// decodeFitted respells data the way that encoding/json wants it for the target, and decodes that.
func decodeFitted[T any](data []byte, target *T, f fitter) error {
	var zero T
	*target = zero
	value, err := Parse(data)
	if err != nil {
		return err
	}
	value, err = f.fit(value, reflect.TypeFor[T](), "")
	if err != nil {
		return err
	}
	return convert(value, target, "")
}

// convert decodes a parsed value into target, and words any error without Go's types.
func convert(value, target any, at path) error {
	data, err := Encode(value)
	if err == nil {
		err = json.Unmarshal(data, target)
	}
	if err == nil {
		return nil
	}
	if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return at.field(mistyped.Field).errorf("cannot be %s", describe(mistyped.Value))
	}
	return at.errorf("is not valid: %v", err)
}

// describe words the kind of JSON value that encoding/json names in its errors.
func describe(kind string) string {
	switch kind {
	case "array":
		return "this list"
	case "bool":
		return "true or false"
	case "object", "string", "number":
		return "this " + kind
	}
	return "the " + kind
}

// Parse reads JSON into nil, bool, string, json.Number, []any and map[string]any.
// A whole number that JavaScript holds exactly comes out as digits, however it was written.
func Parse(data []byte) (any, error) {
	data = TrimMark(data)
	if !json.Valid(data) {
		return nil, errors.New("the text is not JSON")
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	var value any
	if err := decoder.Decode(&value); err != nil {
		return nil, err
	}
	return replaceNumbers(value, func(n json.Number) any { return plainNumber(n) }), nil
}

// Canonical returns one spelling for all the ways of writing a value. Text that is not JSON stays as it is.
func Canonical(data []byte) []byte {
	value, err := Parse(data)
	if err != nil {
		return data
	}
	canonical, err := Encode(value)
	if err != nil {
		return data
	}
	return canonical
}
