package game

import (
	"fmt"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/pkg/motion"
)

// Solid makes the type's box, which [Type.Size] must have given it, block as an obstacle does. The box turns with
// the entity's yaw. It stops players, NPCs, rays, projectiles and lines of sight, can be stood on, and is predicted by clients.
//
// A solid stands still, or jumps by [Context.Teleport], [Context.Face] or [Context.SetMotion].
// A hook that gives it a velocity, a walk or a parent fails.
func (t *Type) Solid() *Type {
	t.kind.Solid = true
	return t.checkParts()
}

// IsSolid reports whether the type is solid.
func (t *Type) IsSolid() bool { return t.kind.Solid }

// checkSolid panics if a solid type has been given what a solid cannot use.
func (t *Type) checkSolid() {
	k := t.kind
	if !k.Solid {
		return
	}
	for _, mistake := range []struct {
		why  string
		made bool
	}{
		{"it is a player's character", k.Name == entity.PlayerType},
		{"it has no place", k.Placeless},
		{"it has no size", k.Size == motion.Vec{}},
		{"it is a projectile or a vehicle, and solids stand still", k.Hit != nil || k.Step != nil},
		{"it can be out of play, which clients would not know; open it instead", k.OutOfPlay != 0},
	} {
		if mistake.made {
			panic(fmt.Sprintf("game: the type %s cannot be solid: %s", k.Name, mistake.why))
		}
	}
}

// SetOpen opens or shuts a solid entity. An open one blocks nothing, and rays pass through it. It starts shut.
// Whoever is inside it when it shuts is pushed out by the shortest way.
func (c *Context) SetOpen(open bool) {
	if !c.isSolid(c.state()) {
		c.Fail(fmt.Errorf("a %s is not solid, so it cannot open or shut", c.state().Type))
		return
	}
	if open != c.state().IsOpen() {
		c.turn().Edit(entity.ChangedMotion | entity.ChangedDurable).Motion.Stance ^= motion.Open
	}
}

// IsOpen reports whether the entity is a solid that has been opened.
func (e Entity) IsOpen() bool { return e.state().IsOpen() }

func (c *Context) isSolid(e *entity.Entity) bool { return c.world().Rules().TypeOf(e).Solid }

// needMobile fails the hook if an entity is solid, and reports whether it is not.
func (c *Context) needMobile(e *entity.Entity, action string) bool {
	if !c.isSolid(e) {
		return true
	}
	c.Fail(fmt.Errorf("a %s is solid, so it cannot %s; a solid stands still or is teleported", e.Type, action))
	return false
}

// seesSolidAt reports whether a line is stopped only by a solid that stands at a place.
func (c *Context) seesSolidAt(from, to, place motion.Vec) bool {
	hit, _ := c.world().Raycast(from, to, 0, func(e *entity.Entity) bool { return e == c.state() || !c.isSolid(e) })
	return hit.Entity != nil && hit.Entity.Motion.Position == place
}
