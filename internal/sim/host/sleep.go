package host

import (
	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/sim/area"
)

// pauseLimit is how long the host may stand still before another could have its areas.
const pauseLimit = catalog.SilenceLimit / 2

// wake brings a sleeping area to the present tick, and keeps it ticking for up to a second.
func (h *Host) wake(a *hostedArea) {
	if a.asleep {
		a.step(area.Tick(a.tickAt(h.Clock.Now())))
		a.asleep = false
		h.awake = append(h.awake, a)
	}
}

// wakeAll gives every sleeping area one tick, for its beacon and its timers.
func (h *Host) wakeAll() {
	for _, a := range h.running {
		h.wake(a)
	}
}

func (h *Host) putIdleToSleep() {
	h.awake = h.awake[:0]
	for _, a := range h.running {
		a.asleep = a.Idle()
		if !a.asleep {
			h.awake = append(h.awake, a)
		}
	}
}

// noticePause comes before every event, since any of them may be the first after a pause.
func (h *Host) noticePause() {
	now := h.Clock.Uptime()
	if h.activeAt != 0 && now-h.activeAt > pauseLimit {
		h.doubtOwnership()
	}
	h.activeAt = now
}

// doubtOwnership holds every area still until an append shows that it has not been taken over.
// A host that wakes from a long pause would otherwise act on a world that has moved on.
func (h *Host) doubtOwnership() {
	h.wakeAll()
	for _, a := range h.running {
		a.appendsToProve = 1
		// An entry in flight may have been acknowledged before the pause, and so proves nothing.
		if a.Writing() {
			a.appendsToProve = 2
		}
		a.step(area.Probe())
	}
}

// inDoubt reports whether the area must neither tick nor publish, since another host may have it.
func (a *hostedArea) inDoubt() bool { return a.appendsToProve > 0 }

// noteProof counts an acknowledged append, and asks for another if that was not enough.
func (a *hostedArea) noteProof() {
	a.appendsToProve = max(0, a.appendsToProve-1)
	if a.inDoubt() {
		a.step(area.Probe())
	}
}
