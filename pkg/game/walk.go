package game

import (
	"fmt"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/pkg/motion"
)

// maxRouteSpeed bounds a walk, in metres a second.
const maxRouteSpeed = 100

// WalkTo starts an entity other than a player on a path around obstacles, at a speed in metres a
// second. It reports whether the entity will get there, to the floor that [motion.Geometry.Path]
// takes the place to mean. If not, it goes as near as it can. The arrive hook runs when the walk ends.
//
// The answer holds for the scene as the area sees it now. A walker that meets a solid which is new, or was
// out of sight, looks for a way round. WalkTo searches at once, however long that takes; [Context.HeadFor] does not.
func (c *Context) WalkTo(to motion.Vec, speed float64) bool {
	if !c.mayWalk("WalkTo", to, speed) {
		return false
	}
	path, complete := c.world().Search(c.Position(), to)
	c.turn().Edit(entity.ChangedVolatile).FollowPath(&pb.Route{Speed: speed}, to, path, complete)
	// An entity that is carried, or in an area without AI, keeps the route but does not walk.
	return complete && c.Parent() == 0 && c.world().Settings().AI
}

// HeadFor is WalkTo without an answer. The path is searched for when the area's budget allows, which is
// by the next tick unless many want one. Meanwhile the entity counts as walking, and keeps to the path that it had.
func (c *Context) HeadFor(to motion.Vec, speed float64) {
	if !c.mayWalk("HeadFor", to, speed) {
		return
	}
	e := c.turn().Edit(entity.ChangedVolatile)
	e.Route = &pb.Route{Waypoints: e.Route.GetWaypoints(), Speed: speed, Goal: geo.Vector(to), WantsSearch: true}
	e.FallsShort = false
}

func (c *Context) mayWalk(method string, to motion.Vec, speed float64) bool {
	if !to.Valid() || !(speed > 0 && speed <= maxRouteSpeed) || c.Self().IsPlayer() {
		c.Fail(fmt.Errorf("%s needs an entity that is not a player, a finite place and a speed above 0 and up to 100", method))
		return false
	}
	return c.needRoom("walk") && c.needMobile(c.state(), "walk")
}

// WalkingTo returns where the entity is walking, and whether it is.
func (c *Context) WalkingTo() (motion.Vec, bool) {
	route := c.state().Route
	switch {
	case route.GetWantsSearch() || route.GetContinues():
		return entity.GoalOf(route), true
	case len(route.GetWaypoints()) == 0:
		return motion.Vec{}, false
	}
	return geo.Vec(route.Waypoints[len(route.Waypoints)-1]), true
}

// FallsShort reports that no way was found to the goal of the entity's latest walk, so that it ends, or has
// ended, as near as it could get. In the arrive hook, this tells being stopped from arriving.
func (c *Context) FallsShort() bool { return c.state().FallsShort }

// Stop ends a walk, without the arrive hook.
func (c *Context) Stop() {
	if c.state().Route != nil {
		c.turn().Edit(entity.ChangedVolatile).Route = nil
	}
}
