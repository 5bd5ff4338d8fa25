package ai

import (
	"math"
	"time"

	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/motion"
)

const (
	// closeEnough is how near to a point counts as there. A target that has moved less is no reason to plan again.
	closeEnough = 0.75
	// eyeHeight is where the line of sight between two entities runs.
	eyeHeight = 1
	// When no way leads to a target, the entity looks again after a while, since a door may have opened.
	// It looks sooner if the target has moved.
	retryAfter      = 2 * time.Second
	retryAfterAMove = time.Second
)

// fight chases or attacks a target, and reports whether the entity is busy with one or with the way back from one.
func (m *Mind) fight(c *game.Context, walking bool) bool {
	if m.behaviour.Chase == nil {
		return m.standGuard(c)
	}
	if recall(m.returning, c) {
		if walking {
			return true
		}
		m.returning.Set(c, false)
	}
	if m.Target(c) == 0 {
		target, found := m.findTarget(c)
		if found {
			m.pursue(c, target, false)
		}
		return found
	}
	if target, inSight := m.keepTarget(c); inSight {
		m.pursue(c, target, walking)
	}
	return true
}

// standGuard is the fight of an entity that attacks, but does not chase.
func (m *Mind) standGuard(c *game.Context) bool {
	if recall(m.order, c) != 0 {
		if target, inSight := m.keepTarget(c); inSight && m.strike(c, target) {
			return true
		}
	}
	for _, other := range c.Nearby(m.behaviour.Attack.Range) {
		if m.isTarget(c, other) && m.strike(c, other) {
			return true
		}
	}
	return false
}

func (m *Mind) pursue(c *game.Context, target game.Entity, walking bool) {
	if m.behaviour.Attack != nil && m.strike(c, target) {
		// It is within reach, and has stopped to strike.
		return
	}
	to := target.Position()
	if target.Motion().Stance&motion.Airborne != 0 {
		to.Y = c.Geometry().Ground(to)
	}
	way := to.Sub(c.Position())
	if level(way).Length() <= closeEnough && math.Abs(way.Y) <= closeEnough*motion.MaxSlope {
		m.halt(c)
	} else if m.needsPath(c, to, walking) {
		m.goal.Set(c, to)
		m.askedAt.Set(c, c.Now().UnixMilli())
		c.HeadFor(to, m.behaviour.Chase.Speed)
	}
}

// halt stops the entity by its target. Should that get away, the chase starts afresh.
func (m *Mind) halt(c *game.Context) {
	c.Stop()
	forget(m.askedAt, c)
}

// needsPath reports whether it is worth searching for a way to a target's place.
func (m *Mind) needsPath(c *game.Context, to motion.Vec, walking bool) bool {
	askedAt := recall(m.askedAt, c)
	if askedAt == 0 {
		return true
	}
	moved := m.goal.Get(c).Distance(to) > closeEnough
	if !c.FallsShort() && (moved || walking) {
		return moved
	}
	// Either there was no way, or the walk has ended under a target that flies or hangs on a wall.
	waited := c.Now().Sub(time.UnixMilli(askedAt))
	return waited >= retryAfter || moved && waited >= retryAfterAMove
}

// strike reports whether the target is within reach, even if the entity must wait to strike again.
func (m *Mind) strike(c *game.Context, target game.Entity) bool {
	attack := m.behaviour.Attack
	if c.Position().Distance(target.Position()) > attack.Range || isHidden(c, target) {
		return false
	}
	m.halt(c)
	if now := c.Now(); now.UnixMilli() >= m.readyAt.Get(c) {
		m.readyAt.Set(c, now.Add(attack.Every).UnixMilli())
		attack.Strike(c, target)
	}
	return true
}

// isHidden reports whether a wall, a floor or a shut solid is between the entity and its target.
func isHidden(c *game.Context, target game.Entity) bool {
	eye := motion.Vec{Y: eyeHeight}
	// A target that is solid does not hide itself.
	_, hidden := c.Geometry().WithoutSolid(uint64(target.ID())).Raycast(c.Position().Add(eye), target.Position().Add(eye))
	return hidden
}
