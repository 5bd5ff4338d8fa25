package host

import (
	"container/heap"
	"time"

	"github.com/areamesh/areamesh/internal/base/pace"
)

// This file shares the loop's time between areas.
//
// An area works off its backlog in slices of time. Usually one slice is enough, and starts as soon as there is
// work. Work that outlasts its slice is paused between two hooks, and the area gets in line. Between the loop's
// other events, the area in line that has had the least time lately gets the next slice. So an area that needs
// less than an equal share gets all that it needs, and the others share the rest.

const (
	// tickSlice lets all but the largest healthy areas tick without a pause. Any other slice is shortSlice.
	tickSlice  = 10 * time.Millisecond
	shortSlice = 2 * time.Millisecond
	// eventLimit is how long one event of the loop may go on starting slices. After that, areas get in line.
	eventLimit = 25 * time.Millisecond
	// halfLife is how fast the time that an area has had is forgotten.
	halfLife = 100 * time.Millisecond

	// Looking at the clock costs a good part of a small hook, so it comes only before every few.
	// For suspectFor after an area has overrun a slice, it comes before each.
	hooksPerLook = 8
	suspectFor   = time.Minute
)

// timeSharing is the state of all that.
type timeSharing struct {
	// off is set on a [Manual] host, where all work is done at once.
	off  bool
	pace pace.Pace
	line line
	// spare is the worker for the next area that has none.
	spare *pace.Worker
	// current is the area whose slice is running, until the uptime sliceEnds.
	current   *hostedArea
	sliceEnds time.Duration
	// eventEnds is when the loop's present event reaches eventLimit, and halvings counts the half-lives up to its start.
	eventEnds time.Duration
	halvings  int64
	// inTickRound is set while tick has the areas tick, and linePosted while serveLine waits for the loop.
	inTickRound, linePosted bool
	// resting holds the areas that wait out of line, until the uptime restEnds.
	resting  []*hostedArea
	restEnds time.Duration
}

// timeShare is an area's part of that state.
type timeShare struct {
	// worker is set from the start of a slice until the backlog is worked off.
	worker *pace.Worker
	// place is the area's index in the line, from 1.
	place int
	// used is the time that the area has had lately, as of so many halvings.
	used     time.Duration
	halvings int64
	// suspectUntil is an uptime.
	suspectUntil time.Duration
	restState
}

func (s *timeShare) forgetUpTo(halvings int64) {
	s.used >>= halvings - s.halvings
	s.halvings = halvings
}

// beginEvent comes before each event of the loop.
func (h *Host) beginEvent() {
	sharing, now := &h.sharing, h.Clock.Uptime()
	sharing.eventEnds = now + eventLimit
	halvings := int64(now / halfLife)
	if halvings <= sharing.halvings {
		return
	}
	sharing.halvings = halvings
	// Halving them all keeps their order.
	for _, a := range sharing.line {
		a.share.forgetUpTo(halvings)
	}
}

// serve has an area work off its backlog: at once if it may, and otherwise when its turn comes.
func (h *Host) serve(a *hostedArea) {
	sharing := &h.sharing
	if a == sharing.current || a.isBehind() {
		return
	}
	if sharing.off {
		h.workOffAtOnce(a)
		return
	}
	a.share.forgetUpTo(sharing.halvings)
	now := h.Clock.Uptime()
	switch {
	case h.mustRest(a, now):
		h.rest(a)
	case sharing.current != nil, now >= sharing.eventEnds, len(sharing.line) > 0 && sharing.line[0].share.used < a.share.used:
		h.getInLine(a)
	case sharing.inTickRound:
		h.runSlice(a, now, now+tickSlice)
	default:
		h.runSlice(a, now, now+shortSlice)
	}
}

func (h *Host) workOffAtOnce(a *hostedArea) {
	outer := h.sharing.current
	defer func() { h.sharing.current = outer }()
	h.sharing.current = a
	h.workOff(a)
}

