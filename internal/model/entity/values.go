package entity

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/areamesh/areamesh/internal/base/jsonvalue"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/schemas"
)

// ReservedPrefix starts the names of the engine's own types, traits, records, timers and messages.
const ReservedPrefix = "areamesh."

// ErrUnreadable marks the failure of a hook that this build of the game cannot give its data to.
// Another build may, so the data must be kept.
var ErrUnreadable = errors.New("unreadable")

// MisfitError says that stored JSON does not fit the type that the game gives it today.
type MisfitError struct {
	// What names the value, and the entity that holds it.
	What  string
	Cause error
}

func (m *MisfitError) Error() string {
	return fmt.Sprintf("%s no longer fits its type: %v; it is left unchanged, and needs an upgrade that converts it", m.What, m.Cause)
}

// Unwrap makes every misfit an ErrUnreadable.
func (m *MisfitError) Unwrap() error { return ErrUnreadable }

// TraitMisfit returns the error for one of the entity's traits.
func (e *Entity) TraitMisfit(trait string, cause error) *MisfitError {
	return &MisfitError{What: fmt.Sprintf("trait %s of %s %d", trait, e.Type, e.ID), Cause: cause}
}

// RowMisfit returns the error for a row of one of the entity's records.
func (e *Entity) RowMisfit(record, key string, cause error) *MisfitError {
	return &MisfitError{What: fmt.Sprintf("row %q of record %s of %s %d", key, record, e.Type, e.ID), Cause: cause}
}

// CheckValue refuses a trait's or row's value that is too large.
func CheckValue(name string, value []byte) error {
	if len(value) > MaxValueBytes {
		return refusal.New(refusal.TooLarge, "%s is %d bytes; a value holds at most %d", name, len(value), MaxValueBytes)
	}
	return nil
}

// CheckForClients refuses a value that is too large, or that not every client could read exactly.
func CheckForClients(name string, value []byte) error {
	if err := jsonvalue.CheckExact(value); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return CheckValue(name, value)
}

// Check refuses a new value for a trait or a row. One that no client sees may hold any integer.
func (f *Field) Check(value []byte) error {
	if f.Visibility == schemas.Visibility_VISIBILITY_SERVER {
		return CheckValue(f.Name, value)
	}
	return CheckForClients(f.Name, value)
}

// DeclaredTrait returns the type's declaration of a trait, or nil.
func (k *Type) DeclaredTrait(name string) *Declaration {
	i := slices.IndexFunc(k.Traits, func(d *Declaration) bool { return d.Name == name })
	if i < 0 {
		return nil
	}
	return k.Traits[i]
}

// DeclaresRecord reports whether the type has a record.
func (k *Type) DeclaresRecord(name string) bool {
	return slices.ContainsFunc(k.Records, func(d *Declaration) bool { return d.Name == name })
}

// CheckHasTrait refuses a trait that the type lacks.
func (k *Type) CheckHasTrait(name string) error {
	if k.DeclaredTrait(name) != nil {
		return nil
	}
	return checkReserved(k.Name, "trait", name)
}

// checkReserved is for a field that a type lacks. Only the engine may put such a field on an entity.
func checkReserved(kind, what, name string) error {
	if strings.HasPrefix(name, ReservedPrefix) {
		return nil
	}
	return fmt.Errorf("a %s has no %s %s; add it to the type's declaration", kind, what, name)
}

func (d *Declaration) change() Change {
	if d.Volatile {
		return ChangedVolatile
	}
	return ChangedDurable
}

// SetTrait stores a JSON value on the turn's entity.
func (t *Turn) SetTrait(d *Declaration, value []byte) {
	old := t.self.Trait(d.Name)
	if old != nil && string(old.Value) == string(value) {
		return
	}
	err := d.Check(value)
	if err == nil && old == nil && !d.OnDemand {
		// An entity is given all the traits of its type when an area adopts it.
		err = checkReserved(t.self.Type, "trait", d.Name)
	}
	if err != nil {
		t.Fail(err)
		return
	}
	t.Edit(d.change()).SetTrait(d.Field, value)
}

// SetRow stores a JSON value in a record of the turn's entity. Nil removes the row.
func (t *Turn) SetRow(d *Declaration, key string, value []byte) {
	if len(key) > MaxKeyBytes || !utf8.ValidString(key) {
		t.Fail(refusal.New(refusal.Invalid, "a key of %s must be UTF-8 of at most %d bytes", d.Name, MaxKeyBytes))
		return
	}
	err := d.Check(value)
	if err == nil && t.self.Record(d.Name) == nil {
		if value == nil {
			return
		}
		err = checkReserved(t.self.Type, "record", d.Name)
	}
	if err != nil {
		t.Fail(err)
		return
	}
	t.Edit(d.change()).SetRow(d.Field, key, value)
}

// RemoveTrait takes a trait from the turn's entity. One that its type declares gets its first value instead.
func (t *Turn) RemoveTrait(name string) {
	i, stored := t.self.traitIndex(name)
	if !stored {
		return
	}
	if declared := t.world.Rules().TypeOf(t.self).DeclaredTrait(name); declared != nil {
		t.Edit(ChangedDurable).SetTrait(declared.Field, declared.Default)
		return
	}
	// After a change of header the feed sends the whole entity, from which its readers learn what is gone.
	e := t.EditHeader()
	e.Traits = slices.Delete(e.Traits, i, i+1)
}

// RemoveRecord takes a record from the turn's entity. One that its type declares is emptied instead.
func (t *Turn) RemoveRecord(name string) {
	i, stored := t.self.recordIndex(name)
	if !stored {
		return
	}
	e := t.EditHeader()
	if t.world.Rules().TypeOf(e).DeclaresRecord(name) {
		r := &e.Records[i]
		*r = Record{Field: r.Field, floor: e.Version}
		r.Version = e.Version
		return
	}
	e.Records = slices.Delete(e.Records, i, i+1)
}
