package host

import (
	"time"

	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/sim/area"
)

const (
	// maxCatchUp bounds the ticks that an area runs in a row after a delay. The rest are skipped.
	maxCatchUp = 5
	// idleRate is how many times a second a host with no awake area looks at its inbox.
	idleRate = 10
)

func (h *Host) untilNextTick() time.Duration {
	now := h.Clock.Now()
	wait := catalog.UntilTick(idleRate, now)
	lastRate := 0
	for _, a := range h.awake {
		if rate := a.Scene.TickRate; rate != lastRate {
			wait = min(wait, catalog.UntilTick(rate, now))
			lastRate = rate
		}
	}
	return wait
}

// tick delivers the bulk traffic, brings every awake area to the present, and sends what that produced.
func (h *Host) tick() {
	began := h.Clock.Uptime()
	wasIdle := len(h.awake) == 0
	h.deliver()
	now := h.Clock.Now()
	newSecond := now.Unix() != h.second
	h.second = now.Unix()
	h.wakeDue()
	// Every area's frames go before any update, since an update makes a gateway build snapshots.
	h.advanceAndPublishFeeds(now)
	h.flushAll()
	if newSecond {
		h.putIdleToSleep()
	}
	h.reportIfDue()
	// The ticks of an idle host would hide the others.
	if !wasIdle {
		h.config.Observer.Ticked(h.Clock.Uptime() - began)
	}
}

func (h *Host) advanceAndPublishFeeds(now time.Time) {
	began := h.Clock.Uptime()
	for _, a := range h.awake {
		if a.inDoubt() {
			continue
		}
		h.advance(a, now)
		h.publishFeed(a)
		ended := h.Clock.Uptime()
		a.meter.add(a.Ticks(), ended-began)
		began = ended
	}
}

// advance runs the ticks that are due.
func (h *Host) advance(a *hostedArea, now time.Time) {
	from := a.Now() + 1
	to := a.tickAt(now)
	if to >= from+maxCatchUp {
		h.Count("ticks_skipped", int(to+1-maxCatchUp-from))
		from = to + 1 - maxCatchUp
	}
	for tick := from; tick <= to; tick++ {
		a.step(area.Tick(tick))
	}
}
