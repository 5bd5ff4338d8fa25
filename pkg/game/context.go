package game

import (
	"errors"
	"math/rand/v2"
	"slices"

	"github.com/areamesh/areamesh/internal/entity"
	"github.com/areamesh/areamesh/internal/refusal"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
)

// ID identifies an entity for its whole life.
type ID uint64

// Readable is an entity whose traits and records can be read.
type Readable interface{ state() *entity.Entity }

// Context is a running hook's hold on its own entity and on the world. It is valid until the hook
// returns. If the hook fails or panics, nothing that it did takes effect.
type Context entity.Turn

func contextOf(turn *entity.Turn) *Context { return (*Context)(turn) }
func (c *Context) turn() *entity.Turn      { return (*entity.Turn)(c) }
func (c *Context) state() *entity.Entity   { return c.turn().Self() }

// ID returns the entity's id.
func (c *Context) ID() ID { return ID(c.state().ID) }

// Owner returns the id of the player who owns the entity, or "". Players own their characters.
func (c *Context) Owner() string { return c.state().Owner }

// Name returns a player's name, or "" for any other entity.
func (c *Context) Name() string { return c.state().Player.GetName() }

// Position returns where the entity is.
func (c *Context) Position() motion.Vec { return c.state().Motion.Position }

// Tick returns the room's tick.
func (c *Context) Tick() uint64 { return c.turn().World().Tick() }

// Rand returns the only source of randomness that a hook may use.
func (c *Context) Rand() *rand.Rand { return c.turn().World().Rand() }

// Teleport puts the entity somewhere else in its room, at rest. Nobody sees it in between.
func (c *Context) Teleport(to motion.Vec) {
	m := &c.turn().Edit(entity.ChangedMotion | entity.ChangedDurable).Motion
	m.Position, m.Velocity, m.Teleports = to, motion.Vec{}, m.Teleports+1
}

// SpawnOption is something that an entity has from the start.
type SpawnOption struct{ apply func(*entity.Entity) error }

// OwnedBy gives an entity that is being spawned an owner.
func OwnedBy(player string) SpawnOption {
	return SpawnOption{func(e *entity.Entity) error {
		e.Owner = player
		return checkPlayers(player)
	}}
}

// Spawn makes an entity, which exists once the hook has ended.
func (c *Context) Spawn(t *Type, at motion.Vec, options ...SpawnOption) ID {
	turn := c.turn()
	id, err := turn.World().NewID()
	e := &entity.Entity{ID: id, Type: t.kind.Name, Unborn: true}
	e.Motion.Position = at.Snap()
	for _, option := range options {
		err = errors.Join(err, option.apply(e))
	}
	if e.Type == entity.PlayerType {
		err = errors.New("only a login makes a player")
	} else if !at.Valid() {
		err = refusal.New(refusal.Invalid, "a position must be finite and within ±1,000 km")
	}
	if err != nil {
		turn.Fail(err)
		return 0
	}
	turn.Later(func() { turn.World().Spawn(e) })
	return ID(id)
}

// Remove ends the entity once the hook has ended. A player's character cannot be removed.
func (c *Context) Remove() {
	turn, self := c.turn(), c.state()
	if self.Player != nil {
		turn.Fail(errors.New("a player's character cannot be removed"))
		return
	}
	turn.Later(func() { turn.World().Remove(self.ID) })
}

// maxAudience bounds the players that an entity can be hidden from or shown to by name.
const maxAudience = 1024

func checkPlayers(players ...string) error {
	if len(players) > maxAudience {
		return errors.New("an audience names at most 1,024 players")
	}
	for _, player := range players {
		if player != "" && !validName.MatchString("p"+player) {
			return refusal.New(refusal.Invalid, "%q is not a player id", player)
		}
	}
	return nil
}

// HideFrom shows the entity to everyone but these players. With none, everyone sees it.
// Nothing about an entity reaches a client that it is hidden from. Players always see themselves.
func (c *Context) HideFrom(players ...string) { c.setAudience(players, false) }

// ShowOnlyTo hides the entity from everyone but these players.
func (c *Context) ShowOnlyTo(players ...string) { c.setAudience(players, true) }

func (c *Context) setAudience(players []string, only bool) {
	if err := checkPlayers(players...); err != nil {
		c.turn().Fail(err)
		return
	}
	e := c.turn().EditHeader()
	if e.Audience = nil; only || len(players) > 0 {
		e.Audience = &schemas.Audience{Players: slices.Clone(players), Only: only}
	}
}
