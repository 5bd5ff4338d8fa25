package ai

import (
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/floors"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/motion"
)

// restThinks is the mean pause between two strolls, in thinks.
const restThinks = 8

// ensureHome makes the entity's position its home, unless it has one.
func (m *Mind) ensureHome(c *game.Context) {
	if !m.home.Has(c) {
		m.home.Set(c, c.Position())
	}
}

func (m *Mind) think(c *game.Context) {
	b := &m.behaviour
	// WalkingTo would fetch the route's last waypoint from memory, which is most of the cost of a think.
	walking := (*entity.Turn)(c).Self().Route != nil
	if b.Chase != nil || b.Attack != nil {
		m.ensureHome(c)
		if m.fight(c, walking) {
			return
		}
	}
	if walking || c.Parent() != 0 {
		return
	}
	// An entity may be older than its type's behaviour.
	m.ensureHome(c)
	if len(b.Patrol) > 0 {
		m.patrol(c)
	} else if b.Wander > 0 && c.Rand().IntN(restThinks) == 0 {
		m.stroll(c)
	}
}

func (m *Mind) stroll(c *game.Context) {
	for {
		// Drawn from a square, as sines differ between processors and would spoil a replay.
		offset := motion.Vec{X: c.Rand().Float64() - 0.5, Z: c.Rand().Float64() - 0.5}.Scale(2)
		if offset.Length() <= 1 {
			m.strollTo(c, offset.Scale(m.behaviour.Wander))
			return
		}
	}
}

// strollTo heads for an offset from home. In a level it keeps to home's floor, and so may stop before the offset.
func (m *Mind) strollTo(c *game.Context, offset motion.Vec) {
	g, home := c.Geometry(), m.home.Get(c)
	goal := g.Bounds.Clamp(home.Add(offset))
	if g.HasLevel() {
		goal, _ = floors.Follow(g, home, goal)
	}
	c.HeadFor(goal, m.behaviour.Speed)
}

// walk heads for an offset from home. In a level, one without a height follows home's floor up and down.
func (m *Mind) walk(c *game.Context, offset motion.Vec) {
	g, home := c.Geometry(), m.home.Get(c)
	goal := g.Bounds.Clamp(home.Add(offset))
	if g.HasLevel() && offset.Y == 0 {
		if end, reached := floors.Follow(g, home, goal); reached {
			goal = end
		}
	}
	c.HeadFor(goal, m.behaviour.Speed)
}

// patrol goes on to the next point. One that cannot be reached is left out after a try.
func (m *Mind) patrol(c *game.Context) {
	points, leg := m.behaviour.Patrol, 0
	if m.leg.Has(c) {
		leg = (max(0, m.leg.Get(c)) + 1) % len(points)
	}
	m.leg.Set(c, leg)
	m.walk(c, points[leg])
}
