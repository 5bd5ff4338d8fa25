package host

import (
	"container/heap"
	"slices"
	"time"

	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/sim/area"
)

// An idle area sleeps until something reaches it, or a timer of its own is nearly due. Meanwhile it costs
// only its beacon, which the host repeats for it, ever more slowly.

const (
	// pauseLimit is how long the host may stand still before another could have its areas.
	pauseLimit = catalog.SilenceLimit / 2
	// wakeEarly leaves time for the host's next look at its alarms, so that a timer rings on its own tick.
	wakeEarly = 500 * time.Millisecond

	// The wait between a sleeping area's beacons doubles from firstBeaconWait. It ends at watchedBeaconWait where
	// a player may be looking at the area's entities. Readers forget an area that is silent for a minute.
	firstBeaconWait     = 500 * time.Millisecond
	watchedBeaconWait   = 4 * time.Second
	unwatchedBeaconWait = 20 * time.Second
)

// sleepState is what the host keeps about an area that is asleep.
type sleepState struct {
	asleep           bool
	wakeAt, beaconAt time.Time
	beaconWait       time.Duration
	// alarmIndex is the area's place in the host's alarms.
	alarmIndex int
	// pausesBefore is the host's count of pauses when the area fell asleep.
	pausesBefore int
}

func (s *sleepState) alarmAt() time.Time {
	if s.beaconAt.Before(s.wakeAt) {
		return s.beaconAt
	}
	return s.wakeAt
}

// alarms holds every sleeping area, by when it next needs the host. It implements heap.Interface.
type alarms []*hostedArea

func (as alarms) Len() int           { return len(as) }
func (as alarms) Less(i, j int) bool { return as[i].alarmAt().Before(as[j].alarmAt()) }

func (as alarms) Swap(i, j int) {
	as[i], as[j] = as[j], as[i]
	as[i].alarmIndex = i
	as[j].alarmIndex = j
}

func (as *alarms) Push(item any) {
	a := item.(*hostedArea)
	a.alarmIndex = len(*as)
	*as = append(*as, a)
}

func (as *alarms) Pop() any {
	last := len(*as) - 1
	a := (*as)[last]
	*as = slices.Delete(*as, last, last+1)
	return a
}

// wake brings a sleeping area to the present tick. It goes on ticking until putIdleToSleep finds it idle.
func (h *Host) wake(a *hostedArea) {
	if !a.asleep {
		return
	}
	h.endSleep(a)
	h.awake = append(h.awake, a)
	a.catchUpWithEverywhere()
	a.step(area.Tick(a.tickAt(h.Clock.Now())))
	if a.pausesBefore != h.pauses {
		a.doubtOwnership()
	}
}

// wakeIfBusy follows an event that an area can take in its sleep, and that seldom gives it work.
func (h *Host) wakeIfBusy(a *hostedArea) {
	switch {
	case !a.asleep:
	case a.isBehind():
		h.perform(a, func() { h.wakeIfBusy(a) })
	case !a.Idle():
		h.wake(a)
	}
}

func (h *Host) endSleep(a *hostedArea) {
	a.asleep = false
	heap.Remove(&h.alarms, a.alarmIndex)
	h.addressBook.remove(a)
	h.reporter.Wake(a.searchEntry)
}

// wakeDue wakes the areas whose time has come, and repeats the beacons that are due.
func (h *Host) wakeDue() {
	now := h.Clock.Now()
	for len(h.alarms) > 0 && !h.alarms[0].alarmAt().After(now) {
		a := h.alarms[0]
		if !a.wakeAt.After(now) {
			h.wake(a)
			continue
		}
		h.publishBeacon(a, a.BeaconAt(a.tickAt(now)))
		a.planBeacon(now, 2*a.beaconWait)
		heap.Fix(&h.alarms, 0)
		if a.beaconWait >= watchedBeaconWait {
			h.addressBook.listLongSleeper(a)
		}
	}
}

func (a *hostedArea) planBeacon(now time.Time, wait time.Duration) {
	if a.IsShard() {
		// It has no feed.
		a.beaconAt = a.wakeAt
		return
	}
	longest := watchedBeaconWait
	if len(a.ownCells) == 0 || a.IsClone() {
		longest = unwatchedBeaconWait
	}
	a.beaconWait = min(wait, longest)
	// Up to a quarter sooner, so that areas which fell asleep together drift apart.
	sooner := a.beaconWait / 256 * time.Duration(a.startNumber%64)
	a.beaconAt = now.Add(a.beaconWait - sooner)
}

// putIdleToSleep is for once a second.
func (h *Host) putIdleToSleep() {
	for _, a := range h.awake {
		if !a.inDoubt() && a.Idle() {
			h.putToSleep(a)
		}
	}
	h.awake = slices.DeleteFunc(h.awake, func(a *hostedArea) bool { return a.asleep })
}

func (h *Host) putToSleep(a *hostedArea) {
	a.step(area.Sleep())
	h.flush(a)
	a.asleep = true
	a.pausesBefore = h.pauses
	a.wakeAt = a.WakeAt().Add(-wakeEarly)
	a.planBeacon(h.Clock.Now(), firstBeaconWait)
	heap.Push(&h.alarms, a)
	h.addressBook.add(a)
	h.reporter.Sleep(a.searchEntry, h.Clock.Uptime())
}

// noticePause comes before every event, since any of them may be the first after a pause.
// The sleeping areas act on nothing, and so are doubted only when they wake.
func (h *Host) noticePause() {
	now := h.Clock.Uptime()
	if h.activeAt != 0 && now-h.activeAt > pauseLimit {
		h.pauses++
		for _, a := range h.awake {
			a.doubtOwnership()
		}
	}
	h.activeAt = now
}

// doubtOwnership holds an area still until an append shows that it has not been taken over.
// A host that wakes from a long pause would otherwise act on a world that has moved on.
func (a *hostedArea) doubtOwnership() {
	a.appendsToProve = 1
	// An entry in flight may have been acknowledged before the pause, and so proves nothing.
	if a.Writing() {
		a.appendsToProve = 2
	}
	a.step(area.Probe())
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
