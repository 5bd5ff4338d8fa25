package virtual

import (
	"context"
	"fmt"
	"iter"
	"runtime/debug"
	"time"
)

// longestWait bounds a wait outside any task, since periodic work would keep a hopeless one going for ever.
const longestWait = time.Hour

// coroutine runs one task after another, since its stack costs more to grow than most tasks do to run.
type coroutine struct {
	work   func()
	resume func() (struct{}, bool)
	yield  func(struct{}) bool
	stop   func()
}

// unwind is the panic that ends a waiting task when the scheduler is closed.
type unwind struct{}

func (s *Scheduler) startTask(work func()) {
	if len(s.idle) == 0 {
		s.idle = append(s.idle, s.newCoroutine())
	}
	last := len(s.idle) - 1
	c := s.idle[last]
	s.idle = s.idle[:last]
	c.work = work
	s.switchTo(c)
}

func (s *Scheduler) newCoroutine() *coroutine {
	c := &coroutine{}
	c.resume, c.stop = iter.Pull(func(yield func(struct{}) bool) {
		defer func() {
			// The panic surfaces in whoever steps the scheduler, where this stack would be lost.
			if r := recover(); r != nil && r != (unwind{}) {
				panic(fmt.Sprintf("%v\n\n%s", r, debug.Stack()))
			}
		}()
		c.yield = yield
		for more := true; more; more = yield(struct{}{}) {
			c.work()
			c.work = nil
			s.idle = append(s.idle, c)
		}
	})
	s.coroutines = append(s.coroutines, c)
	return c
}

// switchTo runs a coroutine until its task waits or ends.
func (s *Scheduler) switchTo(c *coroutine) {
	s.current = c
	c.resume()
	s.current = nil
}

// wait is one call of Await.
type wait struct {
	ctx     context.Context
	process *Process
	// task is nil for a wait outside any task.
	task  *coroutine
	woken bool
}

func (w *wait) wake() {
	if w.woken {
		return
	}
	w.woken = true
	if w.task != nil {
		w.process.After(0, func() { w.process.scheduler.switchTo(w.task) })
	}
}

func (s *Scheduler) await(ctx context.Context, p *Process, start func(wake func())) {
	if s.closed {
		panic(unwind{})
	}
	if s.current == nil && s.inEvent {
		panic("an event tried to wait; only a task may")
	}
	w := &wait{ctx: ctx, process: p, task: s.current}
	s.waiting = append(s.waiting, w)
	start(w.wake)
	if ctx.Err() != nil {
		w.wake()
	}
	if w.task == nil {
		s.runUntilWoken(w)
	} else if !w.task.yield(struct{}{}) {
		panic(unwind{})
	}
}

func (s *Scheduler) runUntilWoken(w *wait) {
	until := s.uptime + longestWait
	for s.wakeCancelled(); !w.woken; s.wakeCancelled() {
		if !s.StepUntil(until) {
			panic("nothing has ended a wait in an hour of virtual time")
		}
	}
}

// wakeCancelled wakes the tasks whose contexts have ended, and forgets the waits that are over.
func (s *Scheduler) wakeCancelled() {
	const tidyAt = 256
	if !s.cancelled && len(s.waiting) < 2*len(s.coroutines)+tidyAt {
		return
	}
	s.cancelled = false
	kept := s.waiting[:0]
	for _, w := range s.waiting {
		if !w.woken && w.ctx.Err() != nil {
			w.wake()
		}
		if !w.woken && !w.process.dead {
			kept = append(kept, w)
		}
	}
	clear(s.waiting[len(kept):])
	s.waiting = kept
}
