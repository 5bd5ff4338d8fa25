package area

import (
	"math"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/pkg/motion"
)

// This file has a resident's walk along its route. A route is only a plan: a walker learns that the scene
// has changed, or has solids that its last area could not see, by running into them. It then searches again.

const (
	// headwaySeconds is the time in which a walker must make half the headway that its speed promises.
	// One that slides along a wall still moves, but does not.
	headwaySeconds = 0.25
	// floorSlack is how far above or below a waypoint a walker may pass and be on its floor, in metres.
	floorSlack = 1
	// maxSearches ends a walk that would never end, such as one between two walls that no area sees both of.
	maxSearches = 32
)

// leg is the start of a route, kept beside its walker: following the route's pointers on every
// tick costs three cache misses.
type leg struct {
	of    *pb.Route
	to    motion.Vec
	speed float64
	// walker is nil until the resident walks in a level.
	walker *motion.Walker
	// movedX and movedZ add up the walker's steps in the ticks since its headway was last checked.
	movedX, movedZ float64
	ticks          uint32
	// exists is false if the route has no waypoint.
	exists, wantsSearch bool
}

func (r *resident) beginLeg() {
	route := r.Route
	r.leg = leg{of: route, walker: r.leg.walker, speed: route.Speed, wantsSearch: route.WantsSearch, exists: len(route.Waypoints) > 0}
	if r.leg.exists {
		r.leg.to = geo.Vec(route.Waypoints[0])
	}
}

func (as *actors) walk(r *resident) {
	a := as.area
	if r.leg.of != r.Route {
		r.beginLeg()
	}
	if r.leg.wantsSearch {
		a.searches.ask(r)
	}
	if !r.leg.exists {
		as.stand(r)
		return
	}
	g, from := a.geometry(), r.Motion.Position
	var next motion.State
	var arrived bool
	if g.HasLevel() {
		if r.leg.walker == nil {
			r.leg.walker = &motion.Walker{}
		}
		next, arrived = r.leg.walker.Walk(r.Motion, r.leg.to, r.leg.speed, a.Scene.TickRate, g)
	} else {
		next, arrived = motion.Walk(r.Motion, r.leg.to, r.leg.speed, a.Scene.TickRate, g)
	}
	stuck := next.Position == from
	slow := r.leg.isSlow(from, &next, a.Scene.TickRate)
	as.move(r, &next)
	switch {
	case r.Route != r.leg.of:
		// The move has ended the walk.
	case arrived && stuck:
		as.passWaypoint(r)
	case arrived:
		as.comeToWaypoint(r)
	case stuck || slow:
		as.searchAgain(r)
	}
}

// isWalkingOnGround is true of a resident whose last step along its route has ended on the ground, or on something.
func (r *resident) isWalkingOnGround() bool {
	return r.Route != nil && r.leg.of == r.Route && r.Motion.Velocity != (motion.Vec{}) && r.Motion.Stance&motion.Airborne == 0
}

// isSlow notes a step, and now and then reports that the latest ones have brought the waypoint too little nearer.
func (l *leg) isSlow(from motion.Vec, next *motion.State, tickRate int) bool {
	l.movedX += next.Position.X - from.X
	l.movedZ += next.Position.Z - from.Z
	l.ticks++
	if float64(l.ticks) < headwaySeconds*float64(tickRate) {
		return false
	}
	moved := motion.Vec{X: l.movedX, Z: l.movedZ}
	promised := l.speed * float64(l.ticks) / float64(tickRate)
	l.movedX, l.movedZ, l.ticks = 0, 0, 0
	way := motion.Vec{X: l.to.X - from.X, Z: l.to.Z - from.Z}
	return next.Stance&motion.Airborne == 0 && 2*moved.Dot(way) < promised*way.Length()
}

// stand is the walk of one who has no waypoint. It waits for its search, or else has nowhere to go.
func (as *actors) stand(r *resident) {
	a := as.area
	if !r.leg.wantsSearch {
		as.endWalk(r)
		return
	}
	if r.coasting() {
		next, _ := motion.Walk(r.Motion, r.Motion.Position, r.leg.speed, a.Scene.TickRate, a.geometry())
		as.move(r, &next)
	}
}

// comeToWaypoint is for a walker who has just come above or below its waypoint, if not to it.
func (as *actors) comeToWaypoint(r *resident) {
	a := as.area
	height, waypoint := r.Motion.Position.Y, r.leg.to
	isLast := len(r.Route.Waypoints) == 1
	switch onFloor := math.Abs(height-waypoint.Y) <= floorSlack; {
	case r.Motion.Stance&motion.Airborne != 0 && (!isLast || !onFloor):
		// The next leg starts from where it lands.
	case onFloor || !a.settings.Physics:
		as.passWaypoint(r)
	case isLast && math.Abs(height-a.geometry().Ground(waypoint)) <= floorSlack:
		// The goal is as the game gave it, which may be in the air or under the terrain.
		as.passWaypoint(r)
	default:
		as.searchAgain(r)
	}
}

func (as *actors) passWaypoint(r *resident) {
	switch {
	case len(r.Route.Waypoints) > 1:
		route := entity.CopyRoute(r.Route)
		route.Waypoints = route.Waypoints[1:]
		as.setRoute(r, route)
	case r.Route.Continues || r.Route.WantsSearch:
		as.searchAgain(r)
	default:
		as.endWalk(r)
	}
}

// searchAgain drops a walker's waypoints, and has it wait for new ones.
func (as *actors) searchAgain(r *resident) {
	if r.Route.Searches >= maxSearches {
		r.FallsShort = true
		as.endWalk(r)
		return
	}
	route := entity.CopyRoute(r.Route)
	route.Goal = geo.Vector(entity.GoalOf(route))
	route.Waypoints = nil
	route.WantsSearch = true
	as.setRoute(r, route)
}

// plan makes the search that a walker's route wants.
func (as *actors) plan(r *resident) {
	a := as.area
	route := entity.CopyRoute(r.Route)
	route.Searches++
	goal := entity.GoalOf(route)
	path, complete := a.searches.run(a.geometry(), r.Motion.Position, goal)
	r.FollowPath(route, goal, path, complete)
	r.beginLeg()
	a.core.Journal.MarkUnsaved(&r.Resident, entity.ChangedVolatile)
}

func (as *actors) endWalk(r *resident) {
	as.setRoute(r, nil)
	if r.Kind.Arrive != nil {
		_ = as.area.core.Hooks.Run(&r.Resident, "arrive", "", r.Kind.Arrive)
	}
}

func (as *actors) setRoute(r *resident, route *pb.Route) {
	r.Route = route
	as.area.core.Journal.MarkUnsaved(&r.Resident, entity.ChangedVolatile)
}
