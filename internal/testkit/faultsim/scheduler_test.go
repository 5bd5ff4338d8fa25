package faultsim

import (
	"context"
	"iter"
	"math/rand/v2"
	"slices"
	"sort"
	"time"
)

// millis is simulated time.
type millis = int64

// scheduler runs one event at a time. Blocking code runs in coroutines, which are events too.
type scheduler struct {
	random *rand.Rand
	now    millis
	// events has the earliest last.
	events []event
	stops  []func()
	// faulty is the chance of each fault. It drops to 0 so that the world can settle.
	faulty float64
}

type event struct {
	at  millis
	run func()
}

func (s *scheduler) after(delay millis, run func()) {
	at := s.now + delay
	i := sort.Search(len(s.events), func(i int) bool { return s.events[i].at <= at })
	s.events = slices.Insert(s.events, i, event{at, run})
}

func (s *scheduler) step() {
	next := s.events[len(s.events)-1]
	s.events = s.events[:len(s.events)-1]
	s.now = next.at
	next.run()
}

func (s *scheduler) clock() time.Time { return time.UnixMilli(s.now) }
func (s *scheduler) fault() bool      { return s.random.Float64() < s.faulty }

// commonFault is fault with two chances.
func (s *scheduler) commonFault() bool {
	first := s.fault()
	return first || s.fault()
}

// latency is a message's time on its way, at worst long enough to outlive a migration.
func (s *scheduler) latency() millis {
	if s.fault() {
		return s.random.Int64N(30 << s.random.IntN(8))
	}
	return 1 + s.random.Int64N(8)
}

func pick[T any](s *scheduler, from []T) T { return from[s.random.IntN(len(from))] }

// process is what crashes or pauses as one.
type process struct {
	dead        bool
	pausedUntil millis
}

// on is after for an event that needs its process to be running.
func (s *scheduler) on(p *process, delay millis, run func()) {
	s.after(delay, func() {
		switch {
		case p.dead:
		case p.pausedUntil > s.now:
			s.on(p, p.pausedUntil-s.now, run)
		default:
			run()
		}
	})
}

// task is a coroutine, and the context of the code that it runs.
type task struct {
	context.Context
	s       *scheduler
	process *process
	resume  func()
	yield   func(struct{}) bool
}

type unwind struct{}

func (s *scheduler) spawn(p *process, body func(*task)) {
	t := &task{Context: context.Background(), s: s, process: p}
	next, stop := iter.Pull(func(yield func(struct{}) bool) {
		defer func() {
			if r := recover(); r != nil && r != (unwind{}) {
				panic(r)
			}
		}()
		t.yield = yield
		body(t)
	})
	t.resume = func() { next() }
	s.stops = append(s.stops, stop)
	s.on(p, 0, t.resume)
}

// await parks the task until start's wake is first called, or the timeout passes.
func (t *task) await(timeout millis, start func(wake func())) {
	woken := false
	wake := func() {
		if !woken {
			woken = true
			t.s.on(t.process, 0, t.resume)
		}
	}
	t.s.after(timeout, wake)
	start(wake)
	if !t.yield(struct{}{}) {
		panic(unwind{})
	}
}

func (t *task) sleep(delay millis) { t.await(delay, func(func()) {}) }

var closed = func() chan struct{} { c := make(chan struct{}); close(c); return c }()

// Done is where task.Backoff waits. Sleeping here and returning a closed channel, while Err stays
// nil, puts that wait on the simulated clock and makes its own random timer irrelevant.
func (t *task) Done() <-chan struct{} {
	t.sleep(2 + t.s.random.Int64N(60))
	return closed
}

// request runs serve across the network, which may lose either leg. It may run after the caller
// has given up with silence.
func request[T any](ctx context.Context, silence error, serve func() (T, error)) (T, error) {
	t := ctx.(*task)
	var result T
	s, err := t.s, silence
	t.await(500, func(wake func()) {
		if s.fault() {
			return
		}
		s.after(s.latency(), func() {
			if value, failure := serve(); !s.fault() {
				s.after(s.latency(), func() { result, err = value, failure; wake() })
			}
		})
	})
	return result, err
}