// runSlice lets an area work between two uptimes, and returns the time at which it stopped.
func (h *Host) runSlice(a *hostedArea, from, until time.Duration) (ended time.Duration) {
	sharing, share := &h.sharing, &a.share
	if share.worker == nil {
		share.worker = h.takeWorker()
	}
	sharing.current = a
	sharing.sliceEnds = until
	h.planLook(from)
	h.noteRunning(a)
	finished := share.worker.Run()
	sharing.current = nil

	ended = h.Clock.Uptime()
	share.used += ended - from
	if ended >= until {
		share.suspectUntil = ended + suspectFor
	}
	h.noteBlocking(a, ended-from, ended)
	h.meterSlice(a, ended-from, ended)
	switch {
	case finished:
		h.releaseWorker(a)
	case a.stage == stageStopped:
		h.dropWork(a)
	default:
		h.getInLine(a)
	}
	return ended
}

func (h *Host) takeWorker() *pace.Worker {
	worker := h.sharing.spare
	h.sharing.spare = nil
	if worker == nil {
		worker = pace.NewWorker(func() { h.workOff(h.sharing.current) })
	}
	return worker
}

func (h *Host) releaseWorker(a *hostedArea) {
	if h.sharing.spare == nil {
		h.sharing.spare = a.share.worker
	} else {
		a.share.worker.Stop()
	}
	a.share.worker = nil
}

// look is called by the current area's work, and pauses that if its slice is over.
func (h *Host) look() {
	now := h.Clock.Uptime()
	if now < h.sharing.sliceEnds {
		h.planLook(now)
		return
	}
	a := h.sharing.current
	a.backlog.gaveWay = true
	a.share.worker.Pause()
}

func (h *Host) planLook(now time.Duration) {
	h.sharing.pace.Credit = hooksPerLook * pace.ItemsPerHook
	if now < h.sharing.current.share.suspectUntil {
		h.sharing.pace.Credit = pace.ItemsPerHook
	}
}

// pace returns what the areas mark their work on. It is nil if nothing is ever paused.
func (h *Host) pace() *pace.Pace {
	if h.sharing.off {
		return nil
	}
	return &h.sharing.pace
}

func (h *Host) getInLine(a *hostedArea) {
	heap.Push(&h.sharing.line, a)
	h.postLine()
}

func (h *Host) postLine() {
	if len(h.sharing.line) > 0 && !h.sharing.linePosted {
		h.sharing.linePosted = true
		h.loop.Post(h.serveLine)
	}
}

// serveLine gives one short slice to those at the head of the line. Then the loop's other events go first.
func (h *Host) serveLine() {
	sharing, now := &h.sharing, h.Clock.Uptime()
	for until := now + shortSlice; now < until && len(sharing.line) > 0; {
		a := heap.Pop(&sharing.line).(*hostedArea)
		if h.mustRest(a, now) {
			h.rest(a)
		} else {
			now = h.runSlice(a, now, now+shortSlice)
		}
	}
	sharing.linePosted = false
	h.postLine()
}

// dropWork forgets what a stopped area had yet to do, even in the middle of a step. Nothing of that has been saved or told.
func (h *Host) dropWork(a *hostedArea) {
	a.backlog = backlog{}
	if a.share.isResting {
		a.share.isResting = false
		h.sharing.resting = without(h.sharing.resting, a)
	}
	if a.share.place != 0 {
		heap.Remove(&h.sharing.line, a.share.place-1)
	}
	if a.share.worker != nil && a != h.sharing.current {
		a.share.worker.Stop()
		a.share.worker = nil
	}
}

// stopWorkers is for the end of the loop.
func (h *Host) stopWorkers() {
	for len(h.sharing.resting) > 0 {
		h.dropWork(h.sharing.resting[0])
	}
	for len(h.sharing.line) > 0 {
		h.dropWork(h.sharing.line[0])
	}
	if h.sharing.spare != nil {
		h.sharing.spare.Stop()
	}
}

// line holds the areas that wait for a slice. It implements heap.Interface, with the one that has had the least time first.
type line []*hostedArea

func (l line) Len() int           { return len(l) }
func (l line) Less(i, j int) bool { return l[i].share.used < l[j].share.used }

func (l line) Swap(i, j int) {
	l[i], l[j] = l[j], l[i]
	l[i].share.place = i + 1
	l[j].share.place = j + 1
}

func (l *line) Push(item any) {
	a := item.(*hostedArea)
	*l = append(*l, a)
	a.share.place = len(*l)
}

func (l *line) Pop() any {
	last := len(*l) - 1
	a := (*l)[last]
	a.share.place = 0
	(*l)[last] = nil
	*l = (*l)[:last]
	return a
}
