package content

import (
	"fmt"
	"strings"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/motion"
)

// mould is a type and the traits that its entities start with, known only by name.
type mould struct {
	kind   string
	traits []firstValue
}

type firstValue struct {
	field entity.Field
	value []byte
}

func newMould(rules *entity.Rules, kind string) (*mould, error) {
	if gameOf(rules).Lookup(kind) == nil || strings.HasPrefix(kind, reserved) {
		return nil, fmt.Errorf("neither the game nor the world file declares a type %.64q", kind)
	}
	if kind == entity.PlayerType || kind == entity.SceneType {
		return nil, fmt.Errorf("a %s cannot be spawned", kind)
	}
	return &mould{kind: kind}, nil
}

func (m *mould) set(rules *entity.Rules, trait string, value []byte) error {
	d, err := traitFor(rules, trait, value)
	if err == nil {
		m.traits = append(m.traits, firstValue{d.Field, value})
	}
	return err
}

// spawn is game.Context.Spawn for traits that have no typed handle.
func (m *mould) spawn(turn *entity.Turn, at motion.Vec) (game.ID, error) {
	area := turn.World()
	id, err := area.NewID()
	if err != nil {
		return 0, err
	}
	e := &entity.Entity{ID: id, Type: m.kind, Unborn: true, Seed: area.Rand().Uint64(), Origin: turn.Self().ID}
	e.Motion.Position = at.Snap()
	for _, t := range m.traits {
		e.SetTrait(t.field, t.value)
	}
	turn.Later(func() { area.Spawn(e) })
	return game.ID(id), nil
}

// freeGround picks a place within a radius where a character can stand.
func freeGround(c *game.Context, center motion.Vec, radius float64) motion.Vec {
	const tries = 32
	g, body := c.Geometry(), motion.Vec{X: 2 * motion.CharacterRadius, Y: motion.CharacterHeight, Z: 2 * motion.CharacterRadius}
	for range tries {
		// Drawn from a square, as sines differ between processors and would spoil a replay.
		offset := motion.Vec{X: c.Rand().Float64() - 0.5, Z: c.Rand().Float64() - 0.5}.Scale(2)
		p := center.Add(offset.Scale(radius))
		p.Y = g.Ground(p)
		if offset.Length() <= 1 && g.Bounds.Contains(p) && !g.Blocked(motion.Standing(p, body)) {
			return p
		}
	}
	return g.Free(g.Bounds.Clamp(center), g.Bounds)
}
