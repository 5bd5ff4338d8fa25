package host

import (
	"time"

	"github.com/areamesh/areamesh/internal/sim/watchdog"
)

// A hook cannot be paused, so one that almost hangs blocks the whole host. After that, the other areas may have to
// prove by an append that they are still the host's. If the next such hook came at once they would never tick again.
// So the areas that keep blocking the host rest after each time, for as long as it took.

const (
	// blockingSlice is the length from which a slice counts as blocking the host.
	blockingSlice = time.Second
	// blockingMemory is how long that is held against an area.
	blockingMemory = time.Minute
)

// restState is an area's part in that. Its times are uptimes.
type restState struct {
	// One long slice may be a pause of the whole process. Only a second before warnedUntil makes the area a blocker.
	warnedUntil, blockerUntil time.Duration
	isResting                 bool
}

// noteBlocking comes after each slice.
func (h *Host) noteBlocking(a *hostedArea, took, now time.Duration) {
	if took < blockingSlice {
		return
	}
	if now < a.share.warnedUntil {
		a.share.blockerUntil = now + blockingMemory
		h.sharing.restEnds = now + min(took, watchdog.HangAfter)
	}
	a.share.warnedUntil = now + blockingMemory
}

func (h *Host) mustRest(a *hostedArea, now time.Duration) bool {
	return now < h.sharing.restEnds && now < a.share.blockerUntil
}

// rest is for an area that has a backlog, and is not in line.
func (h *Host) rest(a *hostedArea) {
	a.share.isResting = true
	h.sharing.resting = append(h.sharing.resting, a)
}

func (h *Host) endRestIfDue(now time.Duration) {
	sharing := &h.sharing
	if now < sharing.restEnds {
		return
	}
	for _, a := range sharing.resting {
		a.share.isResting = false
		a.share.forgetUpTo(sharing.halvings)
		h.getInLine(a)
	}
	sharing.resting = nil
}
