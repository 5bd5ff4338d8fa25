package spatial

import (
	"github.com/areamesh/areamesh/pkg/motion"
)

// trailLength covers the 250 ms of lag compensation at up to 60 snapshots a second.
const trailLength = 17

// UsualFootprints is how many a trail holds at 20 snapshots a second.
const UsualFootprints = 6

// Footprint is where an entity was at a tick on which snapshots went out.
type Footprint struct {
	Tick      uint64
	Position  motion.Vec
	Teleports uint8
}

// Trail is an entity's latest footprints, oldest first. One that stands still leaves none.
type Trail []Footprint

// Add notes a footprint, and forgets those before keepFrom that are no longer needed.
func (t *Trail) Add(f Footprint, keepFrom uint64) {
	prints := *t
	for len(prints) > 0 && prints[len(prints)-1].Tick >= f.Tick {
		prints = prints[:len(prints)-1]
	}
	if len(prints) == trailLength || len(prints) > 1 && prints[1].Tick <= keepFrom {
		prints = prints[:copy(prints, prints[1:])]
	}
	*t = append(prints, f)
}

// At returns the position that clients drew at a tick: it blends over the period before each
// footprint, and never across a teleport. The trail must not be empty.
func (t Trail) At(tick, period float64) motion.Vec {
	i := len(t) - 1
	for i > 0 && float64(t[i].Tick) > tick {
		i--
	}
	if i == len(t)-1 || t[i].Teleports != t[i+1].Teleports {
		return t[i].Position
	}
	end := float64(t[i+1].Tick)
	start := max(float64(t[i].Tick), end-period)
	share := max(0, (tick-start)/(end-start))
	return t[i].Position.Add(t[i+1].Position.Sub(t[i].Position).Scale(share))
}
