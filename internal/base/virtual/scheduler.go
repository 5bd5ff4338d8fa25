// Package virtual runs tasks one at a time, on a clock that moves only when it is told to.
// The same seed and the same calls always give the same run.
package virtual

import (
	"container/heap"
	"math/rand/v2"
	"time"
)

// Scheduler holds the clock, and the events that are due. It is for one goroutine.
type Scheduler struct {
	// Random is the source of every task's randomness.
	Random *rand.Rand
	// Around, if set, is given each event of a process to run, so that a benchmark can time it.
	Around func(p *Process, event func())

	start  time.Time
	uptime time.Duration
	events eventHeap
	// scheduled counts the events ever made, and orders those of one instant.
	scheduled uint64
	// inEvent is set while an event runs, and current while that event runs a task.
	inEvent bool
	current *coroutine
	// waiting holds the tasks that the end of a context can wake. cancelled says that one has ended.
	waiting   []*wait
	cancelled bool
	// coroutines holds all that were made, and idle those that have no task.
	coroutines, idle []*coroutine
	closed           bool
}

// New returns a scheduler whose clock stands at start.
func New(seed uint64, start time.Time) *Scheduler {
	return &Scheduler{Random: rand.New(rand.NewPCG(seed, 0)), start: start}
}

// Now returns the time.
func (s *Scheduler) Now() time.Time { return s.start.Add(s.uptime) }

// Uptime returns how far the clock has moved.
func (s *Scheduler) Uptime() time.Duration { return s.uptime }

// After calls f, which must not wait, once a delay has passed. Events of one instant run in the order of these calls.
func (s *Scheduler) After(delay time.Duration, f func()) {
	s.scheduled++
	heap.Push(&s.events, &event{at: s.uptime + max(delay, 0), order: s.scheduled, run: f})
}

// Advance moves the clock on, and runs all that falls due. With 0, it runs all that takes no time.
func (s *Scheduler) Advance(by time.Duration) {
	until := s.uptime + by
	for s.StepUntil(until) {
	}
	s.uptime = max(s.uptime, until)
}

// StepUntil runs the next event, unless there is none up to an uptime.
func (s *Scheduler) StepUntil(uptime time.Duration) bool {
	s.wakeCancelled()
	if len(s.events) == 0 || s.events[0].at > uptime {
		return false
	}
	next := heap.Pop(&s.events).(*event)
	s.uptime = max(s.uptime, next.at)
	// An event or a task may itself step the scheduler, as a test does to make one call take time.
	inEvent, current := s.inEvent, s.current
	defer func() {
		s.inEvent = inEvent
		s.current = current
	}()
	s.inEvent = true
	s.current = nil
	next.run()
	return true
}

// Close ends every task where it waits. Their deferred calls run, and nothing else does.
func (s *Scheduler) Close() {
	s.closed = true
	for _, c := range s.coroutines {
		c.stop()
	}
	s.coroutines = nil
	s.events = nil
}

type event struct {
	at    time.Duration
	order uint64
	run   func()
}

// eventHeap implements heap.Interface, with the earliest event first.
type eventHeap []*event

func (h eventHeap) Len() int      { return len(h) }
func (h eventHeap) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *eventHeap) Push(e any)   { *h = append(*h, e.(*event)) }

func (h eventHeap) Less(i, j int) bool {
	return h[i].at < h[j].at || h[i].at == h[j].at && h[i].order < h[j].order
}

func (h *eventHeap) Pop() any {
	last := len(*h) - 1
	e := (*h)[last]
	(*h)[last] = nil
	*h = (*h)[:last]
	return e
}
