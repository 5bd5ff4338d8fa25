package entity

import (
	"bytes"
	"slices"
	"strings"

	"github.com/areamesh/areamesh/schemas"
)

// Size limits, in bytes.
const (
	MaxValueBytes  = 8 << 10
	MaxEntityBytes = 128 << 10
	MaxKeyBytes    = 128
)

// keptRemovals bounds the removed rows that a record remembers. A reader further behind gets it whole.
const keptRemovals = 64

// Field is what traits and records have in common.
type Field struct {
	Name       string
	Visibility schemas.Visibility
	Priority   schemas.Priority
	Batched    bool
	// Version is the entity's version at the last change.
	Version uint64
}

// Trait is a named JSON value. Value is never changed in place.
type Trait struct {
	Field
	Value []byte
	// Memo is what a jsonvalue.Codec has noted of Value, or nil.
	Memo any
}

// Record is a named table. Nothing that it leads to is changed in place, so a shallow copy is a snapshot.
type Record struct {
	Field
	Rows    Table
	removed []Row
	// floor is the version before which changes are no longer known.
	floor uint64
}

// Row is one JSON value of a record.
type Row struct {
	Key   string
	Value []byte
	// Memo is as a Trait's. It changes no result, and so is the one thing in a table that may be set in place.
	Memo    any
	version uint64
}

func (e *Entity) traitIndex(name string) (int, bool) {
	for i := range e.Traits {
		if e.Traits[i].Name >= name {
			return i, e.Traits[i].Name == name
		}
	}
	return len(e.Traits), false
}

// Trait returns the named trait, or nil.
func (e *Entity) Trait(name string) *Trait {
	// Few names are of equal length, so this reads less than a search by order.
	for i := range e.Traits {
		if e.Traits[i].Name == name {
			return &e.Traits[i]
		}
	}
	return nil
}

// SetTrait stores a value and reports whether anything changed.
func (e *Entity) SetTrait(field Field, value []byte) bool {
	i, ok := e.traitIndex(field.Name)
	if !ok {
		e.Traits = slices.Insert(withRoom(e.Traits, 1), i, Trait{})
	} else if old := &e.Traits[i]; bytes.Equal(old.Value, value) && old.sameDeclaration(field) {
		return false
	}
	field.Version = e.nextVersion()
	e.Traits[i] = Trait{Field: field, Value: value}
	return true
}

// withRoom returns a list that can take some more. It grows by little where append would double,
// since every copy of every entity has these lists, and they are most of its memory.
func withRoom[T any](list []T, more int) []T {
	if len(list)+more <= cap(list) {
		return list
	}
	return append(make([]T, 0, len(list)+max(more, len(list)/4)), list...)
}

func (f *Field) sameDeclaration(g Field) bool {
	return f.Visibility == g.Visibility && f.Priority == g.Priority && f.Batched == g.Batched
}

func (e *Entity) nextVersion() uint64 {
	e.Version++
	return e.Version
}

func (e *Entity) recordIndex(name string) (int, bool) {
	return slices.BinarySearchFunc(e.Records, name, func(r Record, name string) int { return strings.Compare(r.Name, name) })
}

// Record returns the named record, or nil.
func (e *Entity) Record(name string) *Record {
	for i := range e.Records {
		if e.Records[i].Name == name {
			return &e.Records[i]
		}
	}
	return nil
}

// EnsureRecord returns the record, made empty if it was missing.
func (e *Entity) EnsureRecord(field Field) *Record {
	i, ok := e.recordIndex(field.Name)
	if !ok {
		e.Records = slices.Insert(withRoom(e.Records, 1), i, Record{})
	}
	r := &e.Records[i]
	if !ok || !r.sameDeclaration(field) {
		field.Version = e.nextVersion()
		r.Field = field
		r.floor = field.Version
	}
	return r
}

// Find returns a row, or nil. The record may be nil.
func (r *Record) Find(key string) *Row {
	if r != nil {
		if found := r.Rows.find(key); found != nil {
			return &found.Row
		}
	}
	return nil
}

// Row returns a row's value, or nil. The record may be nil.
func (r *Record) Row(key string) []byte {
	if row := r.Find(key); row != nil {
		return row.Value
	}
	return nil
}

// SetRow adds or updates a row, or removes it if value is nil. It reports whether anything changed.
func (e *Entity) SetRow(field Field, key string, value []byte) bool {
	return e.putRow(e.EnsureRecord(field), key, value)
}

func (e *Entity) putRow(r *Record, key string, value []byte) bool {
	if bytes.Equal(r.Row(key), value) {
		return false
	}
	r.Version = e.nextVersion()
	row := Row{Key: key, Value: value, version: r.Version}
	if value != nil {
		r.Rows = r.Rows.with(row)
		return true
	}
	r.Rows = r.Rows.without(key)
	if len(r.removed) == keptRemovals {
		r.floor = max(r.floor, r.removed[0].version)
		r.removed = r.removed[1:]
	}
	r.removed = append(slices.Clip(r.removed), row)
	return true
}

