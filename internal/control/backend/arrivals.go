package backend

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/areamesh/areamesh/internal/base/task"
)

// arrivals tells the reads under way that their outboxes have new items. The zero value is ready to use.
type arrivals struct {
	lock sync.Mutex
	// followers has one for each read under way, so it holds at most MaxReads.
	followers []*follower
	stopped   atomic.Bool
}

// follower is one read's interest in one outbox.
type follower struct {
	arrivals *arrivals
	outbox   string
	hasNews  atomic.Bool
	changed  task.Signal
}

// follow returns a follower, which must leave.
func (a *arrivals) follow(outbox string) *follower {
	a.lock.Lock()
	defer a.lock.Unlock()
	f := &follower{arrivals: a, outbox: outbox}
	a.followers = append(a.followers, f)
	return f
}

func (f *follower) leave() {
	a := f.arrivals
	a.lock.Lock()
	defer a.lock.Unlock()
	a.followers = slices.DeleteFunc(a.followers, func(other *follower) bool { return other == f })
}

// note says that an outbox has stored something.
func (a *arrivals) note(outbox string) {
	a.lock.Lock()
	defer a.lock.Unlock()
	for _, f := range a.followers {
		if f.outbox == outbox {
			f.hasNews.Store(true)
			f.changed.Raise()
		}
	}
}

// stop ends all waiting, for good.
func (a *arrivals) stop() {
	a.stopped.Store(true)
	a.lock.Lock()
	defer a.lock.Unlock()
	for _, f := range a.followers {
		f.changed.Raise()
	}
}

// await returns once the outbox has had news since the last call, or after a timeout. It reports whether the read should go on.
func (f *follower) await(ctx context.Context, timeout time.Duration) bool {
	waiting, cancel := task.WithTimeout(ctx, timeout)
	defer cancel()
	_ = f.changed.Until(waiting, func() bool { return f.arrivals.stopped.Load() || f.hasNews.Swap(false) })
	return !f.arrivals.stopped.Load() && ctx.Err() == nil
}
