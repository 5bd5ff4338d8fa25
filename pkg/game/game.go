// Package game is where a game's rules are written. A game declares its entity types, their
// traits and records, and hooks; areamesh does the syncing, saving and migrating.
//
// Declare everything before the game is handed to area-sim. A mistake in a declaration panics,
// so that it shows at start-up.
package game

import (
	"fmt"
	"regexp"

	"github.com/areamesh/areamesh/internal/entity"
	"github.com/areamesh/areamesh/internal/refusal"
)

// Game is a set of rules.
type Game struct{ rules *entity.Rules }

func init() { entity.RulesOf = func(g any) *entity.Rules { return g.(*Game).rules } }

// New returns a game whose players can walk and nothing else.
func New() *Game { return &Game{entity.NewRules()} }

// Type is a kind of entity.
type Type struct{ kind *entity.Type }

// Field is a trait or a record.
type Field interface{ addTo(*entity.Type) }

var validName = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_.-]{0,47}$`)

func declare[T any](what, name string, declared map[string]T, value T) {
	if !validName.MatchString(name) {
		panic(fmt.Sprintf("game: %s name %q is not a letter followed by up to 47 letters, digits, _, . or -", what, name))
	}
	if _, taken := declared[name]; taken {
		panic(fmt.Sprintf("game: %s %q is declared twice", what, name))
	}
	declared[name] = value
}

// Type declares a kind of entity. Entities are stored under the name, so keep it.
func (g *Game) Type(name string, fields ...Field) *Type {
	t := &Type{entity.NewType(name)}
	declare("type", name, g.rules.Types, t.kind)
	return t.With(fields...)
}

// Player returns the type of players' characters, named "player".
func (g *Game) Player() *Type { return &Type{g.rules.Types[entity.PlayerType]} }

// Name returns the type's name.
func (t *Type) Name() string { return t.kind.Name }

// With gives the type traits and records.
func (t *Type) With(fields ...Field) *Type {
	for _, field := range fields {
		field.addTo(t.kind)
	}
	return t
}

// Everywhere makes the whole room see entities of the type, at any distance.
func (t *Type) Everywhere() *Type {
	t.kind.Everywhere = true
	return t
}

// Placeless is Everywhere for entities that have no position, such as a scoreboard.
func (t *Type) Placeless() *Type {
	t.kind.Placeless = true
	return t.Everywhere()
}

// Refuse returns an error that reaches the client as it is: a stable code and a sentence.
// Any other error from a hook is logged, and the client is told only "internal".
func Refuse(code, format string, args ...any) error { return refusal.New(code, format, args...) }
