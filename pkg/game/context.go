package game

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
)

// Context gives a running hook its own entity and the world. It is valid until the hook
// returns. If the hook fails or panics, nothing that it did takes effect.
type Context entity.Turn

func contextOf(turn *entity.Turn) *Context { return (*Context)(turn) }
func (c *Context) turn() *entity.Turn      { return (*entity.Turn)(c) }
func (c *Context) state() *entity.Entity   { return c.turn().Self() }
func (c *Context) world() entity.World     { return c.turn().World() }

// Self returns the hook's own entity.
func (c *Context) Self() Entity { return viewOf(c.state()) }

// ID returns the entity's id.
func (c *Context) ID() ID { return c.Self().ID() }

// Owner returns the id of the player who owns the entity, or "". Players own their characters.
func (c *Context) Owner() string { return c.state().Owner }

// Name returns a player's name, or "" for any other entity.
func (c *Context) Name() string { return c.state().Player.GetName() }

// Position returns where the entity stands.
func (c *Context) Position() motion.Vec { return c.state().Motion.Position }

// Origin returns the entity whose hook spawned this one, or 0.
func (c *Context) Origin() ID { return ID(c.state().Origin) }

// Scene returns the name of the room's scene.
func (c *Context) Scene() string { return c.world().Scene().Name }

// Room returns the room's id, or "" in no room.
func (c *Context) Room() string { return c.world().Room() }

// Tick returns the room's tick.
func (c *Context) Tick() uint64 { return c.world().Tick() }

// TickRate returns the scene's ticks a second.
func (c *Context) TickRate() int { return c.world().Scene().TickRate }

// Now returns the world's time at this tick. It is the only clock that a hook may read.
func (c *Context) Now() time.Time { return time.UnixMilli(c.world().Time()).UTC() }

// Rand returns the only source of randomness that a hook may use.
func (c *Context) Rand() *rand.Rand { return c.world().Rand() }

// Fail makes the hook fail once it returns, for hooks that have no error to return.
func (c *Context) Fail(err error) { c.turn().Fail(err) }

// Limits of an entity.
const (
	maxTimers   = 32
	maxAudience = 1024
)

// After sets a timer, in place of any of the same name. It rings on a later tick, wherever the
// entity then is, or when an offline player returns.
func (c *Context) After(name string, wait time.Duration) {
	c.Cancel(name)
	e := c.turn().Edit(entity.ChangedDurable | entity.ChangedTimers)
	if len(e.Timers) >= maxTimers || !validName.MatchString(name) {
		c.Fail(fmt.Errorf("timer %q: an entity has at most %d timers, named like types", name, maxTimers))
		return
	}
	e.Timers = append(slices.Clip(e.Timers), &pb.Timer{Name: name, DueUnixMs: c.world().Time() + max(1, wait.Milliseconds())})
}

// Cancel stops a timer, if it is set.
func (c *Context) Cancel(name string) {
	if i := c.timer(name); i >= 0 {
		e := c.turn().Edit(entity.ChangedDurable | entity.ChangedTimers)
		e.Timers = slices.Delete(slices.Clone(e.Timers), i, i+1)
	}
}

// Waiting reports whether a timer is set.
func (c *Context) Waiting(name string) bool { return c.timer(name) >= 0 }

func (c *Context) timer(name string) int {
	return slices.IndexFunc(c.state().Timers, func(t *pb.Timer) bool { return t.Name == name })
}

func checkPlayers(players ...string) error {
	if len(players) > maxAudience {
		return errors.New("an audience names at most 1,024 players")
	}
	for _, player := range players {
		if !validID(player) {
			return refusal.New(refusal.Invalid, "%q is not a player id", player)
		}
	}
	return nil
}

// SetOwner gives the entity to a player, or with "" to nobody. A character's owner cannot change.
func (c *Context) SetOwner(player string) {
	if err := checkPlayers(player); err != nil {
		c.Fail(err)
	} else if c.Self().IsPlayer() {
		c.Fail(errors.New("a player's character cannot change its owner"))
	} else {
		c.turn().EditHeader().Owner = player
	}
}

// HideFrom shows the entity to everyone but these players. With none, everyone sees it.
// Nothing about an entity reaches a client that it is hidden from. Players always see themselves.
func (c *Context) HideFrom(players ...string) { c.setAudience(players, false) }

// ShowOnlyTo hides the entity from everyone but these players.
func (c *Context) ShowOnlyTo(players ...string) { c.setAudience(players, true) }

func (c *Context) setAudience(players []string, only bool) {
	if err := checkPlayers(players...); err != nil {
		c.Fail(err)
		return
	}
	e := c.turn().EditHeader()
	e.Audience = nil
	if only || len(players) > 0 {
		e.Audience = &schemas.Audience{Players: slices.Clone(players), Only: only}
	}
}
