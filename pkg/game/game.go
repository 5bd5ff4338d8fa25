// Package game is where a game's rules are written. A game declares its entity types, their
// traits and records, and hooks; areamesh does the syncing, saving and migrating.
//
// Declare everything before the game is handed to area-sim. A mistake in a declaration panics,
// so that it shows at start-up.
package game

import (
	"fmt"
	"regexp"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/pkg/motion"
)

// Game is a set of rules.
type Game entity.Game

func gameOf(rules *entity.Rules) *Game { return (*Game)(entity.GameOf(rules)) }

func (g *Game) rules() *entity.Rules { return entity.RulesOf(g) }

// New returns a game whose players can walk and nothing else.
func New() *Game {
	g := gameOf(entity.NewRules())
	g.Player().kind.Calls[entity.SummonCall] = obeySummons
	return g
}

// Type is a kind of entity.
type Type struct {
	kind  *entity.Type
	rules *entity.Rules
}

// Field is a trait or a record.
type Field interface{ addTo(*entity.Type) }

var validName = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_.-]{0,47}$`)

// checkName panics unless a declaration may have the name.
func checkName(what, name string) {
	if !validName.MatchString(name) {
		panic(fmt.Sprintf("game: %s name %q is not a letter followed by up to 47 letters, digits, _, . or -", what, name))
	}
}

// declare adds a value under a name. It panics if the name is not valid, or is taken.
func declare[T any](what, name string, declared map[string]T, value T) {
	checkName(what, name)
	if _, taken := declared[name]; taken {
		panic(fmt.Sprintf("game: %s %q is declared twice", what, name))
	}
	declared[name] = value
}

// validID reports whether a text may be a player's id or an area's name, which may also start with a digit. "" passes.
func validID(id string) bool { return validName.MatchString("x" + id) }

// Type declares a kind of entity. Entities are stored under the name, so keep it.
func (g *Game) Type(name string, fields ...Field) *Type {
	t := &Type{entity.NewType(name), g.rules()}
	g.rules().FreeType(name)
	declare("type", name, g.rules().Types, t.kind)
	return t.With(fields...)
}

// Player returns the type of players' characters, named "player".
func (g *Game) Player() *Type { return &Type{g.rules().Types[entity.PlayerType], g.rules()} }

// Scene returns the type of the one placeless entity that every room starts with, named "scene".
// Its spawn hook is where a room is furnished. No client sees it unless it calls [Context.HideFrom].
func (g *Game) Scene() *Type { return &Type{g.rules().Types[entity.SceneType], g.rules()} }

// Lookup returns a type by name, or nil.
func (g *Game) Lookup(name string) *Type {
	if kind := g.rules().Types[name]; kind != nil && name != entity.AreaType {
		return &Type{kind, g.rules()}
	}
	return nil
}

// maxSize bounds a type's size and trigger, in metres.
const maxSize = 200

func checkSize(size motion.Vec) motion.Vec {
	if !(min(size.X, size.Y, size.Z) > 0 && max(size.X, size.Y, size.Z) <= maxSize) {
		panic(fmt.Sprintf("game: size %v is not above 0 and up to %d m on each axis", size, maxSize))
	}
	return size
}

// checkParts panics if the type has been given things that do not go together.
func (t *Type) checkParts() *Type {
	t.checkKeyed()
	t.checkSolid()
	return t
}

// Size gives the type a box for rays, projectiles and triggers to meet. It stands on the entity's
// position. Unless the type is [Type.Solid], it does not turn and characters walk through it. Players have one already.
func (t *Type) Size(size motion.Vec) *Type {
	t.kind.Size = checkSize(size)
	return t.checkParts()
}

// Trigger gives the type a box, standing on the entity's position, for OnEnter and OnExit.
func (t *Type) Trigger(size motion.Vec) *Type {
	t.kind.TriggerSize = checkSize(size)
	return t.checkParts()
}

// Step replaces [motion.Step] for players, or for a vehicle that players control. It must be a pure
// function, and clients must predict with the same one.
func (t *Type) Step(step motion.StepFunc) *Type {
	noteHook(t, "step", "", step)
	t.kind.Step = step
	return t.checkParts()
}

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
	return t.checkParts()
}

// Placeless is Everywhere for entities that have no position, such as a scoreboard.
func (t *Type) Placeless() *Type {
	t.kind.Placeless = true
	return t.Everywhere()
}

// Refuse returns an error that reaches the client as it is: a stable code and a sentence.
// Any other error from a hook is logged, and the client is told only "internal".
func Refuse(code, format string, args ...any) error {
	return refusal.ByGame{Refusal: refusal.New(code, format, args...)}
}
