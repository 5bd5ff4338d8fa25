package untyped

import (
	"fmt"
	"strings"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/motion"
)

// Template is a type and the traits that its entities start with, known only by name.
type Template struct {
	kind   string
	Traits []FirstValue
}

type FirstValue struct {
	Field entity.Field
	Value []byte
}

func NewTemplate(rules *entity.Rules, kind string) (*Template, error) {
	if GameOf(rules).Lookup(kind) == nil || strings.HasPrefix(kind, entity.ReservedPrefix) {
		return nil, fmt.Errorf("neither the game nor the world file declares a type %.64q", kind)
	}
	if kind == entity.PlayerType || kind == entity.SceneType {
		return nil, fmt.Errorf("a %s cannot be spawned", kind)
	}
	return &Template{kind: kind}, nil
}

func (m *Template) Set(rules *entity.Rules, trait string, value []byte) error {
	d, err := TraitFor(rules, trait, value)
	if err == nil {
		m.Traits = append(m.Traits, FirstValue{d.Field, value})
	}
	return err
}

// Spawn is game.Context.Spawn for traits that have no typed handle.
func (m *Template) Spawn(turn *entity.Turn, at motion.Vec) (game.ID, error) {
	area := turn.World()
	id, err := area.NewID()
	if err != nil {
		return 0, err
	}
	e := &entity.Entity{ID: id, Type: m.kind, Unborn: true, Seed: area.Rand().Uint64(), Origin: turn.Self().ID}
	e.Motion.Position = at.Snap()
	for _, t := range m.Traits {
		e.SetTrait(t.Field, t.Value)
	}
	turn.Later(func() { area.Spawn(e) })
	return game.ID(id), nil
}
