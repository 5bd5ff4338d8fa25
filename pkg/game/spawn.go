package game

import (
	"errors"
	"fmt"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/pkg/motion"
)

// SpawnOption is something that an entity has from the start. [Trait.Is] gives one, too.
type SpawnOption entity.Option

func spawnOption(apply func(*entity.Entity) error) SpawnOption {
	return SpawnOption(entity.NewOption(apply))
}

// OwnedBy gives an entity that is being spawned an owner.
func OwnedBy(player string) SpawnOption {
	return spawnOption(func(e *entity.Entity) error {
		e.Owner = player
		return checkPlayers(player)
	})
}

// Facing turns an entity that is being spawned.
func Facing(yaw float64) SpawnOption {
	return spawnOption(func(e *entity.Entity) error {
		e.Motion.Yaw = yaw
		return nil
	})
}

// Launched gives a projectile that is being spawned its velocity.
func Launched(velocity motion.Vec) SpawnOption {
	return spawnOption(func(e *entity.Entity) error {
		e.Motion.Velocity = velocity
		return nil
	})
}

// Lookup returns a type by name, such as one from the world file, or nil.
func (c *Context) Lookup(name string) *Type { return gameOf(c.world().Rules()).Lookup(name) }

// Spawn makes an entity anywhere in the room. It exists once the hook has ended.
func (c *Context) Spawn(t *Type, at motion.Vec, options ...SpawnOption) ID {
	if t == nil || t.kind.Name == entity.PlayerType || t.kind.Name == entity.SceneType {
		c.Fail(errors.New("only a type that the game declares can be spawned"))
		return 0
	}
	if t.kind.Keyed {
		c.Fail(fmt.Errorf("a %s is keyed, so it is not spawned: the first message to its key makes it", t.kind.Name))
		return 0
	}
	return c.create(&entity.Entity{Type: t.kind.Name, Unborn: true}, at, options...)
}

func (c *Context) create(e *entity.Entity, at motion.Vec, options ...SpawnOption) ID {
	world := c.world()
	if e.Parcel == nil && !c.needRoom("spawn or claim") {
		return 0
	}
	var err error
	e.ID, err = world.NewID()
	e.Seed = c.Rand().Uint64()
	e.Origin = c.state().ID
	e.Motion.Position = at
	err = errors.Join(err, c.furnish(e, options))
	if !e.Motion.Valid() {
		err = errBadPosition
	} else if e.Size() > entity.MaxEntityBytes {
		err = entity.ErrTooLarge
	}
	if err != nil {
		c.Fail(err)
		return 0
	}
	if e.Motion.Velocity != (motion.Vec{}) && !c.needMobile(e, "be launched") {
		return 0
	}
	e.Motion = e.Motion.Snap()
	c.turn().Later(func() { world.Spawn(e) })
	return ID(e.ID)
}

var errBadPosition = refusal.New(refusal.Invalid, "a position must be finite and within ±1,000 km")

// Remove ends the entity once the hook has ended. A player's character cannot be removed.
// A keyed entity loses all that it has, and the next message to its key makes a new one.
func (c *Context) Remove() {
	world, self := c.world(), c.state()
	if self.Player != nil || self.Type == entity.SceneType {
		c.Fail(errors.New("neither a player's character nor a room's scene entity can be removed"))
		return
	}
	c.turn().Later(func() { world.Remove(self.ID) })
}
