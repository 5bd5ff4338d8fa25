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
)

// Launch is the "projectile_fire" request. The client claims the origin, so that the projectile
// starts where the player saw it start.
type Launch struct {
	Origin    motion.Vec `json:"origin"`
	Direction motion.Vec `json:"direction"`
}

func (l Launch) check(c *game.Context) error {
	from := chest(c.Position())
	switch {
	case l.Direction.Length() < motion.Unit:
		return game.Refuse("invalid", "the direction has no length")
	case from.Distance(l.Origin) > originTolerance || walled(c, from, l.Origin):
		return game.Refuse("out_of_reach", "the origin must be within %d m of you, with no wall between", originTolerance)
	case !c.Geometry().Bounds.Contains(l.Origin):
		return errOutOfBounds
	}
	return nil
}

func declareProjectiles(g *game.Game, h *health) {
	launcher := newCooldown(g, "launcher_ready_at", projectileEvery)
	shooter := game.NewTrait(g, "shooter", "", game.ServerOnly)

	projectile := g.Type("projectile", shooter).OnTimer("fizzle", (*game.Context).Remove)
	projectile.OnSpawn(func(c *game.Context) { c.After("fizzle", projectileLife) })
	projectile.OnHit(projectileGravity, func(c *game.Context, hit game.Hit) {
		h.strike(c, hit, damage{projectileDamage, shooter.Get(c)})
		c.Remove()
	})

	game.OnRequest(g, "projectile_fire", func(c *game.Context, l Launch) (Created, error) {
		if h.dead(c) {
			return Created{}, errDead
		}
		if err := l.check(c); err != nil {
			return Created{}, err
		}
		if !launcher.use(c) {
			return Created{}, game.Refuse("reloading", "you can fire one projectile every %v", projectileEvery)
		}
		velocity := l.Direction.Scale(projectileSpeed / l.Direction.Length())
		return Created{c.Spawn(projectile, l.Origin, game.Launched(velocity), game.OwnedBy(c.Owner()), shooter.Is(c.Name()))}, nil
	})
}
