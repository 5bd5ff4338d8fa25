package ai

import (
	"cmp"
	"errors"

	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/motion"
)

// patienceThinks is how many thinks in a row a target may be missing at. After a border or a failover,
// the entities of other areas take a moment to show up.
const patienceThinks = 3

// Target returns whom an entity is after, or 0.
func (m *Mind) Target(of game.Readable) game.ID {
	return cmp.Or(recall(m.order, of), recall(m.target, of))
}

// SetTarget sets the hook's entity on another, of any type, whatever IsTarget, Range and GiveUp say. One that has no Chase
// stays where it is, and strikes that target before others. The order ends with ClearTarget, when the target is loading or out of
// play, or when [game.Context.Find] has missed it for a second. An id of 0 is ClearTarget.
func (m *Mind) SetTarget(c *game.Context, target game.ID) {
	switch {
	case target == 0:
		m.ClearTarget(c)
	case target == c.ID():
		c.Fail(errors.New("an entity cannot be its own target"))
	case m.behaviour.Chase == nil && m.behaviour.Attack == nil:
		c.Fail(errors.New("only an entity whose behaviour has a chase or an attack can have a target"))
	case target != recall(m.order, c):
		m.dropTarget(c)
		forget(m.returning, c)
		m.order.Set(c, target)
	}
}

// ClearTarget makes the hook's entity give up its target, if it has one. As after any chase,
// it walks back and ignores everyone on the way.
func (m *Mind) ClearTarget(c *game.Context) {
	if m.Target(c) == 0 {
		return
	}
	m.dropTarget(c)
	if m.behaviour.Chase == nil {
		return
	}
	m.ensureHome(c)
	m.returning.Set(c, true)
	var station motion.Vec
	if points := m.behaviour.Patrol; len(points) > 0 {
		station = points[max(0, m.leg.Get(c))%len(points)]
	}
	m.walk(c, station)
}

func (m *Mind) dropTarget(c *game.Context) {
	forget(m.order, c)
	forget(m.target, c)
	forget(m.unseen, c)
	forget(m.askedAt, c)
}

// keepTarget returns the entity's target if that is in sight and still to be followed. It gives up one that is lost.
func (m *Mind) keepTarget(c *game.Context) (game.Entity, bool) {
	target, found := c.Find(m.Target(c))
	if unseen := recall(m.unseen, c); !found && unseen < patienceThinks {
		m.unseen.Set(c, unseen+1)
		return target, false
	}
	isOrder := recall(m.order, c) != 0
	if found && (isOrder && isPresent(c, target) || m.isTarget(c, target) && m.mayFollow(c, target)) {
		forget(m.unseen, c)
		return target, true
	}
	m.ClearTarget(c)
	return target, false
}

// findTarget makes the nearest entity that is worth a chase the target.
func (m *Mind) findTarget(c *game.Context) (game.Entity, bool) {
	for _, other := range c.Nearby(m.behaviour.Chase.Range) {
		if m.isTarget(c, other) && m.mayFollow(c, other) {
			m.target.Set(c, other.ID())
			return other, true
		}
	}
	return game.Entity{}, false
}

func isPresent(c *game.Context, other game.Entity) bool {
	return other.Motion().Stance&motion.Loading == 0 && c.InPlay(other)
}

func (m *Mind) isTarget(c *game.Context, other game.Entity) bool {
	return isPresent(c, other) && m.behaviour.IsTarget(c, other)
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
