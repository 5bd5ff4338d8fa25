package entity

import (
	"slices"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/areamesh/areamesh/internal/base/protopatch"
	"github.com/areamesh/areamesh/internal/model/packedpb"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/schemas"
)

// Snapshot is an entity as it was at one moment, kept to tell later what has changed. It is never changed.
//
// All but the records is compared in its stored form, so a new field of that needs no code here.
// Records are compared as tables, which costs only what differs.
type Snapshot struct {
	// Encoded is the stored form. In a snapshot from SnapshotForDelta it lacks the records.
	Encoded    []byte
	records    []Record
	hasUnknown bool
}

// Snapshot encodes the whole entity.
func (e *Entity) Snapshot() *Snapshot { return e.SnapshotAs(e.Encode()) }

// SnapshotAs is Snapshot for an entity that has just been decoded from these bytes.
func (e *Entity) SnapshotAs(encoded []byte) *Snapshot {
	return &Snapshot{Encoded: encoded, records: slices.Clone(e.Records), hasUnknown: e.Unknown != nil}
}

// SnapshotForDelta is Snapshot without the cost of encoding the records.
func (e *Entity) SnapshotForDelta() *Snapshot {
	rest := *e
	rest.Records = nil
	return e.SnapshotAs(rest.Encode())
}

// CanFollow reports whether a delta can lead to the entity from a snapshot, which may be nil.
// None can take the unknown fields from rows that stay.
func (e *Entity) CanFollow(earlier *Snapshot) bool {
	return earlier != nil && earlier.hasUnknown == (e.Unknown != nil)
}

var entityKind = (&pb.Entity{}).ProtoReflect().Descriptor()

// Delta returns what has changed between two snapshots of the entity.
func (e *Entity) Delta(earlier, later *Snapshot) *pb.Delta {
	delta := &pb.Delta{Id: e.ID, Patch: protopatch.Make(entityKind, WithoutRecords(earlier.Encoded), WithoutRecords(later.Encoded))}
	was, now := Entity{Records: earlier.records}, Entity{Records: later.records}
	for _, r := range was.Records {
		if now.Record(r.Name) == nil {
			delta.RemovedRecords = append(delta.RemovedRecords, r.Name)
		}
	}
	for i := range now.Records {
		r := &now.Records[i]
		if change := r.changeFrom(was.Record(r.Name)); change != nil {
			delta.Records = append(delta.Records, change)
		}
	}
	if e.Unknown != nil {
		e.Unknown.addTo(&pb.Entity{Records: delta.Records})
	}
	return delta
}

// changeFrom returns nil if the record is as it was. earlier is nil for a new record.
func (r *Record) changeFrom(earlier *Record) *schemas.Record {
	if earlier == nil {
		return r.Since(0)
	}
	if r.Rows == earlier.Rows && r.sameDeclaration(earlier.Field) {
		return nil
	}
	if r.Rows.Len() == 0 {
		return r.Since(0)
	}
	change := r.message()
	compare(earlier.Rows.root, r.Rows.root,
		func(row Row) { change.Rows = append(change.Rows, row.message()) },
		func(key string) { change.Removed = append(change.Removed, key) })
	return change
}

var recordsField = packedpb.Number(&pb.Entity{}, "records")

// CutRecords splits an encoded entity into its records, and the fields before and after them.
// Those of an entity that has none meet where its records would be.
func CutRecords(encoded []byte) (before, records, after []byte) {
	start := endOfFields(encoded, 0, func(n protowire.Number) bool { return n < recordsField })
	end := endOfFields(encoded, start, func(n protowire.Number) bool { return n == recordsField })
	return encoded[:start], encoded[start:end], encoded[end:]
}

// endOfFields returns the offset of the first field from start on that does not match.
func endOfFields(encoded []byte, start int, matches func(protowire.Number) bool) int {
	for {
		number, _, size := protowire.ConsumeField(encoded[start:])
		if size < 0 || !matches(number) {
			return start
		}
		start += size
	}
}

// WithoutRecords returns the part of an encoded entity that a delta's patch is for.
func WithoutRecords(encoded []byte) []byte {
	before, records, after := CutRecords(encoded)
	if len(records) == 0 {
		return encoded
	}
	return slices.Concat(before, after)
}
