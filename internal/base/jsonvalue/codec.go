package jsonvalue

import (
	"bytes"
	"encoding/json"
	"reflect"
)

// Codec reads and writes the stored values of one Go type, as DecodeWhole and Encode do.
//
// Whoever stores a value keeps a memo beside its bytes, which spares later reads the JSON. A memo starts as nil,
// and must be dropped with the bytes. It is a *T that nobody changes, or only says that the bytes fit a T.
// No result depends on it, and no value that goes in or comes out shares anything changeable with it.
type Codec[T any] struct{ shape shape }

// fits is the memo of bytes that a T is known to hold whole.
type fits[T any] struct{}

// NewCodec looks at the type once.
func NewCodec[T any]() Codec[T] { return Codec[T]{shapeOf(reflect.TypeFor[T]())} }

// Read returns the value of data, and brings its memo up to date.
func (c Codec[T]) Read(data []byte, memo *any) (T, error) {
	kept, isKept := (*memo).(*T)
	switch {
	case !isKept:
		return c.decode(data, memo)
	case c.shape.flat:
		return *kept, nil
	}
	return deepCopy(kept), nil
}

// Check is Read for a caller who needs only the error.
func (c Codec[T]) Check(data []byte, memo *any) error {
	switch (*memo).(type) {
	case *T, fits[T]:
		return nil
	}
	_, err := c.decode(data, memo)
	return err
}

func (c Codec[T]) decode(data []byte, memo *any) (T, error) {
	var value, zero T
	_, seenBefore := (*memo).(fits[T])
	if !seenBefore || json.Unmarshal(data, &value) != nil {
		value = zero
		if err := DecodeWhole(data, &value); err != nil {
			return zero, err
		}
	}
	switch {
	case c.shape.flat:
		*memo = &value
	case seenBefore && !c.shape.opaque:
		// Maps and lists take much more memory than their JSON, so one that is read only once is not kept.
		*memo = &value
		return deepCopy(&value), nil
	default:
		*memo = fits[T]{}
	}
	return value, nil
}

// Write returns a value's bytes and their memo. For a number, a boolean or a short string the two share one allocation.
func (c Codec[T]) Write(value T) (data []byte, memo any, err error) {
	if !c.shape.custom {
		var buffer [shortBytes]byte
		if text, ok := appendScalar(buffer[:0], reflect.ValueOf(&value).Elem()); ok {
			data, memo = keepShort(value, text)
			return data, memo, nil
		}
	}
	return c.encode(value)
}

// These are the sizes of text that keepShort has room for. The first holds any integer.
const (
	tinyBytes  = 24
	shortBytes = 112
)

func keepShort[T any](value T, text []byte) (data []byte, memo *T) {
	if len(text) <= tinyBytes {
		both := &struct {
			value T
			text  [tinyBytes]byte
		}{value: value}
		return append(both.text[:0:len(text)], text...), &both.value
	}
	both := &struct {
		value T
		text  [shortBytes]byte
	}{value: value}
	return append(both.text[:0:len(text)], text...), &both.value
}

func (c Codec[T]) encode(value T) (data []byte, memo any, err error) {
	if c.shape.custom {
		// By value, as everywhere else: through a pointer, other methods might do the writing.
		data, err = Encode(value)
		return data, nil, err
	}
	kept := new(value)
	data, err = Encode(kept)
	// This escape stands for bytes that were not UTF-8, which do not come back.
	if c.shape.flat && !c.shape.lossy && !bytes.Contains(data, []byte(`\ufffd`)) {
		return data, kept, err
	}
	return data, fits[T]{}, err
}
