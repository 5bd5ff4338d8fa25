package virtual

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/areamesh/areamesh/internal/base/task"
)

// Process is a set of tasks that pause or die together. It implements task.Scheduler.
type Process struct {
	scheduler   *Scheduler
	ctx         context.Context
	dead        bool
	pausedUntil time.Duration
}

// NewProcess returns a process that has no tasks yet.
func (s *Scheduler) NewProcess() *Process {
	p := &Process{scheduler: s}
	p.ctx = task.WithScheduler(context.Background(), p)
	return p
}

// Context returns the context under which package task works in this process.
func (p *Process) Context() context.Context { return p.ctx }

// Kill stops the process for good, without warning.
func (p *Process) Kill() { p.dead = true }

// Dead reports whether the process was killed.
func (p *Process) Dead() bool { return p.dead }

// Pause holds the process still for a while. What falls due meanwhile runs afterwards.
func (p *Process) Pause(length time.Duration) {
	p.pausedUntil = max(p.pausedUntil, p.scheduler.uptime+length)
}

// After is the scheduler's After, for an event that needs this process to be running.
func (p *Process) After(delay time.Duration, f func()) {
	p.scheduler.After(delay, func() {
		switch pauseLeft := p.pausedUntil - p.scheduler.uptime; {
		case p.dead:
		case pauseLeft > 0:
			p.After(pauseLeft, f)
		case p.scheduler.Around != nil:
			p.scheduler.Around(p, f)
		default:
			f()
		}
	})
}

// Go starts a task.
func (p *Process) Go(work func()) {
	p.After(0, func() { p.scheduler.startTask(work) })
}

// Await implements task.Scheduler. Called from outside any task, as by a test, it runs the scheduler until the wait is over.
func (p *Process) Await(ctx context.Context, start func(wake func())) {
	p.scheduler.await(ctx, p, start)
}

// Now implements task.Scheduler.
func (p *Process) Now() time.Time { return p.scheduler.Now() }

// Cancelled implements task.Scheduler.
func (p *Process) Cancelled() { p.scheduler.cancelled = true }

// Random implements task.Scheduler.
func (p *Process) Random() *rand.Rand { return p.scheduler.Random }
