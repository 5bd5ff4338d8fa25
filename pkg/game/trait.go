package game

import (
	"bytes"
	"slices"

	"github.com/areamesh/areamesh/internal/base/jsonvalue"
	"github.com/areamesh/areamesh/internal/model/entity"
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
	d.Name = name
	d.Fits = func(value []byte) error { return jsonvalue.DecodeWhole(value, new(T)) }
	d.Batched = slices.Contains(options, Batched)
	d.Priority = priorityOf(options)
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
	game     *Game
	declared *entity.Declaration
	codec    jsonvalue.Codec[T]
	// first is the first value, whose memo serves every entity that still has it.
	first entity.Trait
}

// NewTrait declares a trait with its first value. Values are stored under the name, so keep it.
func NewTrait[T any](g *Game, name string, first T, options ...Option) *Trait[T] {
	d := newDeclaration[T](name, options)
	t := &Trait[T]{game: g, declared: d, codec: jsonvalue.NewCodec[T]()}
	var err error
	t.first.Value, t.first.Memo, err = write(t.codec, name, first)
	d.Default = t.first.Value
	if err == nil {
		err = d.Check(d.Default)
	}
	if err != nil {
		panic("game: the first value of " + err.Error())
	}
	declare("trait", name, g.rules().Traits, d)
	return t
}

func (t *Trait[T]) addTo(kind *entity.Type) {
	if !slices.Contains(kind.Traits, t.declared) {
		kind.Traits = append(kind.Traits, t.declared)
	}
}

// OwnerWrites lets an entity's owner set the trait from a client. validate runs as a hook of
// that entity, before the value is set, and refuses it by returning an error.
func (t *Trait[T]) OwnerWrites(validate func(c *Context, value T) error) *Trait[T] {
	noteSharedHook(t.game, "request", t.declared.Name, validate)
	return t.onOwnerWrite(func(c *Context, value T) error {
		err := validate(c, value)
		if err == nil {
			t.Set(c, value)
		}
		return err
	})
}

// OwnerAsks is OwnerWrites for a hook that sets the trait itself, perhaps once a claim is won.
func (t *Trait[T]) OwnerAsks(hook func(c *Context, value T) error) *Trait[T] {
	noteSharedHook(t.game, "request", t.declared.Name, hook)
	return t.onOwnerWrite(hook)
}

func (t *Trait[T]) onOwnerWrite(hook func(c *Context, value T) error) *Trait[T] {
	t.declared.OwnerWrite = func(turn *entity.Turn, data []byte) error {
		value, err := decodeFromClient[T](t.declared.Name, data)
		if err != nil {
			return err
		}
		// This is the client's mistake, which Set would report as the game's.
		if err := jsonvalue.CheckExact(data); err != nil && t.declared.Visibility != schemas.Visibility_VISIBILITY_SERVER {
			return Refuse("invalid", "%s: %v", t.declared.Name, err)
		}
		return hook(contextOf(turn), value)
	}
	return t
}

// Has reports whether an entity has the trait.
func (t *Trait[T]) Has(of Readable) bool { return of.state().Trait(t.declared.Name) != nil }

// Get returns an entity's value, or the first value if it has none. A stored value that T cannot hold
// whole ends the hook as a failure, and stays as it is; outside a hook, that is a panic.
func (t *Trait[T]) Get(of Readable) T {
	e := of.state()
	stored := e.Trait(t.declared.Name)
	if stored == nil {
		stored = &entity.Trait{Value: t.declared.Default}
	}
	value, err := t.codec.Read(stored.Value, t.memoOf(stored))
	if err != nil {
		panic(e.TraitMisfit(t.declared.Name, err))
	}
	return value
}

func (t *Trait[T]) memoOf(stored *entity.Trait) *any {
	if stored.Memo == nil && bytes.Equal(stored.Value, t.first.Value) {
		stored.Memo = t.first.Memo
	}
	return &stored.Memo
}

// Set changes the value on the hook's own entity. It fails the hook if the entity's type lacks the trait,
// or the value is too large, not finite, or holds an integer that clients cannot read exactly. Only an
// upgrade hook may overwrite a stored value that no longer fits T.
func (t *Trait[T]) Set(c *Context, value T) {
	e, name := c.state(), t.declared.Name
	if stored := e.Trait(name); stored != nil && !c.turn().IsUpgrade() {
		if err := t.codec.Check(stored.Value, t.memoOf(stored)); err != nil {
			panic(e.TraitMisfit(name, err))
		}
	}
	data, memo, err := write(t.codec, name, value)
	if err != nil {
		c.turn().Fail(err)
		return
	}
	c.turn().SetTrait(t.declared, data)
	if stored := e.Trait(name); stored != nil && stored.Memo == nil && bytes.Equal(stored.Value, data) {
		stored.Memo = memo
	}
}

// Is gives an entity that is being spawned this value in place of the first. Its type must have the trait.
func (t *Trait[T]) Is(value T) SpawnOption {
	return spawnOption(func(e *entity.Entity) error {
		data, memo, err := write(t.codec, t.declared.Name, value)
		if err != nil {
			return err
		}
		e.SetTrait(t.declared.Field, data)
		e.Trait(t.declared.Name).Memo = memo
		return t.declared.Check(data)
	})
}
