package task

import (
	"context"
	"slices"
	"sync"
)

// Signal lets tasks wait for a condition that others change. The zero value is ready to use.
type Signal struct {
	lock    sync.Mutex
	waiters []*waiter
}

type waiter struct {
	wake func()
	// raised is set once Raise has taken the waiter off the list, which then need not be searched for it.
	raised bool
}

// Raise makes every waiting task look at its condition again. Call it after the change.
func (s *Signal) Raise() {
	s.lock.Lock()
	waiters := s.waiters
	s.waiters = nil
	for _, w := range waiters {
		w.raised = true
	}
	s.lock.Unlock()
	for _, w := range waiters {
		w.wake()
	}
}

// Until waits until holds returns true, or else until ctx ends, and then returns ctx's error.
// It never calls holds again after that has returned true, so holds may take what it finds.
func (s *Signal) Until(ctx context.Context, holds func() bool) error {
	for done := holds(); !done; {
		w := &waiter{}
		err := Await(ctx, func(wake func()) {
			w.wake = wake
			s.add(w)
			// The change may have come between the last look and now.
			done = holds()
			if done {
				wake()
			}
		})
		s.remove(w)
		done = done || holds()
		if !done && err != nil {
			return err
		}
	}
	return nil
}

func (s *Signal) add(w *waiter) {
	s.lock.Lock()
	defer s.lock.Unlock()
	s.waiters = append(s.waiters, w)
}

func (s *Signal) remove(w *waiter) {
	s.lock.Lock()
	defer s.lock.Unlock()
	if !w.raised {
		s.waiters = slices.DeleteFunc(s.waiters, func(other *waiter) bool { return other == w })
	}
}
