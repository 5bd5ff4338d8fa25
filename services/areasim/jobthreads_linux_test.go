package areasim

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
)

func TestJobsThatKeepOthersWaitingGetThreadsOfALowPriorityUntilTheyEnd(t *testing.T) {
	before := runtime.GOMAXPROCS(0)
	jobs := before + 2
	var done atomic.Bool
	var lowered atomic.Int64
	spinner := &entity.Job{Run: func(context.Context, *pb.JobRun) ([]byte, error) {
		// The system call gives 20 less the priority.
		if inverse, _ := syscall.Getpriority(syscall.PRIO_PROCESS, syscall.Gettid()); inverse == 20-lowestPriority {
			lowered.Add(1)
		}
		for !done.Load() {
		}
		return nil, nil
	}}
	var running sync.WaitGroup
	for range jobs {
		running.Go(func() { _, _ = runJob(t.Context(), spinner, nil) })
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
	running.Wait()
	await("taken back", func(threads int) bool { return threads == before })
	if lowered.Load() == 0 {
		t.Error("no job had the lowest priority")
	}
}
