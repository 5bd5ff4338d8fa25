package game

import (
	"errors"
	"slices"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/pkg/motion"
)

// SpawnOption is something that an entity has from the start. [Trait.Is] gives one, too.
type SpawnOption struct{ apply func(*entity.Entity) error }

// OwnedBy gives an entity that is being spawned an owner.
func OwnedBy(player string) SpawnOption {
	return SpawnOption{func(e *entity.Entity) error {
		e.Owner = player
		return checkPlayers(player)
	}}
}

// Facing turns an entity that is being spawned.
func Facing(yaw float64) SpawnOption {
	return SpawnOption{func(e *entity.Entity) error {
		e.Motion.Yaw = yaw
		return nil
	}}
}

// Launched gives a projectile that is being spawned its velocity.
func Launched(velocity motion.Vec) SpawnOption {
	return SpawnOption{func(e *entity.Entity) error {
		e.Motion.Velocity = velocity
		return nil
	}}
}

// Lookup returns a type by name, such as one from the world file, or nil.
func (c *Context) Lookup(name string) *Type { return (&Game{c.world().Rules()}).Lookup(name) }

// Spawn makes an entity anywhere in the room. It exists once the hook has ended.
func (c *Context) Spawn(t *Type, at motion.Vec, options ...SpawnOption) ID {
	if t == nil || t.kind.Name == entity.PlayerType || t.kind.Name == entity.SceneType {
		c.Fail(errors.New("only a type that the game declares can be spawned"))
		return 0
	}
	return c.create(&entity.Entity{Type: t.kind.Name, Unborn: true}, at, options...)
}

func (c *Context) create(e *entity.Entity, at motion.Vec, options ...SpawnOption) ID {
	world := c.world()
	var err error
	e.ID, err = world.NewID()
	e.Seed, e.Origin, e.Motion.Position = c.Rand().Uint64(), c.state().ID, at
	for _, option := range options {
		err = errors.Join(err, option.apply(e))
	}
	for _, trait := range e.Traits {
		err = errors.Join(err, world.Rules().TypeOf(e).CheckHasTrait(trait.Name))
	}
	if !e.Motion.Valid() {
		err = errImpossible
	} else if e.Size() > entity.MaxEntityBytes {
		err = entity.ErrTooLarge
	}
	if err != nil {
		c.Fail(err)
		return 0
	}
	e.Motion = e.Motion.Snap()
	c.turn().Later(func() { world.Spawn(e) })
	return ID(e.ID)
}

var errImpossible = refusal.New(refusal.Invalid, "a position must be finite and within ±1,000 km")

// Remove ends the entity once the hook has ended. A player's character cannot be removed.
func (c *Context) Remove() {
	world, self := c.world(), c.state()
	if self.Player != nil || self.Type == entity.SceneType {
		c.Fail(errors.New("neither a player's character nor a room's scene entity can be removed"))
		return
	}
	c.turn().Later(func() { world.Remove(self.ID) })
}

// Claim is a handle on a way of taking up space. Of two claims that overlap exactly one wins,
// on whichever hosts they are made, and the volume is the winner's until it is removed or moves away.
//
// A request that makes a claim is answered once that is decided: as its hook said if the claim
// is won, and with the refusal "overlap" if not.
type Claim[T any] struct{ name string }

// NewClaim declares a claim. One of the hooks, either of which may be nil, runs on the entity that
// made the claim, with the data that it gave.
func NewClaim[T any](g *Game, name string, won, lost func(c *Context, data T)) *Claim[T] {
	adapt := func(hook func(*Context, T)) func(*entity.Turn, []byte) error {
		if hook == nil {
			return nil
		}
		return func(turn *entity.Turn, data []byte) error {
			value, err := decode[T](name, data)
			if err == nil {
				hook(contextOf(turn), value)
			}
			return err
		}
	}
	declare("claim", name, g.rules.Claims, entity.ClaimHooks{Won: adapt(won), Lost: adapt(lost)})
	return &Claim[T]{name}
}

// Spawn is [Context.Spawn] for an entity that exists only if it wins the volume, which must lie
// within 16 m of it. data may be built from the id that it will have.
func (cl *Claim[T]) Spawn(c *Context, volume motion.Box, t *Type, at motion.Vec, data func(ID) T, options ...SpawnOption) ID {
	return c.Spawn(t, at, append(slices.Clip(options), SpawnOption{func(e *entity.Entity) error {
		return cl.attach(c, e, volume, data(ID(e.ID)))
	}})...)
}

// Take claims a volume for the hook's own entity, in place of the one it has.
// If the volume is elsewhere, the won hook should teleport the entity there.
func (cl *Claim[T]) Take(c *Context, volume motion.Box, data T) {
	middle := volume.Min.Add(volume.Max).Scale(0.5)
	c.create(&entity.Entity{Type: entity.MarkerType}, middle, SpawnOption{func(e *entity.Entity) error {
		err := cl.attach(c, e, volume, data)
		if err == nil {
			e.Claim.MarkerFor, e.Claim.Outcome.Volume = c.state().ID, geo.BoxMessage(volume)
		}
		return err
	}})
}

func (cl *Claim[T]) attach(c *Context, e *entity.Entity, volume motion.Box, value T) error {
	at := e.Motion.Position
	reach := motion.Box{Min: at, Max: at}.Grow(entity.ClaimReach)
	if !reach.Contains(volume.Min) || !reach.Contains(volume.Max) || !volume.Overlaps(volume) {
		return refusal.New(refusal.Invalid, "a claim's volume must not be empty, and must lie within %d m of its entity", entity.ClaimReach)
	}
	if !c.world().Geometry().Bounds.Contains(at) {
		return refusal.New(refusal.Invalid, "that place is outside the scene")
	}
	data, err := encodeBounded(cl.name, value)
	e.Volume, e.Claim = &volume, &pb.Claim{Outcome: &pb.Parcel{To: c.state().ID, Name: cl.name, Data: data}}
	return err
}
