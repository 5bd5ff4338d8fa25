package content

import (
	"fmt"
	"slices"
	"time"

	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/sim/untyped"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/motion"
)

// duty is a spawner's state.
type duty struct {
	Spawn  string `json:"spawn"`
	Digest string `json:"digest"`
	// Due holds when each missing entity is to be spawned, in Unix milliseconds, earliest first.
	Due []int64 `json:"due"`
	// Rest is the part of the count that is still to be handed to the next spawner of the chain.
	Rest int `json:"rest"`
	// Next is that spawner, once it exists.
	Next game.ID `json:"next,omitempty"`
	// Revision is the number of the last edit that the spawner has followed.
	Revision int `json:"revision,omitempty"`
	// Spent counts the entities that are gone and, with a respawn of 0, never come back.
	Spent int `json:"spent,omitempty"`
	// Surplus counts the entities that outlive a lowered count. So many are not replaced when they go.
	Surplus int `json:"surplus,omitempty"`
}

func newDuty(spawn, digest string, count int) duty {
	own := min(count, broodSize)
	return duty{Spawn: spawn, Digest: digest, Due: make([]int64, own), Rest: count - own}
}

// departure tells a spawner that one of its entities is gone.
type departure struct {
	// MadeWay is set if it went only because the spawn was edited.
	MadeWay bool `json:"made_way,omitempty"`
}

func (s *spawners) arm(c *game.Context) {
	switch d := s.duty.Get(c); {
	case d.Rest > 0:
		attempt(c, 0)
	case len(d.Due) > 0:
		attempt(c, time.Duration(max(0, d.Due[0]-c.Now().UnixMilli()))*time.Millisecond)
	}
}

func (s *spawners) fill(c *game.Context) {
	d := s.duty.Get(c)
	p := s.plans[c.Scene()][d.Spawn]
	if p == nil || p.digest != d.Digest {
		// Either word of the change is on the way, or this host has yet to hear of the new file.
		return
	}
	c.Cancel(retryTimer)
	if !aiAt(untyped.TurnOf(c).World().Scene(), p.At) {
		return
	}
	for ; len(d.Due) > 0 && d.Due[0] <= c.Now().UnixMilli(); d.Due = d.Due[1:] {
		id, err := p.template.Spawn(untyped.TurnOf(c), freeGround(c, geo.Point(p.At), p.Radius))
		if err != nil {
			c.Fail(fmt.Errorf("spawn %s: %w", d.Spawn, err))
			return
		}
		s.brood.Set(c, id.String(), id)
	}
	if d.Rest > 0 {
		d.Next = c.Spawn(s.kind, c.Position(), s.duty.Is(newDuty(d.Spawn, d.Digest, d.Rest)))
		s.brood.Set(c, d.Next.String(), d.Next)
		d.Rest = 0
	}
	s.duty.Set(c, d)
	s.arm(c)
}

// aiAt goes by place, since a new spawner may not yet have migrated to the area that it stands in.
func aiAt(scene *worldfile.Scene, at worldfile.Point) bool {
	for _, area := range scene.Areas {
		if area.Contains(at) {
			return area.AI
		}
	}
	return scene.AI
}

// freeGround picks a place within a radius where a character can stand.
func freeGround(c *game.Context, center motion.Vec, radius float64) motion.Vec {
	const tries = 32
	g, body := c.Geometry(), motion.Vec{X: 2 * motion.CharacterRadius, Y: motion.CharacterHeight, Z: 2 * motion.CharacterRadius}
	for range tries {
		// Drawn from a square, as sines differ between processors and would spoil a replay.
		offset := motion.Vec{X: c.Rand().Float64() - 0.5, Z: c.Rand().Float64() - 0.5}.Scale(2)
		p := center.Add(offset.Scale(radius))
		p.Y = g.Ground(p)
		if offset.Length() <= 1 && g.Bounds.Contains(p) && !g.Blocked(motion.Standing(p, body)) {
			return p
		}
	}
	return g.Free(g.Bounds.Clamp(center), g.Bounds)
}

func (s *spawners) mourn(c *game.Context, from game.Sender, why departure) error {
	if _, ours := s.brood.Get(c, from.ID.String()); !ours {
		return nil
	}
	s.brood.Remove(c, from.ID.String())
	d := s.duty.Get(c)
	switch p := s.plans[c.Scene()][d.Spawn]; {
	case d.Surplus > 0:
		d.Surplus--
	case why.MadeWay || p == nil:
		d.Due = append(d.Due, c.Now().UnixMilli())
	case p.Respawn == 0:
		d.Spent++
	default:
		d.Due = append(d.Due, c.Now().Add(untyped.Seconds(p.Respawn)).UnixMilli())
	}
	slices.Sort(d.Due)
	s.duty.Set(c, d)
	s.arm(c)
	return nil
}

func (s *spawners) disband(c *game.Context, _ game.Sender, _ struct{}) error {
	for _, id := range s.brood.Rows(c) {
		s.retire.SendDurable(c, id, struct{}{})
	}
	c.Remove()
	return nil
}
