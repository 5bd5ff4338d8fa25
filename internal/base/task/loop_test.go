package task_test

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/base/virtual"
)

func checkLoop(ctx context.Context, t *testing.T, now func() time.Time) {
	var got []string
	began := now()
	note := func(what string) func() {
		return func() { got = append(got, fmt.Sprint(what, " at ", now().Sub(began))) }
	}
	loop := task.NewLoop(ctx)
	runOne := func() {
		work := loop.Next()
		if work == nil {
			work = note("timer")
		}
		work()
	}
	loop.SetTimer(time.Second)
	loop.SetTimer(3 * time.Second)
	task.Go(ctx, func() {
		_ = task.Sleep(ctx, 2*time.Second)
		loop.Post(note("first"))
		loop.Post(note("second"))
	})
	runOne()
	_ = task.Sleep(ctx, 2*time.Second)
	runOne()
	runOne()
	if want := []string{"first at 2s", "timer at 4s", "second at 4s"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestALoopTakesItsLatestTimerAndThenWorkInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { checkLoop(t.Context(), t, time.Now) })

	scheduler := virtual.New(1, time.Unix(0, 0))
	defer scheduler.Close()
	checkLoop(scheduler.NewProcess().Context(), t, scheduler.Now)
}
