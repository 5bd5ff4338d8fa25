package task

import (
	"context"
	"slices"
	"sync"
)

// Lock is a mutex that may be held while waiting. Tasks get it in the order in which they asked,
// so under load no request is passed over until it times out. The zero value is unlocked.
type Lock struct {
	lock sync.Mutex
	// queue has a signal for each task that has asked. The first is the holder's.
	queue []*Signal
}

// Acquire takes the lock, or fails when ctx ends.
func (l *Lock) Acquire(ctx context.Context) error {
	turn := &Signal{}
	l.lock.Lock()
	l.queue = append(l.queue, turn)
	l.lock.Unlock()
	err := turn.Until(ctx, func() bool { return l.holder() == turn })
	if err != nil {
		l.leave(turn)
	}
	return err
}

// Release frees the lock.
func (l *Lock) Release() { l.leave(l.holder()) }

func (l *Lock) holder() *Signal {
	l.lock.Lock()
	defer l.lock.Unlock()
	return l.queue[0]
}

// leave takes a task out of the queue, and wakes the next if that gives it the lock.
func (l *Lock) leave(turn *Signal) {
	l.lock.Lock()
	defer l.lock.Unlock()
	i := slices.Index(l.queue, turn)
	l.queue = slices.Delete(l.queue, i, i+1)
	if i == 0 && len(l.queue) > 0 {
		l.queue[0].Raise()
	}
}
