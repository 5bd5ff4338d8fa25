package arena

import (
	"time"

	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/motion"
)

const (
	shotDamage = 25
	shotEvery  = 250 * time.Millisecond
	// shotRange, in metres, is within the default ghost range, so a border changes nothing.
	shotRange = 80
	// eyeDepth is how far the eyes are below the top of the head.
	eyeDepth = 0.2
)

// shot is the "shot" event, for drawing a tracer.
type shot struct {
	Shooter game.ID    `json:"shooter"`
	From    motion.Vec `json:"from"`
	To      motion.Vec `json:"to"`
	Hit     game.ID    `json:"hit,omitempty"`
}

func declareHitscan(g *game.Game, h *health, b *building) {
	gun := newCooldown(g, "gun_ready_at", shotEvery)
	fired := game.NewEvent[shot]("shot", game.Droppable)
	g.OnInput(func(c *game.Context, in motion.Input) {
		if !in.Fire || h.dead(c) || !gun.use(c) {
			return
		}
		from := eyes(c.Self().Motion())
		ray := game.Ray{
			From: from, To: from.Add(aim(in).Scale(shotRange)), ViewTick: in.ViewTick,
			Ignore: func(e game.Entity) bool { return h.dead(e) },
		}
		hit, _ := c.Raycast(ray)
		hit = b.reachInside(c, ray, hit)
		h.strike(c, hit, damage{shotDamage, c.Name()})
		tracer := shot{Shooter: c.ID(), From: from, To: hit.Point}
		if hit.IsEntity {
			tracer.Hit = hit.Entity.ID()
		}
		fired.ToNearby(c, tracer)
	})
}

func eyes(s motion.State) motion.Vec {
	if s.Stance&motion.Crouched != 0 {
		return above(s.Position, motion.CrouchHeight-eyeDepth)
	}
	return above(s.Position, motion.CharacterHeight-eyeDepth)
}

// aim returns the unit vector that an input aims along. It uses motion's sines, which unlike math's are the same on every machine.
func aim(in motion.Input) motion.Vec {
	x, z := motion.SinCos(in.Yaw)
	rise, level := motion.SinCos(in.Pitch)
	return above(motion.Vec{X: x, Z: z}.Scale(level), rise)
}
