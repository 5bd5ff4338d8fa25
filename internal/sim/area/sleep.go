package area

import (
	"time"

	"github.com/areamesh/areamesh/schemas"
)

// An area with nothing to do gets no ticks. This file says when that is so, and for how long.

// longestSleep keeps the sums about a far timer within range.
const longestSleep = 24 * time.Hour

// Idle reports whether the area can go unticked for a second or more, unless something reaches it.
func (a *Area) Idle() bool {
	if a.shard != nil {
		return a.shard.Idle()
	}
	busy := len(a.players.list) + len(a.claims.list) + len(a.claims.reclaimers) + len(a.solids.changes)
	if busy > 0 || !a.core.Idle() || a.evacuation.reshaped || a.evacuation.wasWider || a.retirement.leaving() {
		return false
	}
	if a.clone.state != nil {
		// In a clone with no player, entities other than their timers stand still.
		return a.clone.closeAt()-a.clock.UnixMs() >= 1000
	}
	moving := len(a.actors.list) + len(a.actors.joining) + len(a.mounts.mounted)
	return moving == 0 && a.publisher.feed.Settled() && a.ghosts.settled()
}

// WakeAt returns when an idle area next has something to do of its own accord.
func (a *Area) WakeAt() time.Time {
	due := a.clock.UnixMs() + longestSleep.Milliseconds()
	if timer, found := a.core.Timers.NextDue(); found {
		due = min(due, timer)
	}
	if a.clone.state != nil {
		due = min(due, a.clone.closeAt())
	}
	if a.shard != nil {
		due = min(due, a.shard.NextChore())
	}
	return time.UnixMilli(due)
}

// sleep makes due whatever would have waited for a later tick.
func (a *Area) sleep() {
	a.clock.SleepUntil(a.WakeAt().UnixMilli())
	a.core.Journal.SaveAll()
	a.publisher.feedDue = true
	a.ghosts.sleep()
}

// BeaconAt returns a sleeping area's beacon, for its host to repeat.
func (a *Area) BeaconAt(tick uint64) *schemas.Beacon { return a.publisher.feed.LatestNumbers(tick) }

// Addressees lists the entities whose letters concern the area, or returns false if there are more than limit.
func (a *Area) Addressees(limit int) (ids []uint64, listed bool) {
	return a.core.Mail.Addressees(limit)
}

// IsClone reports whether the area is the whole of a clone.
func (a *Area) IsClone() bool { return a.clone.state != nil }
