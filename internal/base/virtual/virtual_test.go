package virtual

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/base/task"
)

func open(t *testing.T, seed uint64) (*Scheduler, context.Context) {
	s := New(seed, time.Unix(0, 0))
	t.Cleanup(s.Close)
	return s, s.NewProcess().Context()
}

func TestASeedDecidesTheOrderOfTasks(t *testing.T) {
	order := func(seed uint64) (finished []int) {
		_, ctx := open(t, seed)
		group := task.Group{Limit: 3}
		for i := range 20 {
			group.Go(ctx, func() error {
				defer func() { finished = append(finished, i) }()
				return task.Sleep(ctx, time.Duration(task.IntN(ctx, 1000)))
			})
		}
		if err := group.Wait(ctx); err != nil || len(finished) != 20 {
			t.Fatalf("%d jobs finished, with the error %v", len(finished), err)
		}
		return finished
	}
	if !slices.Equal(order(1), order(1)) || slices.Equal(order(1), order(2)) {
		t.Fatalf("seed 1 gave %v and %v, and seed 2 %v", order(1), order(1), order(2))
	}
}

func TestAfterFuncRunsOnTheVirtualClockUnlessStopped(t *testing.T) {
	s, ctx := open(t, 1)
	var ranAt []int64
	note := func() { ranAt = append(ranAt, task.Clock(ctx)().Unix()) }
	task.AfterFunc(ctx, 3*time.Second, note)
	stop := task.AfterFunc(ctx, 2*time.Second, note)
	s.Advance(time.Second)
	stop()
	s.Advance(time.Minute)
	if !slices.Equal(ranAt, []int64{3}) {
		t.Fatalf("the calls came at %v s, want only one at 3 s", ranAt)
	}
}

func TestATimeoutAndACancellationWakeTheirTasks(t *testing.T) {
	s, ctx := open(t, 1)
	timed, cancel := task.WithTimeout(ctx, time.Minute)
	defer cancel()
	if err := task.Sleep(timed, time.Hour/2); !errors.Is(err, context.DeadlineExceeded) || s.Uptime() != time.Minute {
		t.Fatalf("the sleep ended at %v with %v", s.Uptime(), err)
	}
	parent, cancelParent := task.WithCancel(ctx)
	child, cancelChild := task.WithTimeout(parent, time.Minute)
	defer cancelChild()
	s.After(time.Second, cancelParent)
	var never task.Signal
	if err := never.Until(child, func() bool { return false }); !errors.Is(err, context.Canceled) || s.Uptime() != 61*time.Second {
		t.Fatalf("the wait ended at %v with %v", s.Uptime(), err)
	}
}

func TestAPausedProcessGoesOnAndAKilledOneDoesNot(t *testing.T) {
	s, _ := open(t, 1)
	var woke []string
	paused, killed := s.NewProcess(), s.NewProcess()
	for _, p := range []*Process{paused, killed} {
		p.Go(func() {
			_ = task.Sleep(p.Context(), time.Second)
			woke = append(woke, fmt.Sprint(p == paused, s.Uptime()))
		})
	}
	s.Advance(0)
	paused.Pause(3 * time.Second)
	killed.Kill()
	s.Advance(time.Minute)
	if !slices.Equal(woke, []string{"true 3s"}) {
		t.Fatalf("these woke: %v", woke)
	}
}

func TestALockAdmitsOneTaskAtATime(t *testing.T) {
	_, virtual := open(t, 1)
	for _, ctx := range []context.Context{virtual, t.Context()} {
		var lock task.Lock
		var group task.Group
		count := 0
		for range 20 {
			group.Go(ctx, func() error {
				if err := lock.Acquire(ctx); err != nil {
					return err
				}
				defer lock.Release()
				before := count
				err := task.Sleep(ctx, time.Microsecond)
				count = before + 1
				return err
			})
		}
		if err := group.Wait(ctx); err != nil || count != 20 {
			t.Fatalf("the count is %d, and the error %v", count, err)
		}
	}
}
