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

// revise fits a spawner to its edited spawn. Each entity then decides for itself whether it makes
// way for a new one, so a player's change cannot slip in between the decision and the removal.
func (s *spawners) revise(c *game.Context, _ game.Sender, edit revision) error {
	d := s.duty.Get(c)
	if edit.Number <= d.Revision {
		return nil
	}
	uncounted := d.Revision == 0 && d.Spent == 0
	d.Digest = edit.Digest
	d.Revision = edit.Number
	share := min(edit.Count, broodSize)
	edit.Count -= share
	alive := 0
	for _, id := range s.brood.Rows(c) {
		// A spawner of stored format 1 did not note the next of its chain, which stands beside it.
		if other, seen := c.Find(id); seen && other.Type() == spawnerType {
			d.Next = id
		}
		if id != d.Next {
			alive++
		}
		s.revision.SendDurable(c, id, edit)
	}
	if d.Next == 0 {
		d.Rest = edit.Count
	}
	if uncounted && alive == 0 && len(d.Due) == 0 {
		// This is a spawner of stored format 1 that countSpent could not help. All that it made is gone for good.
		d.Spent = share
	}
	d.resize(alive, share, c.Now().UnixMilli(), untyped.Seconds(edit.Respawn).Milliseconds())
	s.duty.Set(c, d)
	c.Teleport(geo.Point(edit.At))
	s.arm(c)
	return nil
}

// resize makes the living, the due and the spent add up to share, plus a surplus if too many live.
func (d *duty) resize(alive, share int, nowMs, respawnMs int64) {
	if respawnMs > 0 {
		d.Spent = 0
		for i, due := range d.Due {
			d.Due[i] = min(due, nowMs+respawnMs)
		}
	}
	d.Surplus = max(0, alive-share)
	vacant := max(0, share-alive)
	d.Spent = min(d.Spent, vacant)
	wanted := vacant - d.Spent
	kept := d.Due[:min(len(d.Due), wanted)]
	d.Due = slices.Concat(make([]int64, wanted-len(kept)), kept)
}

// countSpent works out how many entities are gone for good, which stored format 1 did not note.
// That takes the count from before any edit, and a spawner that has the whole of it.
func (s *spawners) countSpent(c *game.Context) {
	d := s.duty.Get(c)
	p := s.plans[c.Scene()][d.Spawn]
	if p == nil || p.digest != d.Digest || p.Respawn > 0 || p.Count > broodSize || d.Revision > 0 {
		return
	}
	d.Spent = p.Count - len(d.Due)
	for range s.brood.Rows(c) {
		d.Spent--
	}
	s.duty.Set(c, d)
}
