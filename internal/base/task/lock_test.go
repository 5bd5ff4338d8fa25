package task_test

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/base/virtual"
)

func checkLockOrder(ctx context.Context, t *testing.T) {
	var lock task.Lock
	var group task.Group
	var got []string
	take := func(name string, timeout time.Duration) error {
		waiting, cancel := task.WithTimeout(ctx, timeout)
		defer cancel()
		if err := lock.Acquire(waiting); err != nil {
			return err
		}
		defer lock.Release()
		got = append(got, name)
		return nil
	}
	queue := func(name string, timeout time.Duration) {
		group.Go(ctx, func() error { return take(name, timeout) })
		_ = task.Sleep(ctx, time.Second)
	}
	if err := lock.Acquire(ctx); err != nil {
		t.Fatal(err)
	}
	queue("first", time.Minute)
	queue("gives up", 2*time.Second)
	queue("second", time.Minute)
	queue("third", time.Minute)
	lock.Release()
	if err := take("last", time.Minute); err != nil {
		t.Error(err)
	}
	if err := group.Wait(ctx); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("the task that gave up got %v", err)
	}
	if want := []string{"first", "second", "third", "last"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestALockGoesToWhoeverHasWaitedLongest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { checkLockOrder(t.Context(), t) })

	scheduler := virtual.New(1, time.Unix(0, 0))
	defer scheduler.Close()
	checkLockOrder(scheduler.NewProcess().Context(), t)
}
