// Package pbtest gives messages the fields that a later release might add, for tests of what keeps them.
package pbtest

import (
	"bytes"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protopath"
	"google.golang.org/protobuf/reflect/protorange"
	"google.golang.org/protobuf/reflect/protoreflect"
)

var laterField = protowire.AppendString(protowire.AppendTag(nil, 9999, protowire.BytesType), "from a later release")

// Later gives a message, and every message within it, a field that no schema has. It returns the message.
func Later[M proto.Message](message M) M {
	eachMessage(message, func(_ protopath.Path, m protoreflect.Message) { m.SetUnknown(laterField) })
	return message
}

// WantKept fails the test unless the message itself has the field that Later gives.
func WantKept(t testing.TB, message proto.Message) {
	t.Helper()
	if !bytes.Equal(message.ProtoReflect().GetUnknown(), laterField) {
		t.Errorf("a %s has lost the field of a later release: %v", proto.MessageName(message), message)
	}
}

// WantAllKept is WantKept for the message and every message within it.
func WantAllKept(t testing.TB, message proto.Message) {
	t.Helper()
	eachMessage(message, func(path protopath.Path, m protoreflect.Message) {
		if !bytes.Equal(m.GetUnknown(), laterField) {
			t.Errorf("%v has lost the field of a later release", path)
		}
	})
}

func eachMessage(message proto.Message, visit func(protopath.Path, protoreflect.Message)) {
	// Range fails only if the function does.
	_ = protorange.Range(message.ProtoReflect(), func(at protopath.Values) error {
		if m, ok := at.Index(-1).Value.Interface().(protoreflect.Message); ok {
			visit(at.Path, m)
		}
		return nil
	})
}
