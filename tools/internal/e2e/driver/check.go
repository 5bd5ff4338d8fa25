package driver

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/model/refusal"
)

const (
	// Patience bounds a wait that has gone wrong. It is long enough for a loaded machine, and says nothing of speed.
	Patience     = time.Minute
	pollInterval = 20 * time.Millisecond
)

// Check ends the test if there is an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// WantRefusal ends the test unless the error is a refusal with that code.
func WantRefusal(t testing.TB, err error, code string) {
	t.Helper()
	if refusal.Code(err) != code {
		t.Fatalf("got %q (%v), want the refusal %q", refusal.Code(err), err, code)
	}
}

// Unless returns the described error unless ok, for a check given to Await.
func Unless(ok bool, format string, args ...any) error {
	if ok {
		return nil
	}
	return fmt.Errorf(format, args...)
}

// Until repeats check until it returns nil. If ctx ends first, it returns the last error.
func Until(ctx context.Context, check func() error) error {
	for {
		if err := check(); err == nil || ctx.Err() != nil {
			return err
		}
		// The check has one more try if ctx ends meanwhile.
		_ = task.Sleep(ctx, pollInterval)
	}
}

// Await repeats check until it returns nil. If it never does, its last error fails the test.
// ctx only says which clock counts, so Await also works while a test cleans up.
func Await(ctx context.Context, t testing.TB, check func() error) {
	t.Helper()
	ctx, cancel := task.WithTimeout(context.WithoutCancel(ctx), Patience)
	defer cancel()
	if err := Until(ctx, check); err != nil {
		t.Fatalf("after %v: %v", Patience, err)
	}
}

// Together runs n jobs at once, and returns the first of their errors.
func Together(ctx context.Context, n int, job func(i int) error) error {
	var work task.Group
	for i := range n {
		work.Go(ctx, func() error {
			if err := job(i); err != nil {
				return fmt.Errorf("number %d: %w", i, err)
			}
			return nil
		})
	}
	return work.Wait(ctx)
}
