package content

import (
	"slices"

	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/sim/untyped"
	"github.com/areamesh/areamesh/pkg/game"
)

// revision tells a spawner that its spawn was edited. The spawner passes it on to its entities,
// and to the next spawner of its chain.
type revision struct {
	Scene  string `json:"scene"`
	Spawn  string `json:"spawn"`
	Digest string `json:"digest"`
	// Number rises with each edit of the spawn, since durable messages can overtake each other.
	Number int `json:"number"`
	// Count is what the addressee and the rest of its chain are to keep alive.
	Count int `json:"count"`
	// The addressee's host may not have the new file yet, so these three come along.
	Type    string     `json:"type"`
	At      [3]float64 `json:"at"`
	Respawn float64    `json:"respawn"`
}

// revise fits a spawner to its edited spawn, and passes the edit on. Each child then decides for itself whether to
// be replaced, so a player's change cannot slip in between the decision and the removal.
func (s *spawners) revise(c *game.Context, _ game.Sender, edit revision) error {
	state := s.state.Get(c)
	if edit.Number <= state.Revision {
		return nil
	}
	// Stored format 1 kept neither of these figures.
	uncounted := state.Revision == 0 && state.Spent == 0
	state.Digest = edit.Digest
	state.Revision = edit.Number
	share := min(edit.Count, maxChildren)
	edit.Count -= share
	alive := 0
	for _, id := range s.children.Rows(c) {
		// A spawner of stored format 1 did not note the next of its chain, which stands beside it.
		if other, seen := c.Find(id); seen && other.Type() == spawnerType {
			state.Next = id
		}
		if id != state.Next {
			alive++
		}
		s.revision.SendDurable(c, id, edit)
	}
	if state.Next == 0 {
		state.Rest = edit.Count
	}
	if uncounted && alive == 0 && len(state.Due) == 0 {
		// countSpent could not tell for this spawner of stored format 1, but with nothing alive or due, all is spent.
		state.Spent = share
	}
	state.resize(alive, share, c.Now().UnixMilli(), untyped.Seconds(edit.Respawn).Milliseconds())
	s.state.Set(c, state)
	c.Teleport(geo.Point(edit.At))
	s.scheduleFill(c)
	return nil
}

// resize makes the living children, those that are due and the spent add up to share, the spawner's part of
// the count. If more than that are alive, the rest are the surplus.
func (state *spawnerState) resize(alive, share int, nowMs, respawnMs int64) {
	if respawnMs > 0 {
		state.Spent = 0
		for i, due := range state.Due {
			state.Due[i] = min(due, nowMs+respawnMs)
		}
	}
	state.Surplus = max(0, alive-share)
	vacant := max(0, share-alive)
	state.Spent = min(state.Spent, vacant)
	wanted := vacant - state.Spent
	kept := state.Due[:min(len(state.Due), wanted)]
	state.Due = slices.Concat(make([]int64, wanted-len(kept)), kept)
}

// countSpent works out how many children are gone for good, which stored format 1 did not note. It can
// do so only while the spawn is unedited, and if this one spawner has the whole count.
func (s *spawners) countSpent(c *game.Context) {
	state := s.state.Get(c)
	p := s.plans[c.Scene()][state.Spawn]
	if p == nil || p.digest != state.Digest || p.Respawn > 0 || p.Count > maxChildren || state.Revision > 0 {
		return
	}
	state.Spent = p.Count - len(state.Due)
	for range s.children.Rows(c) {
		state.Spent--
	}
	s.state.Set(c, state)
}
