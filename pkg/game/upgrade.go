package game

import (
	"iter"

	"github.com/areamesh/areamesh/internal/base/jsonvalue"
	"github.com/areamesh/areamesh/internal/model/entity"
)

// StoredTrait reads a trait by name as an Old, whatever the game declares under that name, and reports
// whether the entity has it. It is for the upgrade hook of [Type.Version]. A value that does not fit Old
// fails the hook; json.RawMessage fits any.
func StoredTrait[Old any](of Readable, name string) (value Old, ok bool) {
	e := of.state()
	stored := e.Trait(name)
	if stored == nil {
		return value, false
	}
	return decodeTrait[Old](e, stored), true
}

// StoredRows is [StoredTrait] for a record. It yields the rows in the order of their keys, as they
// were when it was called, so the loop may set each under its new type.
func StoredRows[Old any](of Readable, name string) iter.Seq2[string, Old] {
	e := of.state()
	rows := rowsOf(e, name)
	return func(yield func(string, Old) bool) {
		for row := range rows.All() {
			if !yield(row.Key, decodeRow[Old](e, name, row.Key, row.Value)) {
				return
			}
		}
	}
}

// RemoveTrait takes a trait from the hook's own entity, whatever it holds. If the entity's type
// declares the trait, it goes back to its first value.
func (c *Context) RemoveTrait(name string) { c.turn().RemoveTrait(name) }

// RemoveRecord takes a record from the hook's own entity, with all its rows. If the entity's type
// declares the record, it is left empty.
func (c *Context) RemoveRecord(name string) { c.turn().RemoveRecord(name) }

// UpgradeMessage converts a message that was sent as an Old, such as one that waited for an offline
// player while the game changed. It is tried when the data does not fit T, for each of the message's
// hooks. Give one for each earlier type; the first that fits is used.
func UpgradeMessage[Old, T any](m *Message[T], convert func(Old) T) *Message[T] {
	m.upgrades = append(m.upgrades, func(data []byte) (value T, fits bool) {
		var old Old
		if jsonvalue.DecodeWhole(data, &old) != nil {
			return value, false
		}
		return convert(old), true
	})
	return m
}

// decodeTrait ends the hook if the value does not fit. Readers have no error to return, and a hook
// must not go on with a wrong value.
func decodeTrait[T any](e *entity.Entity, stored *entity.Trait) (value T) {
	if err := jsonvalue.DecodeWhole(stored.Value, &value); err != nil {
		panic(e.TraitMisfit(stored.Name, err))
	}
	return value
}

// decodeRow is decodeTrait for a row.
func decodeRow[T any](e *entity.Entity, record, key string, data []byte) (row T) {
	if err := jsonvalue.DecodeWhole(data, &row); err != nil {
		panic(e.RowMisfit(record, key, err))
	}
	return row
}

// Version numbers the type's stored form. upgrade runs once on each entity that was saved under
// a lower one, and reads old values with [StoredTrait] and [StoredRows]. Adding a trait, or a field of
// a struct, needs no new version. An entity whose upgrade fails, or that was saved under a higher
// version, is kept as it is, and none of its hooks runs.
func (t *Type) Version(version uint32, upgrade func(c *Context, from uint32)) *Type {
	noteHook(t, "upgrade", "", upgrade)
	t.kind.Version = version
	t.kind.Upgrade = func(turn *entity.Turn, from uint32) error {
		upgrade(contextOf(turn), from)
		return nil
	}
	return t
}
