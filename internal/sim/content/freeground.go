package content

import (
	"github.com/areamesh/areamesh/internal/model/floors"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/sim/untyped"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/motion"
)

const (
	placeTries = 32
	// In a level, each miss draws the next try nearer to the centre, whose room may be much smaller than the radius.
	radiusAfterMiss = 0.9
	// placeSearches bounds the searches for one place.
	placeSearches = 4
)

var characterSize = motion.Vec{X: 2 * motion.CharacterRadius, Y: motion.CharacterHeight, Z: 2 * motion.CharacterRadius}

// placeFor picks a place for one of a spawn's entities. A solid without a radius is a part of the
// level, such as a gate, and so is not moved aside by the walls that it adjoins.
func placeFor(c *game.Context, p *spawnPlan) motion.Vec {
	at := geo.Point(p.At)
	if p.Radius > 0 || !c.Lookup(p.Type).IsSolid() {
		return freeGround(c, at, p.Radius)
	}
	at.Y = c.Geometry().WithoutSolids().Ground(at)
	return at
}

// freeGround picks a place within a radius where a character can stand.
func freeGround(c *game.Context, center motion.Vec, radius float64) motion.Vec {
	g := c.Geometry()
	if g.HasLevel() {
		return freeFloor(c, g.Stand(center), radius)
	}
	for range placeTries {
		p, inside := drawAround(c, center, radius)
		p.Y = g.Ground(p)
		if inside && !g.Blocked(motion.Standing(p, characterSize)) {
			return p
		}
	}
	return g.Free(g.Bounds.Clamp(center), g.Bounds)
}

// freeFloor is freeGround in a level. The place is on the centre's floor, and is under a roof if and only if the centre is.
// A path leads to it, since the inside of a rock or a thick wall is as empty as any room.
func freeFloor(c *game.Context, center motion.Vec, radius float64) motion.Vec {
	g := c.Geometry()
	indoors := floors.IsCovered(g, center)
	searches := 0
	for tries := 0; tries < placeTries && searches < placeSearches; tries++ {
		p, inside := drawAround(c, center, radius)
		if !inside {
			continue
		}
		p, onFloor := floors.Follow(g, center, p)
		if onFloor && floors.IsCovered(g, p) == indoors {
			if _, connected := untyped.TurnOf(c).World().Search(center, p); connected {
				return p
			}
			searches++
		}
		radius *= radiusAfterMiss
	}
	return center
}

// mayPlaceMore is false if the next place would take searches that the tick has no budget for.
func mayPlaceMore(c *game.Context) bool {
	return !c.Geometry().HasLevel() || untyped.TurnOf(c).World().MaySearch()
}

// drawAround draws a point at the centre's height, and reports whether it is within the radius and the scene.
func drawAround(c *game.Context, center motion.Vec, radius float64) (p motion.Vec, inside bool) {
	// Drawn from a square, as sines differ between processors and would spoil a replay.
	offset := motion.Vec{X: c.Rand().Float64() - 0.5, Z: c.Rand().Float64() - 0.5}.Scale(2)
	p = center.Add(offset.Scale(radius))
	g := c.Geometry()
	return p, offset.Length() <= 1 && g.Bounds.Contains(motion.Vec{X: p.X, Y: g.Ground(p), Z: p.Z})
}
