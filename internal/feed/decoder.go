package feed

import (
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/schemas"
)

// Decoder reads frames into memory that it reuses.
type Decoder struct {
	frame   schemas.Frame
	motions schemas.Motions
}

// Decode returns a frame that is valid until the next call, or nil if the data is not one.
func (d *Decoder) Decode(data []byte) *schemas.Frame {
	m := &d.motions
	m.Ids, m.Vectors, m.Poses = m.Ids[:0], m.Vectors[:0], m.Poses[:0]
	d.frame = schemas.Frame{Moved: m}
	if (proto.UnmarshalOptions{Merge: true, DiscardUnknown: true}).Unmarshal(data, &d.frame) != nil {
		return nil
	}
	return &d.frame
}

// AreaOf peeks at an encoded frame's area, which encoders put first. It returns "" if it is not there.
func AreaOf(data []byte) string {
	if number, kind, n := protowire.ConsumeTag(data); n > 0 && number == 1 && kind == protowire.BytesType {
		area, _ := protowire.ConsumeBytes(data[n:])
		return string(area)
	}
	return ""
}
