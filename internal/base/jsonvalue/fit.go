package jsonvalue

import (
	"encoding"
	"encoding/base64"
	"encoding/json"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"time"
)

// fitter walks a parsed value beside the Go type that is to hold it. It rewrites what can only mean
// one thing, such as [] for an empty map, and says where and why the rest does not fit.
type fitter struct {
	// whole refuses what the type would drop or round.
	whole bool
}

func (f fitter) fit(value any, t reflect.Type, at path) (any, error) {
	if value == nil {
		return nil, nil
	}
	if t == reflect.TypeFor[time.Time]() {
		return value, require(convert(value, new(time.Time), at) == nil, at, `a time such as "2006-01-02T15:04:05Z"`)
	}
	if readsItself(t) {
		return value, convert(value, reflect.New(t).Interface(), at)
	}
	switch zero := reflect.Zero(t); {
	case t.Kind() == reflect.Pointer:
		return f.fit(value, t.Elem(), at)
	case t.Kind() == reflect.Bool:
		_, ok := value.(bool)
		return value, require(ok, at, "true or false")
	case t.Kind() == reflect.String:
		_, ok := value.(string)
		return value, require(ok, at, "a string")
	case zero.CanInt() || zero.CanUint():
		return value, checkInteger(value, t, at)
	case zero.CanFloat():
		return value, f.checkFloat(value, t.Bits(), at)
	case t.Kind() == reflect.Slice || t.Kind() == reflect.Array:
		return f.fitList(value, t, at)
	case t.Kind() == reflect.Map || t.Kind() == reflect.Struct:
		return f.fitObject(value, t, at)
	}
	// An interface takes anything, and holds each number as a float64.
	if where, n := findRounded(value, at); f.whole && n != "" {
		return nil, errRounded(where, n)
	}
	return value, nil
}

// readsItself reports whether a type has its own way of reading JSON, and so is the judge of what fits.
func readsItself(t reflect.Type) bool {
	pointer := reflect.PointerTo(t)
	return pointer.Implements(reflect.TypeFor[json.Unmarshaler]()) ||
		pointer.Implements(reflect.TypeFor[encoding.TextUnmarshaler]()) || t == reflect.TypeFor[json.Number]()
}

func require(ok bool, at path, wanted string) error {
	if ok {
		return nil
	}
	return at.errorf("must be %s", wanted)
}

func errRounded(at path, n json.Number) error {
	return at.errorf("is %.32s, which would be rounded", n)
}

func checkInteger(value any, t reflect.Type, at path) error {
	n, _ := value.(json.Number)
	lowest, highest := int64(0), uint64(math.MaxUint64)>>(64-t.Bits())
	_, err := strconv.ParseUint(string(n), 10, t.Bits())
	if reflect.Zero(t).CanInt() {
		highest /= 2
		lowest = -int64(highest) - 1
		_, err = strconv.ParseInt(string(n), 10, t.Bits())
	}
	if err == nil {
		return nil
	}
	approximate, _ := n.Float64() // It is 0 for what is not a number, and infinite for what is too large.
	switch {
	case approximate < float64(lowest) || approximate > float64(highest) || n != "" && isInteger(n):
		return at.errorf("must be a whole number from %d to %d", lowest, highest)
	case math.Abs(approximate) > MaxSafeInteger:
		return at.errorf("may have been rounded; write so large a number with all its digits, and no point or exponent")
	}
	return at.errorf("must be a whole number")
}

func (f fitter) checkFloat(value any, bits int, at path) error {
	n, _ := value.(json.Number)
	if _, err := strconv.ParseFloat(string(n), bits); err != nil {
		return at.errorf("must be a finite number")
	}
	if f.whole && rounds(n, bits) {
		return errRounded(at, n)
	}
	return nil
}

func (f fitter) fitList(value any, t reflect.Type, at path) (any, error) {
	if object, ok := value.(map[string]any); ok && len(object) == 0 {
		return []any{}, nil
	}
	list, isList := value.([]any)
	if !isList && t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8 {
		text, isText := value.(string)
		_, err := base64.StdEncoding.DecodeString(text)
		return value, require(isText && err == nil, at, "a string in base64")
	}
	if !isList {
		return nil, at.errorf("must be a list")
	}
	if t.Kind() == reflect.Array && len(list) > t.Len() {
		if f.whole && !allEmpty(list[t.Len():]) {
			return nil, at.errorf("has %d items, and there is room for %d", len(list), t.Len())
		}
		list = list[:t.Len()]
	}
	for i, item := range list {
		var err error
		list[i], err = f.fit(item, t.Elem(), at.index(i))
		if err != nil {
			return nil, err
		}
	}
	return list, nil
}

func (f fitter) fitObject(value any, t reflect.Type, at path) (any, error) {
	if list, ok := value.([]any); ok && len(list) == 0 {
		return map[string]any{}, nil
	}
	object, ok := value.(map[string]any)
	if !ok {
		return nil, at.errorf("must be an object")
	}
	if t.Kind() == reflect.Map {
		return f.fitMap(object, t, at)
	}
	fields := fieldsOf(t)
	for _, key := range slices.Sorted(maps.Keys(object)) {
		var err error
		member, known := findField(fields, key)
		switch {
		case !known && f.whole && !isEmpty(object[key]):
			err = at.field(key).errorf("is not a known field, so its value would be lost")
		case !known:
		case member.quoted:
			object[key], err = f.fitQuoted(object[key], member.kind, at.field(key))
		default:
			object[key], err = f.fit(object[key], member.kind, at.field(key))
		}
		if err != nil {
			return nil, err
		}
	}
	return object, nil
}

func (f fitter) fitMap(object map[string]any, t reflect.Type, at path) (any, error) {
	fitted := make(map[string]any, len(object))
	for _, key := range slices.Sorted(maps.Keys(object)) {
		item, err := f.fit(object[key], t.Elem(), at.field(key))
		if err != nil {
			return nil, err
		}
		if t.Key().Kind() != reflect.String && !readsItself(t.Key()) {
			n := plainNumber(json.Number(key))
			if checkInteger(n, t.Key(), at) != nil {
				return nil, at.errorf("has the key %.*q, which is not a whole number in range", maxShownKey, key)
			}
			key = string(n)
		}
		fitted[key] = item
	}
	return fitted, nil
}

// fitQuoted fits a field that is written as JSON inside a string. The bare value will do as well,
// unless it is a number that may have been rounded on its way here.
func (f fitter) fitQuoted(value any, t reflect.Type, at path) (any, error) {
	switch v := value.(type) {
	case nil:
		return nil, nil
	case string:
		inner, err := Parse([]byte(v))
		if err == nil {
			value = inner
		}
	case json.Number:
		if _, safe := SafeInteger([]byte(v)); !safe && !f.whole && isInteger(v) {
			return nil, at.errorf("may have been rounded; write so large a number as a string")
		}
	}
	value, err := f.fit(value, t, at)
	if err != nil {
		return nil, err
	}
	text, err := Encode(value)
	return string(text), err
}

// isEmpty reports whether a parsed value holds nothing but zeros, and so is no loss.
func isEmpty(value any) bool {
	switch v := value.(type) {
	case []any:
		return len(v) == 0
	case map[string]any:
		return allEmpty(slices.Collect(maps.Values(v)))
	}
	return value == nil || value == false || value == "" || value == json.Number("0")
}

func allEmpty(values []any) bool {
	return !slices.ContainsFunc(values, func(value any) bool { return !isEmpty(value) })
}
