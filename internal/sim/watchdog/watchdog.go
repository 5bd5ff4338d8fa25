// Package watchdog runs work that calls game code, and notices when that code hangs. Go cannot stop such
// code, so all that the caller can do then is to store what happened, and end.
package watchdog

import (
	"context"
	"log/slog"
	"strings"
	"sync/atomic"
	"time"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/sim/holder"
)

const (
	// lookEvery is how often the running hook is looked at.
	lookEvery = 250 * time.Millisecond
	// warnAfter is how long a hook may run before it is logged, and HangAfter before it counts as hung.
	warnAfter = time.Second
	HangAfter = 3 * time.Second
	// spinCPU is the processor time that the process must have had while a hook computes, before that is the hook's fault.
	spinCPU = time.Second
	// judgeEvery spaces the stack dumps for a hook that has run for long enough, but has had too little of the processor.
	judgeEvery = time.Second
	// longestSuspicion bounds the time for which Suspecting is called about one hook.
	longestSuspicion = 30 * time.Second
)

// Watchdog holds what watching needs. Only Log must be set.
type Watchdog struct {
	Log *slog.Logger
	// CPUTime returns the processor time that the process has used. Without it, no process counts as starved.
	CPUTime func() time.Duration
	// Suspecting is called at each look that finds the same hook running as the look before.
	Suspecting func()
}

// Hang is a call of game code that has not returned.
type Hang struct {
	holder.RunningHook
	Stack Stack
}

// Run runs work in a task of its own, whose game code must report to watch. It returns nil when work has returned
// or ctx has ended, and otherwise the call that hangs. Work that has not returned is left running.
func (w Watchdog) Run(ctx context.Context, watch *holder.HookWatch, work func()) *Hang {
	watching, stop := task.WithCancel(ctx)
	defer stop()
	var goroutine atomic.Uint64
	task.Go(ctx, func() {
		goroutine.Store(currentGoroutine())
		work()
		stop()
	})
	now := task.Clock(ctx)
	var current suspect
	for {
		before := now()
		if task.Sleep(watching, lookEvery) != nil {
			return nil
		}
		running := watch.Running()
		if running.Serial == 0 || running.Serial != current.Serial {
			w.release(current)
			current = suspect{RunningHook: running, since: now(), judgeAt: HangAfter}
			continue
		}
		w.observe(&current, now().Sub(before), now())
		if current.ran < current.judgeAt {
			continue
		}
		current.judgeAt += judgeEvery
		stack := stackOf(goroutine.Load())
		// The hook may have returned while the stacks were read.
		if !w.isStarved(current, stack) && watch.Running().Serial == current.Serial {
			return &Hang{RunningHook: running, Stack: stack}
		}
	}
}

// suspect is the hook that the latest look found running.
type suspect struct {
	holder.RunningHook
	since time.Time
	// ran is how long it has run, less the times at which the whole process stood still.
	// judgeAt is the value of ran at which its stack is next looked at.
	ran, judgeAt time.Duration
	// cpuBefore is the processor time of the process when ran was still 0.
	cpuBefore time.Duration
}

// observe counts a look that has found the same hook again, after a sleep of the given length.
func (w Watchdog) observe(s *suspect, slept time.Duration, now time.Time) {
	if w.Suspecting != nil && now.Sub(s.since) < longestSuspicion {
		w.Suspecting()
	}
	if w.CPUTime != nil && s.ran == 0 {
		s.cpuBefore = w.CPUTime()
	}
	// A look that comes late shows that the process was paused, and the hook with it.
	if slept > 2*lookEvery {
		return
	}
	s.ran += lookEvery
	if s.ran == warnAfter {
		About(w.Log, s.RunningHook).Error("a hook blocks every area of this host; hooks must not wait or loop", "for", warnAfter)
	}
}

func (w Watchdog) release(s suspect) {
	if s.ran >= warnAfter {
		About(w.Log, s.RunningHook).Warn("a hook that blocked has returned", "after", s.ran)
	}
}

// isStarved reports whether a hook is ready to go on, and has not been given the processor for long enough to be blamed.
func (w Watchdog) isStarved(s suspect, stack Stack) bool {
	return stack.Spinning && w.CPUTime != nil && w.CPUTime()-s.cpuBefore < spinCPU
}

// About returns a log whose lines name a hook.
func About(log *slog.Logger, h holder.RunningHook) *slog.Logger {
	return log.With("hook", strings.TrimSpace(h.Hook+" "+h.Name), "entity", h.Entity, "type", h.Type, "area", h.Area)
}
