package arena

import (
	"time"

	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/motion"
)

const (
	fullHealth  = 100
	respawnWait = 3 * time.Second
)

// Dead is the stance of a player who waits to respawn.
const Dead motion.Stance = 1 << 5

// Step is motion.Step, except that the dead only look around. A client that predicts with
// motion.Step instead is corrected while its player is dead.
func Step(s motion.State, in motion.Input, tickRate int, g *motion.Geometry) motion.State {
	if s.Stance&Dead != 0 {
		in = motion.Input{Yaw: in.Yaw, Pitch: in.Pitch}
	}
	return motion.Step(s, in, tickRate, g)
}

var errDead = game.Refuse("dead", "you cannot do that until you respawn")

// damage is what weapons send, and what an NPC's attack in the world file can.
type damage struct {
	Amount int `json:"amount"`
	// Attacker is a player's name, for the scoreboard. Their id is the sender's owner.
	Attacker string `json:"attacker,omitempty"`
}

// death is the "died" event.
type death struct {
	EntityID game.ID `json:"entityId"`
	// Killer is a player id, if a player did it.
	Killer string `json:"killer,omitempty"`
}

type health struct {
	points *game.Trait[int]
	damage *game.Message[damage]
	died   *game.Event[death]
	fights *fights
	// onDeath holds what other mechanics do when a player dies.
	onDeath []func(c *game.Context)
}

func declareHealth(g *game.Game, board *scoreboard) *health {
	h := &health{
		points: game.NewTrait(g, "health", fullHealth, game.High),
		damage: game.NewMessage[damage](g, "damage"),
		died:   game.NewEvent[death]("died"),
		fights: declareFights(g),
	}
	h.makeMortal(g.Player(), func(c *game.Context, killer contestant) {
		board.report(c, kill{Victim: contestant{c.Owner(), c.Name()}, Killer: killer})
		c.After("respawn", respawnWait)
		h.updateStance(c)
		h.fights.end(c)
		for _, hook := range h.onDeath {
			hook(c)
		}
	})
	// The dead take no part in play. That holds for the world file's scripts and creatures too.
	g.Player().Step(Step).OutOfPlay(Dead)
	g.OnAnyRequest(func(c *game.Context, request game.Request) error {
		if isSocial(c, request) {
			return nil
		}
		return h.checkAlive(c)
	})
	g.OnTravel(func(c *game.Context, _ game.Journey) error { return h.checkAlive(c) })
	g.OnRoomAction(func(c *game.Context, _ game.RoomAction) error { return h.checkAlive(c) })
	g.Player().OnTimer("respawn", func(c *game.Context) {
		h.points.Set(c, fullHealth)
		c.Teleport(c.SpawnPoint())
		h.updateStance(c)
	})
	return h
}

// updateStance copies death into the motion, which is all that a step can read.
func (h *health) updateStance(c *game.Context) {
	state := c.Self().Motion()
	state.Stance &^= Dead
	if h.dead(c) {
		state.Stance |= Dead
	}
	c.SetMotion(state)
}

// makeMortal gives a type health. The victim's own hook decides that it dies, so two last blows make one kill.
func (h *health) makeMortal(t *game.Type, die func(c *game.Context, killer contestant)) {
	h.damage.On(t.With(h.points), func(c *game.Context, from game.Sender, d damage) error {
		if d.Amount <= 0 || h.dead(c) || c.Self().Motion().Stance&motion.Loading != 0 {
			return nil
		}
		h.points.Set(c, max(0, h.points.Get(c)-d.Amount))
		if c.Self().IsPlayer() {
			h.fights.begin(c)
		}
		if h.dead(c) {
			h.died.ToNearby(c, death{c.ID(), from.Owner})
			die(c, contestant{from.Owner, d.Attacker})
		}
		return nil
	})
}

func (h *health) dead(e game.Readable) bool { return h.points.Get(e) <= 0 }

func (h *health) checkAlive(c *game.Context) error {
	if h.dead(c) {
		return errDead
	}
	return nil
}

// strike hurts what was hit, on whichever host that is.
func (h *health) strike(c *game.Context, hit game.Hit, d damage) {
	if hit.IsEntity && h.points.Has(hit.Entity) {
		h.damage.Send(c, hit.Entity.ID(), d)
	}
}
