package protopatch

import (
	"bytes"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// reach is how many places an element of a list may have moved, and still be found.
const reach = 128

// Make returns the patch from one message of a kind to another. The same bytes always give the same patch.
func Make(kind protoreflect.MessageDescriptor, old, next []byte) []byte {
	w := writer{old: old}
	w.compareMessages(kind, span{0, len(old)}, next)
	return w.finish(next)
}

// field is one encoded field, or one element of a list.
type field struct {
	number protowire.Number
	span
	// content is where its value starts, after the tag and any length.
	content int
}

// fieldAt reads the field that starts at an offset, and reports false if there is none.
func fieldAt(data []byte, start int) (field, bool) {
	number, kind, size := protowire.ConsumeField(data[start:])
	if size < 0 {
		return field{}, false
	}
	_, _, header := protowire.ConsumeTag(data[start:])
	if kind == protowire.BytesType {
		_, length := protowire.ConsumeVarint(data[start+header:])
		header += length
	}
	return field{number, span{start, start + size}, start + header}, true
}

func (w *writer) compareMessages(kind protoreflect.MessageDescriptor, old span, next []byte) {
	had := make([]field, 0, 32)
	for f, ok := fieldAt(w.old[:old.end], old.start); ok; f, ok = fieldAt(w.old[:old.end], f.end) {
		had = append(had, f)
	}
	var (
		// list holds the old fields that have the number of the new one, and expected is the index of its likeliest match.
		list     []field
		expected int
		previous field
	)
	for f, ok := fieldAt(next, 0); ok; f, ok = fieldAt(next, f.end) {
		if f.number != previous.number {
			list = withNumber(had, f.number)
			expected = 0
		}
		previous = f
		if len(list) == 0 {
			w.write(f.of(next))
		} else if same := w.findNear(list, expected, f.of(next)); same >= 0 {
			w.copy(list[same].span)
			expected = same + 1
		} else {
			expected = min(expected, len(list)-1)
			w.compareFields(kind.Fields().ByNumber(f.number), list[expected], f, next)
			expected++
		}
	}
	// This is empty unless the message is malformed.
	w.write(next[previous.end:])
}

// withNumber returns the first run of fields that have a number.
func withNumber(fields []field, number protowire.Number) []field {
	start := slices.IndexFunc(fields, func(f field) bool { return f.number == number })
	if start < 0 {
		return nil
	}
	end := start
	for end < len(fields) && fields[end].number == number {
		end++
	}
	return fields[start:end]
}

// findNear returns the index of an old field that has the given bytes, or -1.
func (w *writer) findNear(list []field, expected int, wanted []byte) int {
	for distance := range min(reach, len(list)) {
		for _, i := range [...]int{expected + distance, expected - distance - 1} {
			if i >= 0 && i < len(list) && bytes.Equal(list[i].of(w.old), wanted) {
				return i
			}
		}
	}
	return -1
}

// compareFields is given no descriptor for an unknown field.
func (w *writer) compareFields(descriptor protoreflect.FieldDescriptor, old, changed field, next []byte) {
	w.compareBytes(span{old.start, old.content}, next[changed.start:changed.content])
	oldContent, content := span{old.content, old.end}, next[changed.content:changed.end]
	if descriptor != nil && descriptor.Message() != nil {
		w.compareMessages(descriptor.Message(), oldContent, content)
	} else {
		w.compareBytes(oldContent, content)
	}
}

// compareBytes copies the start and the end that two values share.
func (w *writer) compareBytes(old span, next []byte) {
	had := old.of(w.old)
	shorter := min(len(had), len(next))
	var start, end int
	for start < shorter && had[start] == next[start] {
		start++
	}
	for start+end < shorter && had[len(had)-1-end] == next[len(next)-1-end] {
		end++
	}
	w.copy(span{old.start, old.start + start})
	w.write(next[start : len(next)-end])
	w.copy(span{old.end - end, old.end})
}
