package game

import (
	"slices"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/pkg/motion"
)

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
	noteSharedHook(g, "claim", name, won)
	noteSharedHook(g, "claim", name, lost)
	declare("claim", name, g.rules().Claims, entity.ClaimHooks{Won: adapt(won), Lost: adapt(lost)})
	return &Claim[T]{name}
}

// Spawn is [Context.Spawn] for an entity that exists only if it wins the volume, which must lie
// within 16 m of it. data may be built from the id that it will have.
func (cl *Claim[T]) Spawn(c *Context, volume motion.Box, t *Type, at motion.Vec, data func(ID) T, options ...SpawnOption) ID {
	return c.Spawn(t, at, append(slices.Clip(options), spawnOption(func(e *entity.Entity) error {
		return cl.attach(c, e, volume, data(ID(e.ID)))
	}))...)
}

// Take claims a volume for the hook's own entity, in place of the one it has.
// If the volume is elsewhere, the won hook should teleport the entity there.
func (cl *Claim[T]) Take(c *Context, volume motion.Box, data T) {
	middle := volume.Min.Add(volume.Max).Scale(0.5)
	c.create(&entity.Entity{Type: entity.MarkerType}, middle, spawnOption(func(e *entity.Entity) error {
		err := cl.attach(c, e, volume, data)
		if err == nil {
			e.Claim.MarkerFor = c.state().ID
			e.Claim.Outcome.Volume = geo.BoxMessage(volume)
		}
		return err
	}))
}

func (cl *Claim[T]) attach(c *Context, e *entity.Entity, volume motion.Box, value T) error {
	at := e.Motion.Position
	reach := motion.Box{Min: at, Max: at}.Grow(entity.ClaimReach)
	empty := !volume.Overlaps(volume)
	if !reach.Contains(volume.Min) || !reach.Contains(volume.Max) || empty {
		return refusal.New(refusal.Invalid, "a claim's volume must not be empty, and must lie within %d m of its entity", entity.ClaimReach)
	}
	if !c.world().Geometry().Bounds.Contains(at) {
		return refusal.New(refusal.Invalid, "that place is outside the scene")
	}
	data, err := encodeBounded(cl.name, value)
	e.Volume = &volume
	e.Claim = &pb.Claim{Outcome: &pb.Parcel{To: c.state().ID, Name: cl.name, Data: data}}
	return err
}
