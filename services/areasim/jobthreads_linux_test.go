package areasim

import (
	"runtime"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
)

func hasLowestPriority() bool {
	// The system call gives 20 less the priority.
	inverse, _ := syscall.Getpriority(syscall.PRIO_PROCESS, syscall.Gettid())
	return inverse == 20-lowestPriority
}

func TestJobsThatKeepOthersWaitingGetMoreThreadsUntilTheyEnd(t *testing.T) {
	before := runtime.GOMAXPROCS(0)
	var done atomic.Bool
	for range before + 2 {
		placeJob(func() {
			for !done.Load() {
			}
		})
	}
	await := func(what string, holds func(threads int) bool) {
		for began := time.Now(); !holds(runtime.GOMAXPROCS(0)); time.Sleep(time.Millisecond) {
			if time.Since(began) > time.Minute {
				t.Errorf("no threads were %s", what)
				return
			}
		}
	}
	await("lent", func(threads int) bool { return threads > before })
	done.Store(true)
	await("taken back", func(threads int) bool { return threads == before })
}

// Some of so many goroutines begin on the main thread.
func TestEveryJobHasTheLowestPriorityAndNoneTheMainThread(t *testing.T) {
	for range 50 {
		wellPlaced := make(chan bool)
		goAtLowPriority(func() { wellPlaced <- hasLowestPriority() && syscall.Gettid() != syscall.Getpid() })
		if !<-wellPlaced {
			t.Fatal("a job had the usual priority, or the main thread")
		}
	}
}
