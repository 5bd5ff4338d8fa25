package game

import (
	"bytes"
	"iter"
	"slices"

	"github.com/areamesh/areamesh/internal/base/jsonvalue"
	"github.com/areamesh/areamesh/internal/model/entity"
)

// Record is a handle on a named table of entities, whose rows have string keys.
// Clients are sent only the rows that change.
type Record[T any] struct {
	declared *entity.Declaration
	codec    jsonvalue.Codec[T]
}

// NewRecord declares a record. Rows are stored under the name, so keep it.
func NewRecord[T any](g *Game, name string, options ...Option) *Record[T] {
	d := newDeclaration[T](name, options)
	g.rules().FreeRecord(name)
	declare("record", name, g.rules().Records, d)
	return &Record[T]{declared: d, codec: jsonvalue.NewCodec[T]()}
}

func (r *Record[T]) addTo(kind *entity.Type) {
	if !slices.Contains(kind.Records, r.declared) {
		kind.Records = append(kind.Records, r.declared)
	}
}

// Get returns a row, and whether it exists. One that no longer fits T ends the hook, as in [Trait.Get].
func (r *Record[T]) Get(of Readable, key string) (row T, ok bool) {
	e := of.state()
	stored := e.Record(r.declared.Name).Find(key)
	if stored == nil {
		return row, false
	}
	return r.read(e, stored), true
}

func (r *Record[T]) read(e *entity.Entity, stored *entity.Row) T {
	row, err := r.codec.Read(stored.Value, &stored.Memo)
	if err != nil {
		panic(e.RowMisfit(r.declared.Name, stored.Key, err))
	}
	return row
}

// Rows yields the rows in the order of their keys, as they were when it was called.
// One that no longer fits T ends the hook, as in [Trait.Get].
func (r *Record[T]) Rows(of Readable) iter.Seq2[string, T] {
	e := of.state()
	rows := rowsOf(e, r.declared.Name)
	return func(yield func(string, T) bool) {
		for stored := range rows.InPlace {
			if !yield(stored.Key, r.read(e, stored)) {
				return
			}
		}
	}
}

// rowsOf returns an empty table if the entity lacks the record.
func rowsOf(e *entity.Entity, record string) entity.Table {
	if stored := e.Record(record); stored != nil {
		return stored.Rows
	}
	return entity.Table{}
}

// Set adds or updates a row of the hook's own entity. It fails the hook as [Trait.Set] does.
func (r *Record[T]) Set(c *Context, key string, row T) {
	e, name := c.state(), r.declared.Name
	if stored := e.Record(name).Find(key); stored != nil && !c.turn().IsUpgrade() {
		if err := r.codec.Check(stored.Value, &stored.Memo); err != nil {
			panic(e.RowMisfit(name, key, err))
		}
	}
	data, memo, err := write(r.codec, name, row)
	if err != nil {
		c.turn().Fail(err)
		return
	}
	c.turn().SetRow(r.declared, key, data)
	if stored := e.Record(name).Find(key); stored != nil && stored.Memo == nil && bytes.Equal(stored.Value, data) {
		stored.Memo = memo
	}
}

// Remove removes a row of the hook's own entity.
func (r *Record[T]) Remove(c *Context, key string) { c.turn().SetRow(r.declared, key, nil) }
