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
	// An area is logged as slow when a tick has taken it slowTick, and then not again for slowLogEvery.
	slowTick     = time.Second
	slowLogEvery = time.Minute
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

// tickRound is one call of tick. It lasts until all the areas that it has asked to tick have done so.
type tickRound struct {
	began time.Duration
	left  int
	// observed is false of the rounds of an idle host, which would hide the others.
	observed bool
}

func (h *Host) leaveRound(round *tickRound) {
	round.left--
	if round.left == 0 && round.observed {
		h.config.Observer.Ticked(h.Clock.Uptime() - round.began)
	}
}

// tick delivers the bulk traffic, has every awake area come to the present, and sends what that produced.
// It waits for no area that takes long. Such a one sends its own when it has finished.
func (h *Host) tick() {
	round := &tickRound{began: h.Clock.Uptime(), left: 1, observed: len(h.awake) > 0}
	h.endRestIfDue(round.began)
	h.deliver()
	now := h.Clock.Now()
	newSecond := now.Unix() != h.second
	h.second = now.Unix()
	h.wakeDue()
	// Every area's frames go before any update, since an update makes a gateway build snapshots.
	h.sharing.inTickRound = true
	for _, a := range h.awake {
		if a.backlog.tickFor == nil {
			h.askToTick(a, round)
			h.serve(a)
		}
	}
	h.sharing.inTickRound = false
	h.flushAll()
	if newSecond {
		h.putIdleToSleep()
		h.reporter.ForgetOldRetired(h.Clock.Uptime())
	}
	h.countFeedBytes()
	h.reportIfDue()
	h.leaveRound(round)
}

func (h *Host) askToTick(a *hostedArea, round *tickRound) {
	round.left++
	a.backlog.tickFor = round
}

// runDueTicks is the part of an area's backlog that tick has asked for.
func (h *Host) runDueTicks(a *hostedArea) {
	b := &a.backlog
	round := b.tickFor
	b.tickFor = nil
	defer h.leaveRound(round)
	if a.stage != stageRunning || a.inDoubt() {
		return
	}
	b.gaveWay = false
	a.timing.ticking = true
	caughtUp := h.advance(a, h.Clock.Now())
	// The host may have been paused while the area was.
	if !a.inDoubt() {
		h.publishFeed(a)
	}
	a.timing.ticking = false
	a.timing.ticked = true
	a.timing.ticksEnded = a.Ticks()
	if !h.sharing.inTickRound {
		b.flushDue = true
	}
	if !caughtUp && b.tickFor == nil {
		h.askToTick(a, &tickRound{})
	}
}

// advance runs the ticks that are due. It stops after one that was paused, so that a slow area's output does not wait for five.
func (h *Host) advance(a *hostedArea, now time.Time) (caughtUp bool) {
	from := a.Now() + 1
	to := a.tickAt(now)
	if to >= from+maxCatchUp {
		h.Count("ticks_skipped", int(to+1-maxCatchUp-from))
		from = to + 1 - maxCatchUp
	}
	for tick := from; tick <= to; tick++ {
		a.step(area.Tick(tick))
		if a.backlog.gaveWay {
			return tick == to
		}
	}
	return true
}

// tickTiming adds up the slices that an area's ticks take.
type tickTiming struct {
	// ticking is set while a tick is under way, and ticked if one has ended in the present slice.
	ticking, ticked bool
	ticksEnded      uint64
	// took is the time since a tick last ended.
	took time.Duration
	// quietUntil is the uptime before which the area is not logged as slow.
	quietUntil time.Duration
}

// meterSlice counts a slice towards the area's load, if it was spent on a tick.
func (h *Host) meterSlice(a *hostedArea, took, now time.Duration) {
	timing := &a.timing
	if !timing.ticking && !timing.ticked {
		return
	}
	a.meter.busy += took
	timing.took += took
	if !timing.ticked {
		h.noteActivity(a)
		return
	}
	a.meter.addTicks(timing.ticksEnded, timing.took)
	if timing.took >= slowTick && now >= timing.quietUntil {
		timing.quietUntil = now + slowLogEvery
		h.Log.Warn("an area is too slow, and skips ticks", "area", a.id, "room", a.room, "tick_took", timing.took.Round(time.Millisecond))
	}
	timing.ticked = false
	timing.took = 0
}