// fillRecord is a quicker putRow for all the rows of an empty record. It reports false, and does nothing, unless they are in order.
func (e *Entity) fillRecord(r *Record, rows []*schemas.Row) bool {
	nodes := make([]node, len(rows))
	for i, row := range rows {
		if len(row.Value) == 0 || i > 0 && row.Key <= rows[i-1].Key {
			return false
		}
		nodes[i] = newNode(Row{Key: row.Key, Value: row.Value, version: e.Version + 1})
	}
	r.Version = e.nextVersion()
	r.Rows = tableOf(nodes)
	return true
}

// message returns the record with no rows.
func (r *Record) message() *schemas.Record {
	return &schemas.Record{Name: r.Name, Visibility: r.Visibility, Priority: r.Priority}
}

func (r Row) message() *schemas.Row { return &schemas.Row{Key: r.Key, Value: r.Value} }

// Since returns the changes after a version, or all rows if those are no longer known.
func (r *Record) Since(version uint64) *schemas.Record {
	out := r.message()
	if version < r.floor {
		out.Whole = true
		version = 0
	}
	for row := range r.Rows.changedAfter(version) {
		out.Rows = append(out.Rows, row.message())
	}
	for _, row := range r.removed {
		if !out.Whole && row.version > version && r.Row(row.Key) == nil && !slices.Contains(out.Removed, row.Key) {
			out.Removed = append(out.Removed, row.Key)
		}
	}
	return out
}

// FieldsSince returns the traits and records changed after a version. A nil include takes all.
func (e *Entity) FieldsSince(version uint64, include func(*Field) bool) (traits []*schemas.Trait, records []*schemas.Record) {
	for i := range e.Traits {
		if t := &e.Traits[i]; t.Version > version && (include == nil || include(&t.Field)) {
			traits = append(traits, &schemas.Trait{Name: t.Name, Value: t.Value, Visibility: t.Visibility, Priority: t.Priority})
		}
	}
	for i := range e.Records {
		if r := &e.Records[i]; r.Version > version && (include == nil || include(&r.Field)) {
			records = append(records, r.Since(version))
		}
	}
	return traits, records
}

// Merge applies what FieldsSince returned. Values that are the same as before keep their version.
func (e *Entity) Merge(traits []*schemas.Trait, records []*schemas.Record) {
	e.Traits = withRoom(e.Traits, len(traits)-len(e.Traits))
	e.Records = withRoom(e.Records, len(records)-len(e.Records))
	for _, t := range traits {
		e.SetTrait(Field{Name: t.Name, Visibility: t.Visibility, Priority: t.Priority}, t.Value)
	}
	for _, change := range records {
		r := e.EnsureRecord(Field{Name: change.Name, Visibility: change.Visibility, Priority: change.Priority})
		if r.Rows.Len() == 0 && len(change.Rows) > 0 && e.fillRecord(r, change.Rows) {
			continue
		}
		removed := change.Removed
		if change.Whole {
			removed = missingKeys(r.Rows, change.Rows)
		}
		for _, key := range removed {
			e.putRow(r, key, nil)
		}
		for _, row := range change.Rows {
			e.putRow(r, row.Key, row.Value)
		}
	}
}

// Replace is Merge for a whole entity: it also drops the traits and records that are not given.
func (e *Entity) Replace(traits []*schemas.Trait, records []*schemas.Record) {
	e.Traits = slices.DeleteFunc(e.Traits, func(had Trait) bool {
		return !slices.ContainsFunc(traits, func(t *schemas.Trait) bool { return t.Name == had.Name })
	})
	e.Records = slices.DeleteFunc(e.Records, func(had Record) bool {
		return !slices.ContainsFunc(records, func(r *schemas.Record) bool { return r.Name == had.Name })
	})
	e.Merge(traits, records)
}

func missingKeys(had Table, have []*schemas.Row) (missing []string) {
	if had.Len() == 0 {
		return nil
	}
	kept := make(map[string]bool, len(have))
	for _, row := range have {
		kept[row.Key] = true
	}
	for row := range had.All() {
		if !kept[row.Key] {
			missing = append(missing, row.Key)
		}
	}
	return missing
}

// Size estimates the stored size of the traits and records, never below the truth.
func (e *Entity) Size() int { return sizeOf(e.Traits, e.Records) }

func sizeOf(traits []Trait, records []Record) (size int) {
	const framing = 16
	for i := range traits {
		size += framing + len(traits[i].Name) + len(traits[i].Value)
	}
	for i := range records {
		rows := records[i].Rows
		size += framing + len(records[i].Name) + framing*rows.Len() + rows.contentBytes()
	}
	return size
}
