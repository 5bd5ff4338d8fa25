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
	// Decoded caches Value for typed handles.
	Decoded any
}

// Record is a named table. Its slices are never changed in place, so a shallow copy is a snapshot.
type Record struct {
	Field
	// Rows is sorted by key.
	Rows    []Row
	removed []Row
	// floor is the version before which changes are no longer known.
	floor uint64
}

// Row is one JSON value of a record.
type Row struct {
	Key     string
	Value   []byte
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
	if i, ok := e.traitIndex(name); ok {
		return &e.Traits[i]
	}
	return nil
}

// SetTrait stores a value and reports whether anything changed.
func (e *Entity) SetTrait(field Field, value []byte) bool {
	i, ok := e.traitIndex(field.Name)
	if !ok {
		e.Traits = slices.Insert(e.Traits, i, Trait{})
	} else if old := &e.Traits[i]; bytes.Equal(old.Value, value) && old.sameDeclaration(field) {
		return false
	}
	field.Version = e.nextVersion()
	e.Traits[i] = Trait{Field: field, Value: value}
	return true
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
	if i, ok := e.recordIndex(name); ok {
		return &e.Records[i]
	}
	return nil
}

// EnsureRecord returns the record, made empty if it was missing.
func (e *Entity) EnsureRecord(field Field) *Record {
	i, ok := e.recordIndex(field.Name)
	if !ok {
		e.Records = slices.Insert(e.Records, i, Record{})
	}
	r := &e.Records[i]
	if !ok || !r.sameDeclaration(field) {
		field.Version = e.nextVersion()
		r.Field = field
		r.floor = field.Version
	}
	return r
}

func rowIndex(rows []Row, key string) (int, bool) {
	return slices.BinarySearchFunc(rows, key, func(r Row, key string) int { return strings.Compare(r.Key, key) })
}

// Row returns a row's value, or nil. The record may be nil.
func (r *Record) Row(key string) []byte {
	if r != nil {
		if i, ok := rowIndex(r.Rows, key); ok {
			return r.Rows[i].Value
		}
	}
	return nil
}

// SetRow adds or updates a row, or removes it if value is nil. It reports whether anything changed.
func (e *Entity) SetRow(field Field, key string, value []byte) bool {
	r := e.EnsureRecord(field)
	if bytes.Equal(r.Row(key), value) {
		return false
	}
	r.Rows = slices.Clone(r.Rows)
	e.putRow(r, key, value)
	return true
}

// putRow needs r.Rows to be the caller's own copy.
func (e *Entity) putRow(r *Record, key string, value []byte) {
	i, ok := rowIndex(r.Rows, key)
	if ok && bytes.Equal(r.Rows[i].Value, value) || !ok && value == nil {
		return
	}
	r.Version = e.nextVersion()
	row := Row{key, value, r.Version}
	switch {
	case value == nil:
		r.Rows = slices.Delete(r.Rows, i, i+1)
		if len(r.removed) == keptRemovals {
			r.floor = max(r.floor, r.removed[0].version)
			r.removed = r.removed[1:]
		}
		r.removed = append(slices.Clip(r.removed), row)
	case ok:
		r.Rows[i] = row
	default:
		r.Rows = slices.Insert(r.Rows, i, row)
	}
}

// Since returns the changes after a version, or all rows if those are no longer known.
func (r *Record) Since(version uint64) *schemas.Record {
	out := &schemas.Record{Name: r.Name, Whole: version < r.floor, Visibility: r.Visibility, Priority: r.Priority}
	for _, row := range r.Rows {
		if out.Whole || row.version > version {
			out.Rows = append(out.Rows, &schemas.Row{Key: row.Key, Value: row.Value})
		}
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
	for _, t := range traits {
		e.SetTrait(Field{Name: t.Name, Visibility: t.Visibility, Priority: t.Priority}, t.Value)
	}
	for _, change := range records {
		r := e.EnsureRecord(Field{Name: change.Name, Visibility: change.Visibility, Priority: change.Priority})
		removed := change.Removed
		if change.Whole {
			removed = missingKeys(r.Rows, change.Rows)
		}
		r.Rows = slices.Clone(r.Rows)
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

func missingKeys(had []Row, have []*schemas.Row) (missing []string) {
	if len(had) == 0 {
		return nil
	}
	kept := make(map[string]bool, len(have))
	for _, row := range have {
		kept[row.Key] = true
	}
	for _, row := range had {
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
		size += framing + len(records[i].Name)
		for _, row := range records[i].Rows {
			size += framing + len(row.Key) + len(row.Value)
		}
	}
	return size
}
