package feed

import (
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/model/packedpb"
	"github.com/areamesh/areamesh/schemas"
)

var (
	batchEntities = packedpb.Number(&schemas.InputBatch{}, "entities")
	batchSessions = packedpb.Number(&schemas.InputBatch{}, "sessions")
	batchRuns     = packedpb.Number(&schemas.InputBatch{}, "runs")
)

// InputDecoder reads the batches that gateways send to areas, into memory that it reuses.
type InputDecoder struct {
	batch schemas.InputBatch
	rest  []byte
}

// Decode returns a batch that is valid until the next call, or nil if the data is not one.
// Its Runs are part of data, and its Requests may be kept.
func (d *InputDecoder) Decode(data []byte) *schemas.InputBatch {
	b := &d.batch
	*b = schemas.InputBatch{Entities: b.Entities[:0], Sessions: b.Sessions[:0], FromOldest: b.FromOldest[:0]}
	d.rest = packedpb.Peel(d.rest[:0], data, func(field protowire.Number, value []byte) bool {
		switch field {
		case batchEntities:
			return packedpb.Fixed64s(&b.Entities, value)
		case batchSessions:
			return packedpb.Varints(&b.Sessions, value)
		case batchRuns:
			b.Runs = value
			return true
		}
		return false
	})
	if (proto.UnmarshalOptions{Merge: true, DiscardUnknown: true}).Unmarshal(d.rest, b) != nil {
		return nil
	}
	return b
}
