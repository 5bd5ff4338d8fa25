package untyped

import (
	"fmt"
	"strings"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/motion"
)

// Template is a type, and the traits that the entities spawned from it start with.
type Template struct {
	kind   string
	Traits []FirstValue
}

// FirstValue is the JSON that a trait starts with.
type FirstValue struct {
	Field entity.Field
	Value []byte
}

// NewTemplate fails unless the type is one that may be spawned.
func NewTemplate(rules *entity.Rules, kind string) (*Template, error) {
	if GameOf(rules).Lookup(kind) == nil || strings.HasPrefix(kind, entity.ReservedPrefix) {
		return nil, fmt.Errorf("neither the game nor the world file declares a type %.64q", kind)
	}
	if kind == entity.PlayerType || kind == entity.SceneType {
		return nil, fmt.Errorf("a %s cannot be spawned", kind)
	}
	if rules.Types[kind].Keyed {
		return nil, fmt.Errorf("a %s is keyed, so it is not spawned: the first message to its key makes it", kind)
	}
	return &Template{kind: kind}, nil
}

// Set adds a trait, if the value suits it.
func (t *Template) Set(rules *entity.Rules, trait string, value []byte) error {
	d, err := TraitFor(rules, trait, value)
	if err == nil {
		t.Traits = append(t.Traits, FirstValue{d.Field, value})
	}
	return err
}

// Spawn is game.Context.Spawn for traits that have no typed handle.
func (t *Template) Spawn(turn *entity.Turn, at motion.Vec) (game.ID, error) {
	area := turn.World()
	id, err := area.NewID()
	if err != nil {
		return 0, err
	}
	e := &entity.Entity{ID: id, Type: t.kind, Unborn: true, Seed: area.Rand().Uint64(), Origin: turn.Self().ID}
	e.Motion.Position = at.Snap()
	for _, first := range t.Traits {
		e.SetTrait(first.Field, first.Value)
	}
	turn.Later(func() { area.Spawn(e) })
	return game.ID(id), nil
}

// SceneValue is game.Trait.Is for a trait of the scene entity that has no typed handle.
func SceneValue(rules *entity.Rules, trait string, value []byte) (game.SpawnOption, error) {
	declared, err := TraitFor(rules, trait, value)
	if err == nil {
		err = CheckFirstValue(rules, entity.SceneType, trait, value)
	}
	return game.SpawnOption(entity.NewOption(func(e *entity.Entity) error {
		e.SetTrait(declared.Field, value)
		return nil
	})), err
}
