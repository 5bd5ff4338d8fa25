package task

import (
	"context"
	"sync"
	"time"
)

// Loop is where one task waits for work that others post, and for a timer. With Go's own scheduler
// it allocates nothing. Posting never waits, so each poster must bound what it has outstanding.
type Loop struct {
	lock   sync.Mutex
	posted []func()
	// taken is the batch that Next is working through, and next its place in that.
	taken []func()
	next  int
	alarm alarm
}

// alarm is a timer that also lets other tasks wake whoever waits for it.
type alarm interface {
	set(delay time.Duration)
	wake()
	// expired reports, once, that the timer has run out.
	expired() bool
	// wait returns after a call of wake, or as expired does.
	wait() (expired bool)
}

// NewLoop returns a loop whose timer is not set.
func NewLoop(ctx context.Context) *Loop {
	if s := schedulerOf(ctx); s != nil {
		return &Loop{alarm: &scheduledAlarm{ctx: context.WithoutCancel(ctx), scheduler: s}}
	}
	timer := time.NewTimer(time.Hour)
	timer.Stop()
	return &Loop{alarm: realAlarm{timer: timer, woken: make(chan struct{}, 1)}}
}

// Post queues work. Any task may call it.
func (l *Loop) Post(work func()) {
	l.lock.Lock()
	l.posted = append(l.posted, work)
	l.lock.Unlock()
	l.alarm.wake()
}

// SetTimer replaces the timer. It is for the loop's own task.
func (l *Loop) SetTimer(delay time.Duration) { l.alarm.set(delay) }

// Next waits for the oldest work that was posted, or returns nil when the timer has run out. The timer goes first.
func (l *Loop) Next() func() {
	for !l.alarm.expired() {
		if work := l.take(); work != nil {
			return work
		}
		if l.alarm.wait() {
			break
		}
	}
	return nil
}

func (l *Loop) take() func() {
	if l.next == len(l.taken) {
		l.lock.Lock()
		l.taken, l.posted = l.posted, l.taken[:0]
		l.lock.Unlock()
		l.next = 0
	}
	if len(l.taken) == 0 {
		return nil
	}
	work := l.taken[l.next]
	l.taken[l.next] = nil
	l.next++
	return work
}

type realAlarm struct {
	timer *time.Timer
	woken chan struct{}
}

func (a realAlarm) set(delay time.Duration) { a.timer.Reset(delay) }

func (a realAlarm) wake() {
	select {
	case a.woken <- struct{}{}:
	default:
	}
}

func (a realAlarm) expired() bool {
	select {
	case <-a.timer.C:
		return true
	default:
		return false
	}
}

func (a realAlarm) wait() bool {
	select {
	case <-a.timer.C:
		return true
	case <-a.woken:
		return false
	}
}

// scheduledAlarm needs no lock, since a Scheduler runs one task at a time.
type scheduledAlarm struct {
	ctx       context.Context
	scheduler Scheduler
	// settings counts the calls of set, so that a timer which was replaced does nothing.
	settings uint64
	due      bool
	endWait  func()
}

func (a *scheduledAlarm) set(delay time.Duration) {
	a.settings++
	a.due = false
	setting := a.settings
	a.scheduler.After(delay, func() {
		if a.settings == setting {
			a.due = true
			a.wake()
		}
	})
}

func (a *scheduledAlarm) wake() {
	if endWait := a.endWait; endWait != nil {
		a.endWait = nil
		endWait()
	}
}

func (a *scheduledAlarm) expired() bool {
	due := a.due
	a.due = false
	return due
}

func (a *scheduledAlarm) wait() bool {
	a.scheduler.Await(a.ctx, func(wake func()) { a.endWait = wake })
	return a.expired()
}
