package saved

import (
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/base/protopatch"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
)

// ApplyDelta returns the stored form that a delta makes of another.
func ApplyDelta(encoded []byte, delta *pb.Delta) ([]byte, error) {
	h := history{whole: encoded}
	if err := h.apply(delta); err != nil {
		return nil, err
	}
	return h.encoded(), nil
}

// history adds up what a journal says of one entity. It works on the stored form, and so keeps unknown fields.
type history struct {
	// whole is the entity as it was last written whole.
	whole []byte
	// patched is all but its records, once a delta has followed. records is set once one has changed those.
	patched []byte
	records map[string]*record
	// motion is set if it has moved since all of that.
	motion *motion.State
}

// record is a table that deltas are changing.
type record struct {
	// latest has the record's own fields.
	latest *schemas.Record
	rows   map[string]*schemas.Row
}

func (h *history) apply(delta *pb.Delta) (err error) {
	if h.patched == nil {
		h.patched = entity.WithoutRecords(h.whole)
	}
	h.patched, err = protopatch.Apply(h.patched, delta.Patch)
	h.motion = nil
	if err != nil || len(delta.Records)+len(delta.RemovedRecords) == 0 {
		return err
	}
	if h.records == nil {
		var stored pb.Entity
		_, records, _ := entity.CutRecords(h.whole)
		if err := proto.Unmarshal(records, &stored); err != nil {
			return err
		}
		h.records = map[string]*record{}
		h.changeRecords(stored.Records)
	}
	for _, name := range delta.RemovedRecords {
		delete(h.records, name)
	}
	h.changeRecords(delta.Records)
	return nil
}

func (h *history) changeRecords(changes []*schemas.Record) {
	for _, change := range changes {
		r := h.records[change.Name]
		if r == nil || change.Whole {
			r = &record{rows: make(map[string]*schemas.Row, len(change.Rows))}
			h.records[change.Name] = r
		}
		r.latest = change
		for _, key := range change.Removed {
			delete(r.rows, key)
		}
		for _, row := range change.Rows {
			r.rows[row.Key] = row
		}
	}
}

// encoded returns the stored form, without any motion since.
func (h *history) encoded() []byte {
	if h.patched == nil {
		return h.whole
	}
	_, records, _ := entity.CutRecords(h.whole)
	if h.records != nil {
		var stored pb.Entity
		for _, name := range slices.Sorted(maps.Keys(h.records)) {
			stored.Records = append(stored.Records, h.records[name].message())
		}
		records = Marshal(&stored)
	}
	before, _, after := entity.CutRecords(h.patched)
	return slices.Concat(before, records, after)
}

func (r *record) message() *schemas.Record {
	whole := proto.CloneOf(r.latest)
	whole.Whole = true
	whole.Removed = nil
	whole.Rows = nil
	for _, key := range slices.Sorted(maps.Keys(r.rows)) {
		whole.Rows = append(whole.Rows, r.rows[key])
	}
	return whole
}
