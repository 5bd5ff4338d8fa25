package jsonvalue

import (
	"encoding/json"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
)

const (
	// MaxSafeInteger is the greatest integer that JavaScript, Lua and Godot can tell from its neighbours.
	MaxSafeInteger = 1<<53 - 1
	// safeDigits is the length up to which every integer is below MaxSafeInteger.
	safeDigits = 15
)

func isInteger(n json.Number) bool { return !strings.ContainsAny(string(n), ".eE") }

// plainNumber turns 1.0 and 1e3 into 1 and 1000. It leaves larger numbers, which may have been rounded.
func plainNumber(n json.Number) json.Number {
	if isInteger(n) && n != "-0" {
		return n
	}
	f, err := n.Float64()
	if err != nil || f != math.Trunc(f) || math.Abs(f) > MaxSafeInteger {
		return n
	}
	return json.Number(strconv.FormatInt(int64(f), 10))
}

// SafeInteger returns the digits of a JSON number that is whole, and too small to have been rounded.
func SafeInteger(data []byte) (digits string, ok bool) {
	digits = string(plainNumber(json.Number(data)))
	n, err := strconv.ParseInt(digits, 10, 64)
	return digits, err == nil && -MaxSafeInteger <= n && n <= MaxSafeInteger
}

// rounds reports whether n is an integer whose digits change on the way through a float of that many bits.
// A large float is written as an integer too, but its digits come back the same.
func rounds(n json.Number, bits int) bool {
	if !isInteger(n) {
		return false
	}
	f, err := strconv.ParseFloat(string(n), bits)
	return err != nil || strconv.FormatFloat(f, 'f', -1, bits) != string(n)
}

// CheckExact refuses JSON that holds an integer which JavaScript would read as another.
func CheckExact(data []byte) error {
	if !hasLongNumber(data) {
		return nil
	}
	value, err := Parse(data)
	if err != nil {
		return err
	}
	if at, n := findRounded(value, ""); n != "" {
		return at.errorf("is %.32s, which JavaScript cannot hold exactly; send an integer beyond ±%d as a string", n, MaxSafeInteger)
	}
	return nil
}

// QuoteInexact turns each integer that JavaScript would read as another into a string of its digits.
func QuoteInexact(data []byte) []byte {
	if CheckExact(data) == nil {
		return data
	}
	value, err := Parse(data)
	if err != nil {
		return data
	}
	quoted, err := Encode(replaceNumbers(value, func(n json.Number) any {
		if rounds(n, 64) {
			return string(n)
		}
		return n
	}))
	if err != nil {
		return data
	}
	return quoted
}

// hasLongNumber is a quick test that spares nearly every value from being parsed: it looks for a run of more
// than safeDigits digits that is not a fraction.
func hasLongNumber(data []byte) bool {
	digits, inFraction := 0, false
	for _, b := range data {
		if b < '0' || b > '9' {
			digits = 0
			inFraction = b == '.'
			continue
		}
		digits++
		if digits > safeDigits && !inFraction {
			return true
		}
	}
	return false
}

// findRounded returns the first integer in a parsed value that a float64 would round, or "".
func findRounded(value any, at path) (path, json.Number) {
	switch v := value.(type) {
	case json.Number:
		if rounds(v, 64) {
			return at, v
		}
	case []any:
		for i, item := range v {
			if where, n := findRounded(item, at.index(i)); n != "" {
				return where, n
			}
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			if where, n := findRounded(v[key], at.field(key)); n != "" {
				return where, n
			}
		}
	}
	return "", ""
}

// replaceNumbers changes a parsed value in place, and returns it.
func replaceNumbers(value any, replace func(json.Number) any) any {
	switch v := value.(type) {
	case json.Number:
		return replace(v)
	case []any:
		for i, item := range v {
			v[i] = replaceNumbers(item, replace)
		}
	case map[string]any:
		for key, item := range v {
			v[key] = replaceNumbers(item, replace)
		}
	}
	return value
}
