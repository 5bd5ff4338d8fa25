package jsonvalue

import (
	"bytes"
	"encoding/json"
	"math"
	"reflect"
	"strconv"
	"sync"
	"unicode/utf8"
)

// encoder is encoding/json's, with a buffer that is used again.
type encoder struct {
	json *json.Encoder
	out  bytes.Buffer
}

var encoders = sync.Pool{New: func() any {
	e := &encoder{}
	e.json = json.NewEncoder(&e.out)
	e.json.SetEscapeHTML(false)
	return e
}}

// encode returns text that is valid until the next call.
func (e *encoder) encode(value any) ([]byte, error) {
	e.out.Reset()
	if err := e.json.Encode(value); err != nil {
		return nil, err
	}
	return bytes.TrimSuffix(e.out.Bytes(), []byte("\n")), nil
}

// Encode writes a value compactly, and leaves <, > and & as they are. It fails on NaN and infinities.
func Encode(value any) ([]byte, error) {
	e := encoders.Get().(*encoder)
	defer encoders.Put(e)
	text, err := e.encode(value)
	return bytes.Clone(text), err
}

// encodesAs reports whether Encode would give exactly these bytes.
func encodesAs(value any, data []byte) bool {
	e := encoders.Get().(*encoder)
	defer encoders.Put(e)
	text, err := e.encode(value)
	return err == nil && bytes.Equal(text, data)
}

// appendScalar writes what Encode would of a boolean, a number or a string, if that fits into dst's capacity.
// It declines the rare values that need an exponent or an escape, and any other kind.
func appendScalar(dst []byte, v reflect.Value) (text []byte, ok bool) {
	switch {
	case v.CanInt():
		return strconv.AppendInt(dst, v.Int(), 10), true
	case v.CanUint():
		return strconv.AppendUint(dst, v.Uint(), 10), true
	case v.Kind() == reflect.Bool:
		return strconv.AppendBool(dst, v.Bool()), true
	case v.Kind() == reflect.Float64 && needsNoExponent(v.Float()):
		return strconv.AppendFloat(dst, v.Float(), 'f', -1, 64), true
	case v.Kind() == reflect.Float32 && needsNoExponent(v.Float()):
		return strconv.AppendFloat(dst, v.Float(), 'f', -1, 32), true
	case v.Kind() == reflect.String && len(v.String())+len(`""`) <= cap(dst) && needsNoEscape(v.String()):
		dst = append(dst, '"')
		dst = append(dst, v.String()...)
		return append(dst, '"'), true
	}
	return nil, false
}

// needsNoExponent stays well inside the range in which encoding/json writes none, whatever the float's size.
func needsNoExponent(x float64) bool { return x == 0 || math.Abs(x) >= 1e-5 && math.Abs(x) <= 1e20 }

func needsNoEscape(text string) bool {
	for _, r := range text {
		if r < ' ' || r == '"' || r == '\\' || r == '\u2028' || r == '\u2029' || r == utf8.RuneError {
			return false
		}
	}
	return true
}
