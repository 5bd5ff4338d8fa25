package game

import (
	"errors"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/pkg/motion"
)

// maxRouteSpeed bounds WalkTo, in metres a second.
const maxRouteSpeed = 100

// Geometry returns the scene's obstacles and terrain.
func (c *Context) Geometry() *motion.Geometry { return c.world().Geometry() }

// SpawnPoint returns one of the scene's spawn points, at random, at the height of the ground there.
func (c *Context) SpawnPoint() motion.Vec {
	points := c.world().Scene().SpawnPoints
	return c.Geometry().Stand(geo.Point(points[c.Rand().IntN(len(points))]))
}

// Teleport puts the entity somewhere else in its room, at rest and detached.
// Nobody sees or hits it in between. A place under the ground stands for the ground above it.
func (c *Context) Teleport(to motion.Vec) {
	if !c.needRoom("teleport") {
		return
	}
	c.Detach()
	e := c.turn().Edit(entity.ChangedMotion | entity.ChangedDurable)
	e.Route = nil
	if to.Valid() {
		to = c.Geometry().Bounds.Clamp(to)
		to.Y = max(to.Y, c.Geometry().Ground(to))
	}
	m := &e.Motion
	m.Position = to
	m.Velocity = motion.Vec{}
	m.Teleports++
	if e.Player != nil && to.Y > c.Geometry().Ground(to) {
		m.Stance |= motion.Airborne
	}
}

// Face turns the entity. A player's next input turns them back.
func (c *Context) Face(yaw float64) { c.turn().Edit(entity.ChangedMotion).Motion.Yaw = yaw }

// SetMotion replaces the entity's whole motion, as for a knock-back or a refill of predicted stamina.
func (c *Context) SetMotion(state motion.State) {
	if state.Position == c.Position() || c.needRoom("move") {
		c.turn().Edit(entity.ChangedMotion).Motion = state
	}
}

// WalkTo starts an entity other than a player on a path around obstacles, at a speed in metres a
// second. It reports whether the entity will get there, to the floor that [motion.Geometry.Path]
// takes the place to mean. If not, it goes as near as it can. The arrive hook runs when the walk ends.
func (c *Context) WalkTo(to motion.Vec, speed float64) bool {
	if !to.Valid() || !(speed > 0 && speed <= maxRouteSpeed) || c.Self().IsPlayer() {
		c.Fail(errors.New("WalkTo needs an entity that is not a player, a finite place and a speed above 0 and up to 100"))
		return false
	}
	waypoints, complete := c.Geometry().Path(c.Position(), to)
	route := &pb.Route{Speed: speed}
	for _, waypoint := range waypoints {
		route.Waypoints = append(route.Waypoints, geo.Vector(waypoint))
	}
	c.turn().Edit(entity.ChangedVolatile).Route = route
	// An entity that is carried, or in an area without AI, keeps the route but does not walk.
	return complete && c.Parent() == 0 && c.world().Settings().AI
}

// WalkingTo returns where the entity is walking, and whether it is.
func (c *Context) WalkingTo() (motion.Vec, bool) {
	waypoints := c.state().Route.GetWaypoints()
	if len(waypoints) == 0 {
		return motion.Vec{}, false
	}
	return geo.Vec(waypoints[len(waypoints)-1]), true
}

// Stop ends a walk, without the arrive hook.
func (c *Context) Stop() {
	if c.state().Route != nil {
		c.turn().Edit(entity.ChangedVolatile).Route = nil
	}
}

// AttachTo makes a parent that is in sight carry the entity, at an offset that turns with the
// parent's yaw. They cross borders together. The entity comes loose if the parent is removed.
// Together they hold at most 128 KiB; a hook that would attach or store more fails.
func (c *Context) AttachTo(parent ID, offset motion.Vec) { c.mount(parent, offset, false) }

// Control attaches a player to a vehicle, which the player's inputs move from then on.
func (c *Context) Control(vehicle ID, seat motion.Vec) { c.mount(vehicle, seat, true) }

func (c *Context) mount(parent ID, offset motion.Vec, controls bool) {
	if !c.needRoom("attach") {
		return
	}
	if parent == c.ID() || parent == 0 || !(offset.Length() <= 100) || controls && !c.Self().IsPlayer() {
		c.Fail(errors.New("an entity attaches to another, within 100 m of it; only a player controls one"))
		return
	}
	e := c.turn().Edit(entity.ChangedDurable | entity.ChangedMount)
	e.Mount = &pb.Mount{Parent: uint64(parent), Offset: geo.Vector(offset), Controls: controls}
	e.Route = nil
}

// Parent returns what the entity is attached to, or 0.
func (c *Context) Parent() ID { return ID(c.state().Mount.GetParent()) }

// Detach ends AttachTo or Control.
func (c *Context) Detach() {
	if c.Parent() != 0 && c.needRoom("detach") {
		c.turn().Edit(entity.ChangedDurable | entity.ChangedMotion).Detach()
	}
}
