package ai

import (
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/motion"
)

const (
	// restThinks is the mean pause between two strolls, in thinks.
	restThinks = 8
	// closeEnough is how near to a point counts as there. A target that has moved less is no reason to plan again.
	closeEnough = 0.75
	// eyeHeight is where the line of sight between two entities runs.
	eyeHeight = 1
)

// ensureHome makes the entity's position its home, unless it has one.
func (m *Mind) ensureHome(c *game.Context) {
	if !m.home.Has(c) {
		m.home.Set(c, c.Position())
	}
}

func (m *Mind) think(c *game.Context) {
	b := &m.behaviour
	_, walking := c.WalkingTo()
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
			m.walk(c, offset.Scale(m.behaviour.Wander))
			return
		}
	}
}

// walk heads for an offset from home.
func (m *Mind) walk(c *game.Context, offset motion.Vec) {
	c.WalkTo(c.Geometry().Bounds.Clamp(m.home.Get(c).Add(offset)), m.behaviour.Speed)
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

// fight chases or attacks a target, and reports whether the entity is busy with one or with the way back from one.
func (m *Mind) fight(c *game.Context, walking bool) bool {
	b := &m.behaviour
	if b.Chase == nil {
		for _, other := range c.Nearby(b.Attack.Range) {
			if m.isTarget(c, other) && m.strike(c, other) {
				return true
			}
		}
		return false
	}
	if m.returning.Has(c) && m.returning.Get(c) {
		if walking {
			return true
		}
		m.returning.Set(c, false)
	}
	id := m.Target(c)
	if id == 0 {
		return m.findTarget(c)
	}
	if target, found := c.Find(id); found && m.isTarget(c, target) && m.mayFollow(c, target) {
		m.pursue(c, target, walking)
	} else {
		m.giveUp(c)
	}
	return true
}

func (m *Mind) isTarget(c *game.Context, other game.Entity) bool {
	return other.Motion().Stance&motion.Loading == 0 && c.InPlay(other) && m.behaviour.IsTarget(c, other)
}

func (m *Mind) findTarget(c *game.Context) bool {
	for _, other := range c.Nearby(m.behaviour.Chase.Range) {
		if m.isTarget(c, other) && m.mayFollow(c, other) {
			m.target.Set(c, other.ID())
			m.pursue(c, other, false)
			return true
		}
	}
	return false
}

func (m *Mind) pursue(c *game.Context, target game.Entity, walking bool) {
	switch to := target.Position(); {
	case m.behaviour.Attack != nil && m.strike(c, target):
		// It is within reach, and has stopped to strike.
	case level(to.Sub(c.Position())).Length() <= closeEnough:
		c.Stop()
	case !walking || m.goal.Get(c).Distance(to) > closeEnough:
		m.goal.Set(c, to)
		c.WalkTo(to, m.behaviour.Chase.Speed)
	}
}

// strike reports whether the target is within reach, even if the entity must wait to strike again.
func (m *Mind) strike(c *game.Context, target game.Entity) bool {
	attack, from, to := m.behaviour.Attack, c.Position(), target.Position()
	if from.Distance(to) > attack.Range {
		return false
	}
	eye := motion.Vec{Y: eyeHeight}
	if _, hidden := c.Geometry().Raycast(from.Add(eye), to.Add(eye)); hidden {
		return false
	}
	c.Stop()
	if now := c.Now(); now.UnixMilli() >= m.readyAt.Get(c) {
		m.readyAt.Set(c, now.Add(attack.Every).UnixMilli())
		attack.Strike(c, target)
	}
	return true
}

func (m *Mind) giveUp(c *game.Context) {
	m.target.Set(c, 0)
	m.returning.Set(c, true)
	var station motion.Vec
	if points := m.behaviour.Patrol; len(points) > 0 {
		station = points[max(0, m.leg.Get(c))%len(points)]
	}
	m.walk(c, station)
}

// mayFollow reports whether a target is near enough to home or to the patrol. It goes by the target's position
// and not the entity's, so that the entity never starts a chase which it must give up at once.
func (m *Mind) mayFollow(c *game.Context, target game.Entity) bool {
	offset, points := level(target.Position().Sub(m.home.Get(c))), m.behaviour.Patrol
	distance := offset.Length()
	for i, point := range points {
		distance = min(distance, distanceToLine(offset, level(point), level(points[(i+1)%len(points)])))
	}
	return distance <= m.behaviour.Chase.GiveUp
}

func level(v motion.Vec) motion.Vec { return motion.Vec{X: v.X, Z: v.Z} }

func distanceToLine(p, from, to motion.Vec) float64 {
	way := to.Sub(from)
	if square := way.Dot(way); square > 0 {
		from = from.Add(way.Scale(min(1, max(0, p.Sub(from).Dot(way)/square))))
	}
	return p.Distance(from)
}
