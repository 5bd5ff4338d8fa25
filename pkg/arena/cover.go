package arena

import (
	"slices"

	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/motion"
)

func body(e game.Entity) motion.Box {
	const width = 2 * motion.CharacterRadius
	return motion.Standing(e.Position(), motion.Vec{X: width, Y: motion.CharacterHeight, Z: width})
}

// occupied reports whether a player stands in a volume.
func occupied(c *game.Context, volume motion.Box) bool {
	near := c.Around(volume.Min, volume.Min.Distance(volume.Max)+2*motion.CharacterHeight)
	return slices.ContainsFunc(append(near, c.Self()), func(e game.Entity) bool {
		return e.IsPlayer() && body(e).Overlaps(volume)
	})
}

// volume returns the space that an entity takes up, if it is a placed thing that characters walk through.
func (b *building) volume(e game.Entity) (motion.Box, bool) {
	return motion.Standing(e.Position(), b.placeables[e.Type()].size), b.isTree(e)
}

// isTree is true of the placed things that are not solid.
func (b *building) isTree(e game.Entity) bool {
	return b.isPlaced(e) && !b.placeables[e.Type()].solid
}

// reachInside returns a hit on whoever stands inside the tree that a ray hit, or else the hit as it is.
// Characters walk through trees, so one is cover only for those behind it.
func (b *building) reachInside(c *game.Context, ray game.Ray, hit game.Hit) game.Hit {
	if !hit.IsEntity || !b.isTree(hit.Entity) {
		return hit
	}
	// passing casts the ray again, through the entities that passes picks.
	passing := func(passes func(game.Entity) bool) game.Hit {
		further := ray
		further.Ignore = func(e game.Entity) bool { return passes(e) || ray.Ignore(e) }
		found, _ := c.Raycast(further)
		return found
	}
	target := passing(b.isTree)
	if !target.IsEntity {
		return hit
	}
	reached := passing(func(e game.Entity) bool {
		// The point counts too, because a rewound target may have walked on since.
		volume, isTree := b.volume(e)
		return isTree && (volume.Overlaps(body(target.Entity)) || volume.Contains(target.Point))
	})
	if reached.IsEntity && reached.Entity.ID() == target.Entity.ID() {
		return reached
	}
	return hit
}

// shelters reports whether a tree lies between two points, other than one that the hook's player or the second point is in.
func (b *building) shelters(c *game.Context, from, to motion.Vec) bool {
	hit, _ := c.Raycast(game.Ray{From: from, To: to, Ignore: func(e game.Entity) bool {
		volume, isTree := b.volume(e)
		return !isTree || volume.Overlaps(body(c.Self())) || volume.Contains(to)
	}})
	return hit.IsEntity
}
