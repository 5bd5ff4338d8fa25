package areasim

import (
	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/sim/area"
)

// pauseLimit is how long the host may stand still before another could have its areas.
const pauseLimit = catalog.SilenceLimit / 2

// wake brings a sleeping area to the present tick, and keeps it ticking for up to a second.
func (h *host) wake(a *hosted) {
	if a.asleep && !a.stopped {
		a.Step(area.Tick(catalog.TickAt(a.Map, a.Scene.TickRate, h.Clock.Now())))
		a.asleep = false
		h.awake = append(h.awake, a)
	}
}

// wakeAll gives every sleeper one tick, for its beacon and its timers.
func (h *host) wakeAll() {
	for _, a := range h.running {
		h.wake(a)
	}
}

func (h *host) putIdleToSleep() {
	h.awake = h.awake[:0]
	for _, a := range h.running {
		a.asleep = a.Idle()
		if !a.asleep {
			h.awake = append(h.awake, a)
		}
	}
}

// noticePause comes before every event, since any of them may be the first after a pause.
func (h *host) noticePause() {
	now := h.Clock.Uptime()
	if h.activeAt != 0 && now-h.activeAt > pauseLimit {
		h.doubtAll()
	}
	h.activeAt = now
}

// doubtAll holds every area still until an append shows that it has not been taken over.
// A host that wakes from a long pause would otherwise act on a world that has moved on.
func (h *host) doubtAll() {
	h.wakeAll()
	for _, a := range h.running {
		// An entry in flight may have been acknowledged before the pause.
		a.doubts = 1
		if a.Writing() {
			a.doubts = 2
		}
		a.Step(area.Probe())
	}
}
