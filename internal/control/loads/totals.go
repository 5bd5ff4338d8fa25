package loads

import "github.com/areamesh/areamesh/internal/model/pb"

// loadUnit is what loads are counted in. They are added and taken away for weeks, and floats would drift.
const loadUnit = 1e-9

// Totals sums the loads of running areas.
type Totals struct {
	// Running counts the areas, and Occupied those that have a player.
	Running, Occupied int
	Players, Entities int
	// Awake and Resting count the keyed entities of shards.
	Awake, Resting int64
	loadUnits      int64
}

// Add counts a load in if sign is 1, and out again if it is -1. The load may be nil.
func (t *Totals) Add(load *pb.AreaLoad, sign int) {
	if !load.GetRunning() {
		return
	}
	t.Running += sign
	if load.Players > 0 {
		t.Occupied += sign
	}
	t.Players += sign * int(load.Players)
	t.Entities += sign * int(load.Entities)
	t.Awake += int64(sign) * int64(load.Awake)
	t.Resting += int64(sign) * int64(load.Resting)
	t.loadUnits += int64(sign) * int64(load.Load/loadUnit)
}

// Load is the share of time that the areas' ticks take.
func (t Totals) Load() float64 { return float64(t.loadUnits) * loadUnit }
