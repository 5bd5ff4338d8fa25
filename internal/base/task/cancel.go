package task

import (
	"context"
	"time"
)

// WithCancel is context.WithCancel, but also wakes the tasks of a scheduler.
func WithCancel(parent context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(parent)
	s := schedulerOf(parent)
	if s == nil {
		return ctx, cancel
	}
	outer, _ := parent.Value(scopeKey{}).(*scope)
	inner := &scope{outer: outer}
	return context.WithValue(ctx, scopeKey{}, inner), func() {
		cancel()
		if inner.waits > 0 {
			s.Cancelled()
		}
	}
}

// scope counts the waits under a context from WithCancel. Most such contexts end when nobody waits any more,
// and a scheduler that was told of each would look through all its tasks.
type scope struct {
	outer *scope
	waits int
}

type scopeKey struct{}

func (s *scope) addWaits(count int) {
	for ; s != nil; s = s.outer {
		s.waits += count
	}
}

func awaitUnder(ctx context.Context, s Scheduler, start func(wake func())) {
	within, _ := ctx.Value(scopeKey{}).(*scope)
	within.addWaits(1)
	s.Await(ctx, start)
	within.addWaits(-1)
}

// WithTimeout is context.WithTimeout on the scheduler's clock.
func WithTimeout(parent context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	s := schedulerOf(parent)
	if s == nil {
		return context.WithTimeout(parent, timeout)
	}
	inner, cancel := WithCancel(parent)
	ctx := &timedContext{Context: inner}
	s.After(timeout, func() {
		if inner.Err() == nil {
			ctx.expired = true
			cancel()
		}
	})
	return ctx, cancel
}

// timedContext gives the error that a context with a real deadline would.
type timedContext struct {
	context.Context
	expired bool
}

func (c *timedContext) Err() error {
	if c.expired {
		return context.DeadlineExceeded
	}
	return c.Context.Err()
}
