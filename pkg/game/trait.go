package game

import (
	"encoding/json"
	"iter"
	"slices"

	"github.com/areamesh/areamesh/internal/entity"
	"github.com/areamesh/areamesh/schemas"
)

// Option is part of the declaration of a trait, record or event. Without any, a field is seen by
// everyone, durable, immediate and of normal priority.
type Option uint8

// The options of a declaration.
const (
	// OwnerOnly shows the field to the entity's owner alone.
	OwnerOnly Option = iota + 1
	// ServerOnly shows the field to no client.
	ServerOnly
	// Volatile saves the field about once a second, rather than before a request is answered.
	Volatile
	// Batched publishes the field at most every 100 ms.
	Batched
	// High sends the field early when a client's byte budget is short.
	High
	// Low sends the field late when a client's byte budget is short.
	Low
	// Droppable lets an event be left out when a client's byte budget is short. It suits effects.
	Droppable
)

func newDeclaration[T any](name string, options []Option) *entity.Declaration {
	d := &entity.Declaration{Kind: kindOf[T](), Volatile: slices.Contains(options, Volatile)}
	d.Name, d.Batched, d.Priority = name, slices.Contains(options, Batched), priorityOf(options)
	if slices.Contains(options, ServerOnly) {
		d.Visibility = schemas.Visibility_VISIBILITY_SERVER
	} else if slices.Contains(options, OwnerOnly) {
		d.Visibility = schemas.Visibility_VISIBILITY_OWNER
	}
	return d
}

func priorityOf(options []Option) schemas.Priority {
	switch {
	case slices.Contains(options, High):
		return schemas.Priority_PRIORITY_HIGH
	case slices.Contains(options, Low):
		return schemas.Priority_PRIORITY_LOW
	}
	return schemas.Priority_PRIORITY_NORMAL
}

// Trait is a handle on a named value of entities. T is anything that encoding/json can carry.
type Trait[T any] struct {
	declared *entity.Declaration
	// shared is set when a decoded value can be handed out twice, having nothing to alias.
	shared bool
}

// NewTrait declares a trait with its first value. Values are stored under the name, so keep it.
func NewTrait[T any](g *Game, name string, first T, options ...Option) *Trait[T] {
	d := newDeclaration[T](name, options)
	var err error
	if d.Default, err = encode(name, first); err != nil {
		panic("game: the first value of " + err.Error())
	}
	declare("trait", name, g.rules.Traits, d)
	return &Trait[T]{declared: d, shared: d.Kind != "structured" && d.Kind != "bytes"}
}

func (t *Trait[T]) addTo(kind *entity.Type) {
	if !slices.Contains(kind.Traits, t.declared) {
		kind.Traits = append(kind.Traits, t.declared)
	}
}

// OwnerWrites lets an entity's owner set the trait from a client. validate runs as a hook of
// that entity, before the value is set, and refuses it by returning an error.
func (t *Trait[T]) OwnerWrites(validate func(c *Context, value T) error) *Trait[T] {
	return t.OwnerAsks(func(c *Context, value T) error {
		err := validate(c, value)
		if err == nil {
			t.Set(c, value)
		}
		return err
	})
}

// OwnerAsks is OwnerWrites for a hook that sets the trait itself, perhaps once a claim is won.
func (t *Trait[T]) OwnerAsks(hook func(c *Context, value T) error) *Trait[T] {
	t.declared.OwnerWrite = func(turn *entity.Turn, data []byte) error {
		value, err := decodeFromClient[T](t.declared.Name, data)
		if err != nil {
			return err
		}
		return hook(contextOf(turn), value)
	}
	return t
}

// Has reports whether an entity has the trait.
func (t *Trait[T]) Has(of Readable) bool { return of.state().Trait(t.declared.Name) != nil }

// Get returns an entity's value. If it has none, or one of another type, that is the first value.
func (t *Trait[T]) Get(of Readable) (value T) {
	if stored := of.state().Trait(t.declared.Name); stored != nil {
		if cached, ok := stored.Decoded.(T); ok {
			return cached
		}
		if json.Unmarshal(stored.Value, &value) == nil {
			if t.shared {
				stored.Decoded = value
			}
			return value
		}
	}
	var first T
	_ = json.Unmarshal(t.declared.Default, &first)
	return first
}

// Set changes the value on the hook's own entity. One that is too large or not finite fails the hook.
func (t *Trait[T]) Set(c *Context, value T) {
	data, err := encode(t.declared.Name, value)
	if err != nil {
		c.turn().Fail(err)
		return
	}
	c.turn().SetTrait(t.declared, data)
}

// Is gives an entity that is being spawned this value in place of the first.
func (t *Trait[T]) Is(value T) SpawnOption {
	return SpawnOption{func(e *entity.Entity) error {
		data, err := encode(t.declared.Name, value)
		if err != nil {
			return err
		}
		e.SetTrait(t.declared.Field, data)
		return entity.CheckValue(t.declared.Name, data)
	}}
}

// Record is a handle on a named table of entities, whose rows have string keys.
// Clients are sent only the rows that change.
type Record[T any] struct{ declared *entity.Declaration }

// NewRecord declares a record. Rows are stored under the name, so keep it.
func NewRecord[T any](g *Game, name string, options ...Option) *Record[T] {
	d := newDeclaration[T](name, options)
	declare("record", name, g.rules.Records, d)
	return &Record[T]{d}
}

func (r *Record[T]) addTo(kind *entity.Type) {
	if !slices.Contains(kind.Records, r.declared) {
		kind.Records = append(kind.Records, r.declared)
	}
}

// Get returns a row, and whether it exists.
func (r *Record[T]) Get(of Readable, key string) (row T, ok bool) {
	data := of.state().Record(r.declared.Name).Row(key)
	ok = data != nil && json.Unmarshal(data, &row) == nil
	return row, ok
}

// Rows yields the rows in the order of their keys, as they were when it was called.
func (r *Record[T]) Rows(of Readable) iter.Seq2[string, T] {
	var rows []entity.Row
	if stored := of.state().Record(r.declared.Name); stored != nil {
		rows = stored.Rows
	}
	return func(yield func(string, T) bool) {
		for _, row := range rows {
			var value T
			if json.Unmarshal(row.Value, &value) == nil && !yield(row.Key, value) {
				return
			}
		}
	}
}

// Set adds or updates a row of the hook's own entity.
func (r *Record[T]) Set(c *Context, key string, row T) {
	data, err := encode(r.declared.Name, row)
	if err != nil {
		c.turn().Fail(err)
		return
	}
	c.turn().SetRow(r.declared, key, data)
}

// Remove removes a row of the hook's own entity.
func (r *Record[T]) Remove(c *Context, key string) { c.turn().SetRow(r.declared, key, nil) }
