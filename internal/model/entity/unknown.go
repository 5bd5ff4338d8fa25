package entity

import (
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/areamesh/areamesh/internal/model/pb"
)

// UnknownFields holds the fields of a stored entity that a later release added, so that this release
// stores them again. It is nil for most entities, and never changed once it is made.
//
// A part that Entity keeps as a message, such as Player, holds its own. These belong to the parts that
// Decode turns into Go values, and they go back to the part of the same name if that still exists.
type UnknownFields map[part]protoreflect.RawFields

// part names one message within a stored entity.
type part struct {
	kind string
	// name is that of a trait or a record, and key is that of a row.
	name, key string
}

// eachConvertedPart visits the messages that Decode converts and Encode builds anew.
func eachConvertedPart(stored *pb.Entity, visit func(part, proto.Message)) {
	visit(part{kind: "entity"}, stored)
	for _, trait := range stored.Traits {
		visit(part{kind: "trait", name: trait.Name}, trait)
	}
	for _, record := range stored.Records {
		visit(part{kind: "record", name: record.Name}, record)
		for _, row := range record.Rows {
			visit(part{kind: "row", name: record.Name, key: row.Key}, row)
		}
	}
	if volume := stored.Volume; volume != nil {
		visit(part{kind: "volume"}, volume)
		visit(part{kind: "volume min"}, volume.Min)
		visit(part{kind: "volume max"}, volume.Max)
	}
}

func collectUnknown(stored *pb.Entity) UnknownFields {
	var found UnknownFields
	eachConvertedPart(stored, func(at part, message proto.Message) {
		fields := message.ProtoReflect().GetUnknown()
		if len(fields) == 0 {
			return
		}
		if found == nil {
			found = UnknownFields{}
		}
		found[at] = fields
	})
	return found
}

// addTo puts the fields into a stored form that Encode has just built, and returns that.
func (u UnknownFields) addTo(stored *pb.Entity) *pb.Entity {
	if u != nil {
		eachConvertedPart(stored, func(at part, message proto.Message) { message.ProtoReflect().SetUnknown(u[at]) })
	}
	return stored
}
