package entity

import (
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
)

// MaxWaypoints bounds a stored route. The rest of a longer path is searched for again when its turn comes.
const MaxWaypoints = 128

// GoalOf returns the place that the game asked a walker to go to.
func GoalOf(route *pb.Route) motion.Vec {
	if route.Goal == nil && len(route.Waypoints) > 0 {
		return geo.Vec(route.Waypoints[len(route.Waypoints)-1])
	}
	return geo.Vec(route.Goal)
}

// CopyRoute returns a route for changing, since an entity's own never changes in place. The two share their waypoints.
func CopyRoute(route *pb.Route) *pb.Route {
	copied := &pb.Route{
		Waypoints: route.Waypoints, Speed: route.Speed, Goal: route.Goal,
		WantsSearch: route.WantsSearch, Continues: route.Continues, Searches: route.Searches,
	}
	copied.ProtoReflect().SetUnknown(route.ProtoReflect().GetUnknown())
	return copied
}

// FollowPath fills a new or copied route with the result of a search for a goal, and gives it to the entity.
func (e *Entity) FollowPath(route *pb.Route, goal motion.Vec, path []motion.Vec, complete bool) {
	route.WantsSearch = false
	route.Continues = len(path) > MaxWaypoints
	path = path[:min(len(path), MaxWaypoints)]
	route.Waypoints = make([]*schemas.Vector, len(path))
	for i, waypoint := range path {
		route.Waypoints[i] = geo.Vector(waypoint)
	}
	route.Goal = nil
	if len(path) == 0 || path[len(path)-1] != goal {
		route.Goal = geo.Vector(goal)
	}
	e.Route = route
	e.FallsShort = !complete
}
