package entity

import (
	"maps"
	"slices"

	"github.com/areamesh/areamesh/schemas"
)

// Rules is a game as areas run it. pkg/game builds it; afterwards it is only read.
type Rules struct {
	Types   map[string]*Type
	Traits  map[string]*Declaration
	Records map[string]*Declaration
}

// NewRules returns a game with players who can only walk.
func NewRules() *Rules {
	return &Rules{
		Types:   map[string]*Type{PlayerType: NewType(PlayerType)},
		Traits:  map[string]*Declaration{},
		Records: map[string]*Declaration{},
	}
}

// Declaration describes a trait or a record.
type Declaration struct {
	Field
	Kind     string
	Volatile bool
	// Default is a trait's first value.
	Default []byte
	// OwnerWrite validates and stores a value that the owner sent. Nil if only the server writes.
	OwnerWrite func(t *Turn, value []byte) error
}

// Type is a kind of entity, with its hooks.
type Type struct {
	Name                  string
	Traits, Records       []*Declaration
	Everywhere, Placeless bool

	Spawn    func(*Turn) error
	Requests map[string]func(t *Turn, data []byte) ([]byte, error)
}

// NewType returns a type with no fields or hooks.
func NewType(name string) *Type {
	return &Type{Name: name, Requests: map[string]func(*Turn, []byte) ([]byte, error){}}
}

// unknownType stands in for a type that this build of the game lacks: its entities are kept, inert.
var unknownType = NewType("")

// Adopt fits a stored entity to today's declarations, and returns its type.
func (r *Rules) Adopt(e *Entity) *Type {
	for _, t := range e.Traits {
		if declared := r.Traits[t.Name]; declared != nil {
			e.SetTrait(declared.Field, t.Value)
		}
	}
	for _, record := range e.Records {
		if declared := r.Records[record.Name]; declared != nil {
			e.EnsureRecord(declared.Field)
		}
	}
	kind := r.Types[e.Type]
	if kind == nil {
		return unknownType
	}
	for _, declared := range kind.Traits {
		if e.Trait(declared.Name) == nil {
			e.SetTrait(declared.Field, declared.Default)
		}
	}
	for _, declared := range kind.Records {
		e.EnsureRecord(declared.Field)
	}
	e.Everywhere, e.Placeless = kind.Everywhere, kind.Placeless
	return kind
}

// Manifest describes the game to clients. It leaves out what only the server sees.
func (r *Rules) Manifest() *schemas.Manifest {
	manifest := &schemas.Manifest{Traits: describe(r.Traits), Records: describe(r.Records)}
	for _, name := range slices.Sorted(maps.Keys(r.Types)) {
		kind := r.Types[name]
		manifest.Types = append(manifest.Types, &schemas.Manifest_Type{Name: name, Traits: shownNames(kind.Traits), Records: shownNames(kind.Records)})
	}
	return manifest
}

func (d *Declaration) shown() bool { return d.Visibility != schemas.Visibility_VISIBILITY_SERVER }

func describe(declared map[string]*Declaration) (fields []*schemas.Manifest_Field) {
	for _, name := range slices.Sorted(maps.Keys(declared)) {
		if d := declared[name]; d.shown() {
			fields = append(fields, &schemas.Manifest_Field{
				Name: name, Kind: d.Kind, Visibility: d.Visibility, OwnerWrites: d.OwnerWrite != nil,
				Durable: !d.Volatile, Batched: d.Batched, Priority: d.Priority,
			})
		}
	}
	return fields
}

func shownNames(declared []*Declaration) (names []string) {
	for _, d := range declared {
		if d.shown() {
			names = append(names, d.Name)
		}
	}
	return names
}

// RulesOf returns the rules of a *game.Game. pkg/game sets it, and so need not export them.
var RulesOf func(game any) *Rules
