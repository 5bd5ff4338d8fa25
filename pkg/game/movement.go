package game

import (
	"errors"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/pkg/motion"
)

// Geometry returns all that blocks: the scene, and the shut solids other than the hook's own entity.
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
// A solid stays as open or shut as it is.
func (c *Context) SetMotion(state motion.State) {
	if state.Velocity != (motion.Vec{}) && !c.needMobile(c.state(), "have a velocity") {
		return
	}
	if c.isSolid(c.state()) {
		state.Stance = state.Stance&^(motion.Open|motion.Airborne) | c.state().Motion.Stance&motion.Open
	}
	if state.Position == c.Position() || c.needRoom("move") {
		c.turn().Edit(entity.ChangedMotion).Motion = state
	}
}

// AttachTo makes a parent that is in sight carry the entity, at an offset that turns with the
// parent's yaw. They cross borders together. The entity comes loose if the parent is removed.
// Together they hold at most 128 KiB; a hook that would attach or store more fails.
func (c *Context) AttachTo(parent ID, offset motion.Vec) { c.mount(parent, offset, false) }

// Control attaches a player to a vehicle, which the player's inputs move from then on.
func (c *Context) Control(vehicle ID, seat motion.Vec) { c.mount(vehicle, seat, true) }

func (c *Context) mount(parent ID, offset motion.Vec, controls bool) {
	if !c.needRoom("attach") || !c.needMobile(c.state(), "be attached") {
		return
	}
	if vehicle := c.world().Find(uint64(parent)); controls && vehicle != nil && !c.needMobile(vehicle, "be driven") {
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
