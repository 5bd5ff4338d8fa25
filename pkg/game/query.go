package game

import (
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/pkg/motion"
)

// maxReach bounds queries and rays, in metres. They see other areas' entities only as far as
// the scene's ghost_range.
const maxReach = 1000

// Find returns an entity, if it is in this area, within ghost range, or seen by the whole room.
func (c *Context) Find(id ID) (Entity, bool) {
	e := c.world().Find(uint64(id))
	return viewOf(e), e != nil
}

// Nearby returns the other entities within a radius of the hook's own, nearest first.
func (c *Context) Nearby(radius float64) []Entity { return c.Around(c.Position(), radius) }

// Around returns the other entities within a radius of a point, nearest first.
func (c *Context) Around(center motion.Vec, radius float64) []Entity {
	if !center.Valid() || !(radius >= 0) {
		c.Fail(errBadPosition)
		return nil
	}
	return c.others(c.world().Nearby(center, min(radius, maxReach)))
}

// All returns the other entities of a type that the whole room sees, in order of id.
func (c *Context) All(t *Type) []Entity { return c.others(c.world().Everywhere(t.kind.Name)) }

func (c *Context) others(found []*entity.Entity) []Entity {
	others := make([]Entity, 0, len(found))
	for _, e := range found {
		if e != c.state() {
			others = append(others, viewOf(e))
		}
	}
	return others
}

// Hit is where a ray or a projectile ends.
type Hit struct {
	Point motion.Vec
	// Entity is what was hit, if IsEntity. Otherwise it was the scene.
	Entity   Entity
	IsEntity bool
}

func hitOf(hit entity.Hit) Hit { return Hit{hit.Point, viewOf(hit.Entity), hit.Entity != nil} }

// Ray is a line to test against the scene and against entities that have a size.
type Ray struct {
	From, To motion.Vec
	// ViewTick, from a player's input, puts entities back where that player saw them, by at most
	// 250 ms. With 0 they are where they are now.
	ViewTick float64
	// Ignore, if set, lets the ray through entities. It always passes the hook's own.
	Ignore func(Entity) bool
}

// Raycast returns the first thing that a ray meets. If it meets nothing, the point is its end.
func (c *Context) Raycast(ray Ray) (Hit, bool) {
	if !ray.From.Valid() || !ray.To.Valid() || ray.From.Distance(ray.To) > maxReach {
		c.Fail(Refuse("invalid", "a ray is finite and at most %d m long", maxReach))
		return Hit{}, false
	}
	hit, ok := c.world().Raycast(ray.From, ray.To, ray.ViewTick, func(e *entity.Entity) bool {
		return e == c.state() || ray.Ignore != nil && ray.Ignore(viewOf(e))
	})
	return hitOf(hit), ok
}

// sightHeight is how far above two places CanSee looks, in metres.
const sightHeight = 1

// LineOfSight reports whether neither the scene nor a shut solid lies between two points, at most 1,000 m apart.
// Other entities hide nothing; [Context.Raycast] meets those too.
func (c *Context) LineOfSight(from, to motion.Vec) bool {
	if !from.Valid() || !to.Valid() || from.Distance(to) > maxReach {
		c.Fail(Refuse("invalid", "a line of sight is finite and at most %d m long", maxReach))
		return false
	}
	share, hit := c.Geometry().Raycast(from, to)
	return !hit || share >= 1
}

// CanSee reports whether the hook's entity has a line of sight to something that stands at a place,
// such as a sender's position. The line runs 1 m above both, so a step or a bump hides nothing.
// A solid that stands at the place does not hide itself.
func (c *Context) CanSee(place motion.Vec) bool {
	up := motion.Vec{Y: sightHeight}
	from, to := c.Position().Add(up), place.Add(up)
	return c.LineOfSight(from, to) || c.turn().Failure() == nil && c.seesSolidAt(from, to, place)
}
