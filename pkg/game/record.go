package game

import (
	"iter"
	"slices"

	"github.com/areamesh/areamesh/internal/model/entity"
)

// Record is a handle on a named table of entities, whose rows have string keys.
// Clients are sent only the rows that change.
type Record[T any] struct{ declared *entity.Declaration }

// NewRecord declares a record. Rows are stored under the name, so keep it.
func NewRecord[T any](g *Game, name string, options ...Option) *Record[T] {
	d := newDeclaration[T](name, options)
	g.rules().FreeRecord(name)
	declare("record", name, g.rules().Records, d)
	return &Record[T]{d}
}

func (r *Record[T]) addTo(kind *entity.Type) {
	if !slices.Contains(kind.Records, r.declared) {
		kind.Records = append(kind.Records, r.declared)
	}
}

// Get returns a row, and whether it exists. One that no longer fits T ends the hook, as in [Trait.Get].
func (r *Record[T]) Get(of Readable, key string) (row T, ok bool) {
	e := of.state()
	data := e.Record(r.declared.Name).Row(key)
	if data == nil {
		return row, false
	}
	return decodeRow[T](e, r.declared.Name, key, data), true
}

// Rows yields the rows in the order of their keys, as they were when it was called.
// One that no longer fits T ends the hook, as in [Trait.Get].
func (r *Record[T]) Rows(of Readable) iter.Seq2[string, T] { return StoredRows[T](of, r.declared.Name) }

// Set adds or updates a row of the hook's own entity. It fails the hook as [Trait.Set] does.
func (r *Record[T]) Set(c *Context, key string, row T) {
	if !c.turn().IsUpgrade() {
		r.Get(c, key) // This ends the hook if the stored row does not fit.
	}
	data, err := encode(r.declared.Name, row)
	if err != nil {
		c.turn().Fail(err)
		return
	}
	c.turn().SetRow(r.declared, key, data)
}

// Remove removes a row of the hook's own entity.
func (r *Record[T]) Remove(c *Context, key string) { c.turn().SetRow(r.declared, key, nil) }
