package game

import "github.com/areamesh/areamesh/pkg/motion"

// sightHeight is how far above two places CanSee looks, in metres.
const sightHeight = 1

// LineOfSight reports whether no obstacle or terrain lies between two points, at most 1,000 m apart.
// Entities hide nothing; [Context.Raycast] meets those too.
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
func (c *Context) CanSee(place motion.Vec) bool {
	up := motion.Vec{Y: sightHeight}
	return c.LineOfSight(c.Position().Add(up), place.Add(up))
}
