package worldfile

import (
	"encoding/json"
	"math"
	"regexp"

	"go.yaml.in/yaml/v3"
)

const (
	maxDataBytes = 8 << 10
	maxDataDepth = 32
)

var (
	wholeNumber = regexp.MustCompile(`^(0|-?[1-9][0-9]*)$`)
	oldBoolean  = regexp.MustCompile(`^(?i:yes|no|on|off)$`)
)

// data reads a value of any shape as JSON, in one spelling. An absent one gives nil.
func (v value) data() json.RawMessage {
	if !v.given() {
		return nil
	}
	encoded, err := json.Marshal(v.plain(1))
	if err != nil {
		v.fail("cannot be written as JSON: %v", err)
	} else if len(encoded) > maxDataBytes {
		v.fail("takes %d bytes as JSON; the limit is 8 KiB", len(encoded))
	}
	return encoded
}

// plain converts the value to the maps, slices and scalars that encoding/json writes.
func (v value) plain(depth int) any {
	if v.node.Kind == yaml.ScalarNode {
		return v.scalar()
	}
	if depth > maxDataDepth {
		return v.fail("is nested deeper than the limit of %d", maxDataDepth)
	}
	if v.node.Kind == yaml.SequenceNode {
		items, _ := v.list(maxDataBytes)
		list := make([]any, len(items))
		for i, item := range items {
			list[i] = item.plain(depth + 1)
		}
		return list
	}
	entries, _ := v.entries()
	fields := map[string]any{}
	for _, e := range entries {
		fields[e.key] = e.plain(depth + 1)
	}
	return fields
}

func (v value) scalar() any {
	text := v.node.Value
	switch v.node.ShortTag() {
	case "!!null":
		return nil
	case "!!bool":
		var b bool
		v.boolean(&b)
		return b
	case "!!str", "!!timestamp":
		if v.node.Style == 0 && oldBoolean.MatchString(text) {
			v.fail("%s is text to some YAML tools and a boolean to others; write true or false, or put it in quotes", text)
		}
		return text
	case "!!int", "!!float":
		if wholeNumber.MatchString(text) {
			return json.Number(text) // a float would round an entity's id
		}
		if leadingZero.MatchString(text) {
			return v.failOctal()
		}
		// An integer in another spelling, such as 0x10 or 1_000, must not be rounded either.
		var whole any
		if v.node.ShortTag() == "!!int" && v.node.Decode(&whole) == nil {
			return whole
		}
		var f float64
		if v.node.Decode(&f) != nil || math.IsNaN(f) || math.IsInf(f, 0) {
			return v.mismatch("a finite number")
		}
		if f == 0 {
			return 0 // never -0
		}
		return f
	}
	return v.mismatch("text, a number, true, false, null, a list or a mapping")
}
