package watch

import (
	"encoding/json"
	"fmt"
	"math"
	"regexp"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/storage/journal"
	"github.com/areamesh/areamesh/internal/storage/outbox"
	"github.com/areamesh/areamesh/internal/storage/shelf"
	"github.com/areamesh/areamesh/schemas"
)

const hidden = "(hidden)"

// secret matches the names of fields that are never shown.
var secret = regexp.MustCompile(`token|secret|password|claims|resume|nonce|_key`)

// nested gives the messages that fields of bytes hold.
var nested = map[protoreflect.FullName]proto.Message{
	"areamesh.internal.v1.Entry.desk":     &pb.Entity{},
	"areamesh.internal.v1.Entry.entities": &pb.Entity{},
	"areamesh.internal.v1.Notice.message": &schemas.ServerMessage{},
	"areamesh.internal.v1.Release.state":  &pb.Entity{},
}

// Decode reads a payload by its subject, given without WORLD.v1. Bytes that it does not
// understand are only counted, since they could be anything.
func Decode(subject string, data []byte) Line {
	line := Line{Bytes: len(data)}
	kind := payloadOf(subject)
	if kind == nil {
		line.Problem = "no message is known for this subject"
		return line
	}
	line.Type = string(kind.ProtoReflect().Descriptor().Name())
	decode := decodeAs
	switch kind.(type) {
	case *pb.Entry:
		decode = decodeChunk
	case *pb.Entity:
		decode = decodeResting
	case *pb.Items:
		decode = decodeItems
	}
	if fields, ok := decode(kind, data); ok {
		line.Message = fields
	} else {
		line.Problem = "the payload is not a whole " + line.Type
	}
	return line
}

func decodeAs(kind proto.Message, data []byte) (map[string]any, bool) {
	m := kind.ProtoReflect().New()
	if proto.Unmarshal(data, m.Interface()) != nil {
		return nil, false
	}
	return fieldsOf(m), true
}

func decodeChunk(kind proto.Message, data []byte) (fields map[string]any, ok bool) {
	chunk, err := journal.Inspect(data)
	fields = map[string]any{}
	ok = err == nil
	if ok && chunk.Chunks == 1 {
		fields, ok = decodeAs(kind, chunk.Payload)
	}
	if ok {
		fields["journal"] = map[string]any{"kind": chunk.Kind, "epoch": chunk.Epoch, "index": chunk.Index, "chunk": chunk.Number, "chunks": chunk.Chunks}
	}
	return fields, ok
}

func decodeResting(kind proto.Message, data []byte) (fields map[string]any, ok bool) {
	encoded, err := shelf.Unwrap(data)
	switch {
	case err != nil:
		return nil, false
	case encoded == nil:
		return map[string]any{"blank": true}, true
	}
	return decodeAs(kind, encoded)
}

func decodeItems(kind proto.Message, data []byte) (fields map[string]any, ok bool) {
	encoded, err := outbox.Unwrap(data)
	if err != nil {
		return nil, false
	}
	return decodeAs(kind, encoded)
}

func fieldsOf(m protoreflect.Message) map[string]any {
	fields := map[string]any{}
	for field, value := range m.Range {
		name := string(field.Name())
		switch {
		case secret.MatchString(name):
			fields[name] = hidden
		case field.IsMap():
			entries := map[string]any{}
			for key, entry := range value.Map().Range {
				entries[key.String()] = valueOf(field.MapValue(), entry)
			}
			fields[name] = entries
		case field.IsList():
			items := make([]any, value.List().Len())
			for i := range items {
				items[i] = valueOf(field, value.List().Get(i))
			}
			fields[name] = items
		default:
			fields[name] = valueOf(field, value)
		}
	}
	if unknown := m.GetUnknown(); len(unknown) > 0 {
		fields["unknown_fields"] = sizeOf(unknown)
	}
	return fields
}

func valueOf(field protoreflect.FieldDescriptor, value protoreflect.Value) any {
	switch v := value.Interface().(type) {
	case protoreflect.Message:
		return fieldsOf(v)
	case protoreflect.EnumNumber:
		if known := field.Enum().Values().ByNumber(v); known != nil {
			return known.Name()
		}
	case uint64, int64:
		// JavaScript's numbers cannot hold these.
		return fmt.Sprint(v)
	case float32, float64:
		if f := value.Float(); math.IsNaN(f) || math.IsInf(f, 0) {
			return fmt.Sprint(f)
		}
	case []byte:
		return bytesOf(field, v)
	}
	return value.Interface()
}

func bytesOf(field protoreflect.FieldDescriptor, data []byte) any {
	if kind := nested[field.FullName()]; kind != nil {
		if fields, ok := decodeAs(kind, data); ok {
			return fields
		}
	} else if name := field.Name(); (name == "value" || name == "data" || name == "answer") && len(data) <= maxJSONBytes && json.Valid(data) {
		return json.RawMessage(data)
	}
	return sizeOf(data)
}

// maxJSONBytes is above any value that the services accept, and keeps nesting within the encoder's limit.
const maxJSONBytes = 17 << 10

func sizeOf(data []byte) string { return fmt.Sprintf("(%d bytes)", len(data)) }
