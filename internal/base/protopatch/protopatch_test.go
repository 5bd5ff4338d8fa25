package protopatch_test

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/descriptorpb"

	"github.com/areamesh/areamesh/internal/base/protopatch"
)

var kind = (&descriptorpb.DescriptorProto{}).ProtoReflect().Descriptor()

// message returns a long message with a list of nested ones, after an edit.
func message(edit func(*descriptorpb.DescriptorProto)) []byte {
	m := &descriptorpb.DescriptorProto{Name: new("a message with many fields")}
	for i := range int32(1000) {
		m.Field = append(m.Field, &descriptorpb.FieldDescriptorProto{Name: new(fmt.Sprint("the field with the number ", i)), Number: new(i)})
	}
	edit(m)
	data, _ := proto.Marshal(m)
	return data
}

func TestASmallEditGivesASmallPatch(t *testing.T) {
	type edited = *descriptorpb.DescriptorProto
	old := message(func(edited) {})
	for name, edit := range map[string]func(edited){
		"nothing":       func(edited) {},
		"field cleared": func(m edited) { m.Name = nil },
		"nested value":  func(m edited) { m.Field[500].Number = new(int32(7)) },
		"queue":         func(m edited) { m.Field = append(m.Field[1:], &descriptorpb.FieldDescriptorProto{Name: new("new")}) },
		"inserted":      func(m edited) { m.Field = slices.Insert(m.Field, 300, &descriptorpb.FieldDescriptorProto{}) },
		"moved forward": func(m edited) { m.Field = slices.Concat(m.Field[100:101], m.Field[:100], m.Field[101:]) },
		"unknown field": func(m edited) { m.ProtoReflect().SetUnknown([]byte{0xf8, 0x07, 1}) },
	} {
		next := message(edit)
		patch := protopatch.Make(kind, old, next)
		got, err := protopatch.Apply(old, patch)
		if err != nil || !bytes.Equal(got, next) || len(patch) > 32 {
			t.Errorf("%s: a patch of %d bytes gives %d bytes of %d, and the error %v", name, len(patch), len(got), len(next), err)
		}
	}
}

func TestAPatchForOtherBytesIsRefused(t *testing.T) {
	old := message(func(*descriptorpb.DescriptorProto) {})
	patch := protopatch.Make(kind, old, old)
	for name, other := range map[string][]byte{"shorter": old[1:], "different": bytes.ToUpper(old)} {
		if _, err := protopatch.Apply(other, patch); !errors.Is(err, protopatch.ErrMismatch) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func FuzzAnyBytes(f *testing.F) {
	f.Add([]byte("\x0a\x05first\x12\x07\x0a\x05field"), []byte("\x12\x08\x0a\x06fields\x0a\x05first\xff"))
	f.Add([]byte{}, []byte("\xfe\xff\xff\xff\x0f\x01crc!"))
	f.Add([]byte("old bytes"), []byte("\x08\x01crc!"))
	f.Fuzz(func(t *testing.T, old, next []byte) {
		got, err := protopatch.Apply(old, protopatch.Make(kind, old, next))
		if err != nil || !bytes.Equal(got, next) {
			t.Fatalf("got %x and the error %v", got, err)
		}
		if _, err := protopatch.Apply(old, next); err != nil && !errors.Is(err, protopatch.ErrMismatch) {
			t.Fatal(err)
		}
	})
}
