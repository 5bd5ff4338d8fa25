package arena

import (
	"time"

	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/motion"
)

const (
	projectileDamage = 50
	projectileEvery  = 500 * time.Millisecond
	projectileLife   = 3 * time.Second
	// These are in metres and seconds.
	projectileSpeed   = 40
	projectileGravity = 2
	originTolerance   = 2
	// coverDepth is longer than any way through a placed thing and whoever stands in it.
	coverDepth = 6
)

// Launch is the "projectile_fire" request. The client claims the origin, so that the projectile
// starts where the player saw it start.
type Launch struct {
	Origin    motion.Vec `json:"origin"`
	Direction motion.Vec `json:"direction"`
}

func (l Launch) check(c *game.Context, b *building) error {
	from := chest(c.Position())
	switch {
	case l.Direction.Length() < motion.Unit:
		return game.Refuse("invalid", "the direction has no length")
	case from.Distance(l.Origin) > originTolerance || wallBetween(c, from, l.Origin) || b.shelters(c, from, l.Origin):
		return game.Refuse("out_of_reach", "the origin must be within %d m of you, with no wall or tree between", originTolerance)
	case !c.Geometry().Bounds.Contains(l.Origin):
		return errOutOfBounds
	}
	return nil
}

func declareProjectiles(g *game.Game, h *health, b *building) {
	launcher := newCooldown(g, "launcher_ready_at", projectileEvery)
	shooter := game.NewTrait(g, "shooter", "", game.ServerOnly)
	// tail is a point behind the origin. It gives the heading at a hit, when the velocity is gone.
	tail := game.NewTrait(g, "projectile_tail", motion.Vec{}, game.ServerOnly)

	projectile := g.Type("projectile", shooter, tail).OnTimer("fizzle", (*game.Context).Remove)
	projectile.OnSpawn(func(c *game.Context) { c.After("fizzle", projectileLife) })
	projectile.OnHit(projectileGravity, func(c *game.Context, hit game.Hit) {
		if way := hit.Point.Sub(tail.Get(c)); way.Length() > 0 {
			hit = b.reachInside(c, game.Ray{
				From: hit.Point, To: hit.Point.Add(way.Scale(coverDepth / way.Length())),
				Ignore: func(e game.Entity) bool { return e.ID() == c.Origin() || h.dead(e) },
			}, hit)
		}
		h.strike(c, hit, damage{projectileDamage, shooter.Get(c)})
		c.Remove()
	})

	game.OnRequest(g, "projectile_fire", func(c *game.Context, l Launch) (Created, error) {
		// The projectile will start from a snapped place, which must not be on the far side of a thin wall.
		l.Origin = l.Origin.Snap()
		if err := l.check(c, b); err != nil {
			return Created{}, err
		}
		if !launcher.use(c) {
			return Created{}, game.Refuse("reloading", "you can fire one projectile every %v", projectileEvery)
		}
		velocity := l.Direction.Scale(projectileSpeed / l.Direction.Length())
		behind := l.Origin.Sub(velocity.Scale(1.0 / projectileSpeed))
		return Created{c.Spawn(projectile, l.Origin, game.Launched(velocity), game.OwnedBy(c.Owner()), shooter.Is(c.Name()), tail.Is(behind))}, nil
	})
}
