package arena

import (
	"math"

	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/motion"
)

var (
	errTooFar = game.Refuse("out_of_reach", "that place is more than %d m from you", buildReach)
	errBadYaw = game.Refuse("invalid", "a yaw is in radians, from -2π to 2π")
)

// checkSite checks a site against everything but other placed things, which the claim will check.
// It returns the site on the ground, if the given one is under it or just above it. Nothing is built on top of a solid.
func (b *building) checkSite(c *game.Context, thing placeable, builder game.Entity, s site) (site, error) {
	if builder.Position().Distance(s.At) > buildReach {
		return s, errTooFar
	}
	scene := c.Geometry().WithoutSolids()
	ground := scene.Ground(s.At)
	if s.At.Y > ground+groundTolerance {
		return s, game.Refuse("invalid", "that place is in the air; the ground there is at y = %.2f", ground)
	}
	s.At.Y = ground
	s.At = s.At.Snap()
	switch volume := thing.volumeAt(s); {
	case builder.Position().Distance(s.At) > buildReach:
		return s, errTooFar
	case !scene.Bounds.Contains(volume.Min) || !scene.Bounds.Grow(motion.Unit).Contains(volume.Max):
		return s, errOutOfBounds
	case thing.obstructed(c, s):
		return s, game.Refuse("overlap", "an obstacle has that place")
	case wallBetween(c, eyes(builder.Motion()), chest(s.At)):
		return s, game.Refuse("out_of_reach", "there is a wall between you and that place")
	case !thing.solid && occupied(c, volume):
		return s, game.Refuse("overlap", "a player stands in that place")
	case thing.solid && b.wallsIn(c, s):
		return s, game.Refuse("overlap", "somebody or something stands in that place")
	}
	return s, nil
}

// declareMoving leaves a thing where it is until it has won its new place.
func (b *building) declareMoving(g *game.Game) {
	moving := game.NewClaim(g, "move", func(c *game.Context, to motion.Vec) {
		c.Teleport(to)
		b.position.Set(c, c.Position())
	}, nil)
	b.position.OwnerAsks(func(c *game.Context, to motion.Vec) error {
		builder, err := b.builderWithin(c, fetchReach)
		if err != nil {
			return err
		}
		thing := b.ownPlaceable(c)
		s, err := b.checkSite(c, thing, builder, site{to, b.yaw.Get(c)})
		switch {
		case err != nil:
		case thing.solid:
			b.resiting.Take(c, thing.volumeAt(s), s)
		default:
			moving.Take(c, thing.volumeAt(s), s.At)
		}
		return err
	})
}

// builderWithin returns the player who placed the hook's entity, if they are alive and near enough.
func (b *building) builderWithin(c *game.Context, reach float64) (game.Entity, error) {
	builder, seen := c.Find(c.Origin())
	if !seen || builder.Position().Distance(c.Position()) > reach {
		return builder, game.Refuse("out_of_reach", "entity %s is more than %v m from you", c.ID(), reach)
	}
	if b.health.dead(builder) {
		return builder, errDead
	}
	return builder, nil
}

func (b *building) turn(c *game.Context, yaw float64) error {
	if math.Abs(yaw) > 2*math.Pi {
		return errBadYaw
	}
	builder, err := b.builderWithin(c, buildReach)
	if err != nil {
		return err
	}
	thing := b.ownPlaceable(c)
	if !thing.solid {
		c.Face(yaw)
		b.yaw.Set(c, yaw)
		return nil
	}
	s, err := b.checkSite(c, thing, builder, site{c.Position(), yaw})
	if err == nil {
		b.resiting.Take(c, thing.volumeAt(s), s)
	}
	return err
}
