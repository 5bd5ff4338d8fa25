package game

import (
	"cmp"
	"fmt"
	"reflect"
	"unicode/utf8"

	"github.com/areamesh/areamesh/internal/base/jsonvalue"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/pkg/motion"
)

// kindOf names a Go type as the manifest does.
func kindOf[T any]() string {
	t := reflect.TypeFor[T]()
	switch zero := reflect.Zero(t); {
	case t == reflect.TypeFor[motion.Vec]():
		return "vector"
	case t.Kind() == reflect.Bool:
		return "bool"
	case zero.CanInt() || zero.CanUint():
		return "integer"
	case zero.CanFloat():
		return "float"
	case t.Kind() == reflect.String:
		return "string"
	case t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8:
		return "bytes"
	}
	return "structured"
}

// encode fails on NaN and infinities, so none is ever stored or sent.
func encode(name string, value any) ([]byte, error) {
	data, err := jsonvalue.Encode(value)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return data, nil
}

// write is encode for a value that is stored with its memo.
func write[T any](codec jsonvalue.Codec[T], name string, value T) (data []byte, memo any, err error) {
	data, memo, err = codec.Write(value)
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", name, err)
	}
	return data, memo, nil
}

func encodeBounded(name string, value any) ([]byte, error) {
	data, err := encode(name, value)
	if err == nil && !utf8.Valid(data) {
		err = fmt.Errorf("%s is not UTF-8", name)
	}
	return data, cmp.Or(err, entity.CheckValue(name, data))
}

// decode reads the stored data of a message or a claim.
func decode[T any](name string, data []byte) (value T, err error) {
	if err := jsonvalue.DecodeWhole(data, &value); err != nil {
		return value, &entity.MisfitError{What: "the data of " + name, Cause: err}
	}
	return value, nil
}

// decodeFromClient refuses JSON that is not a T, and vectors outside the world.
func decodeFromClient[T any](name string, data []byte) (T, error) {
	return decodeFromOutside(name, data, jsonvalue.Decode[T])
}

func decodeFromOutside[T any](name string, data []byte, read func([]byte, *T) error) (value T, err error) {
	if len(data) > 0 {
		err = read(data, &value)
	}
	if err != nil {
		return value, refusal.New(refusal.Invalid, "%s: %v", name, err)
	}
	if !vectorsValid(reflect.ValueOf(value)) {
		return value, refusal.New(refusal.Invalid, "%s: a coordinate is beyond ±1,000 km", name)
	}
	return value, nil
}

func vectorsValid(v reflect.Value) bool {
	switch v.Kind() {
	case reflect.Pointer:
		return vectorsValid(v.Elem())
	case reflect.Struct:
		if v.Type() == reflect.TypeFor[motion.Vec]() {
			return motion.Vec{X: v.Field(0).Float(), Y: v.Field(1).Float(), Z: v.Field(2).Float()}.Valid()
		}
		for _, field := range v.Fields() {
			if !vectorsValid(field) {
				return false
			}
		}
	case reflect.Slice, reflect.Array, reflect.Map:
		for _, item := range v.Seq2() {
			if !vectorsValid(item) {
				return false
			}
		}
	}
	return true
}
