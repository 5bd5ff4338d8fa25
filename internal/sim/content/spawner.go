package content

import (
	"fmt"
	"slices"
	"time"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/sim/untyped"
	"github.com/areamesh/areamesh/pkg/game"
)

// spawnerState is a spawner's state.
type spawnerState struct {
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
	// Surplus counts the entities that outlive a lowered count. That many are not replaced when they go.
	Surplus int `json:"surplus,omitempty"`
}

func newSpawnerState(spawn, digest string, count int) spawnerState {
	own := min(count, maxChildren)
	return spawnerState{Spawn: spawn, Digest: digest, Due: make([]int64, own), Rest: count - own}
}

// goneReport tells a spawner that one of its entities is gone.
type goneReport struct {
	// MadeWay is set if it went only because the spawn was edited.
	MadeWay bool `json:"made_way,omitempty"`
}

// scheduleFill sets a spawner's timers for when it next has something to make.
func (s *spawners) scheduleFill(c *game.Context) {
	switch state := s.state.Get(c); {
	case state.Rest > 0:
		setFillTimers(c, 0)
	case len(state.Due) > 0:
		setFillTimers(c, time.Duration(max(0, state.Due[0]-c.Now().UnixMilli()))*time.Millisecond)
	}
}

// fill makes the children that are due, and the next spawner of the chain if one is needed.
func (s *spawners) fill(c *game.Context) {
	state := s.state.Get(c)
	p := s.plans[c.Scene()][state.Spawn]
	if p == nil || p.digest != state.Digest {
		// Either a revision is on its way here, or this host has yet to load the new file. The retry timer stays set.
		return
	}
	c.Cancel(retryTimer)
	if !aiAt(untyped.TurnOf(c).World(), p.At) {
		return
	}
	for len(state.Due) > 0 && state.Due[0] <= c.Now().UnixMilli() {
		id, err := p.template.Spawn(untyped.TurnOf(c), placeFor(c, p))
		if err != nil {
			c.Fail(fmt.Errorf("spawn %s: %w", state.Spawn, err))
			return
		}
		s.children.Set(c, id.String(), id)
		state.Due = state.Due[1:]
		if !mayPlaceMore(c) {
			break
		}
	}
	if state.Rest > 0 {
		state.Next = c.Spawn(s.kind, c.Position(), s.state.Is(newSpawnerState(state.Spawn, state.Digest, state.Rest)))
		s.children.Set(c, state.Next.String(), state.Next)
		state.Rest = 0
	}
	s.state.Set(c, state)
	s.scheduleFill(c)
}

// aiAt reports whether AI is switched on at a place. The spawner's own area cannot always say, since a new spawner
// may not yet have migrated to the area that it stands in.
func aiAt(world entity.World, at worldfile.Point) bool {
	if own := world.Settings(); own.Contains(at) {
		return own.AI
	}
	scene := world.Scene()
	for _, area := range scene.Areas {
		if area.Contains(at) {
			return area.AI
		}
	}
	return scene.AI
}

// childGone notes the end of a child, and when it is to be replaced, if ever.
func (s *spawners) childGone(c *game.Context, from game.Sender, why goneReport) error {
	if _, ours := s.children.Get(c, from.ID.String()); !ours {
		return nil
	}
	s.children.Remove(c, from.ID.String())
	state := s.state.Get(c)
	switch p := s.plans[c.Scene()][state.Spawn]; {
	case state.Surplus > 0:
		state.Surplus--
	case why.MadeWay || p == nil:
		state.Due = append(state.Due, c.Now().UnixMilli())
	case p.Respawn == 0:
		state.Spent++
	default:
		state.Due = append(state.Due, c.Now().Add(untyped.Seconds(p.Respawn)).UnixMilli())
	}
	slices.Sort(state.Due)
	s.state.Set(c, state)
	s.scheduleFill(c)
	return nil
}

func (s *spawners) retireWithChildren(c *game.Context, _ game.Sender, _ struct{}) error {
	for _, id := range s.children.Rows(c) {
		s.retire.SendDurable(c, id, struct{}{})
	}
	c.Remove()
	return nil
}
