package feed

import (
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/model/packedpb"
	"github.com/areamesh/areamesh/schemas"
)

var (
	frameArea      = packedpb.Number(&schemas.Frame{}, "area")
	frameMoved     = packedpb.Number(&schemas.Frame{}, "moved")
	motionsIDs     = packedpb.Number(&schemas.Motions{}, "ids")
	motionsVectors = packedpb.Number(&schemas.Motions{}, "vectors")
	motionsPoses   = packedpb.Number(&schemas.Motions{}, "poses")
)

// Decoder reads frames into memory that it reuses.
type Decoder struct {
	frame   schemas.Frame
	motions schemas.Motions
	rest    []byte
}

// Decode returns a frame that is valid until the next call, or nil if the data is not one.
func (d *Decoder) Decode(data []byte) *schemas.Frame {
	m := &d.motions
	m.Ids = m.Ids[:0]
	m.Vectors = m.Vectors[:0]
	m.Poses = m.Poses[:0]
	d.frame = schemas.Frame{Moved: m}
	d.rest = packedpb.Peel(d.rest[:0], data, d.takeMotions)
	if (proto.UnmarshalOptions{Merge: true, DiscardUnknown: true}).Unmarshal(d.rest, &d.frame) != nil {
		return nil
	}
	return &d.frame
}

// takeMotions leaves Frame.moved to the library unless it is just the three packed columns.
func (d *Decoder) takeMotions(field protowire.Number, moved []byte) bool {
	if field != frameMoved {
		return false
	}
	m := &d.motions
	ids, vectors, poses := m.Ids, m.Vectors, m.Poses
	others := packedpb.Peel(nil, moved, func(field protowire.Number, packed []byte) bool {
		switch field {
		case motionsIDs:
			return packedpb.Fixed64s(&m.Ids, packed)
		case motionsVectors:
			return packedpb.Doubles(&m.Vectors, packed)
		case motionsPoses:
			return packedpb.Fixed64s(&m.Poses, packed)
		}
		return false
	})
	if len(others) > 0 {
		m.Ids = ids
		m.Vectors = vectors
		m.Poses = poses
	}
	return len(others) == 0
}

// AreaOf peeks at an encoded frame's area, which encoders put first. It returns "" if it is not there.
func AreaOf(data []byte) string {
	if number, kind, n := protowire.ConsumeTag(data); n > 0 && number == frameArea && kind == protowire.BytesType {
		area, _ := protowire.ConsumeBytes(data[n:])
		return string(area)
	}
	return ""
}
