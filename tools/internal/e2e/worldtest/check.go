package worldtest

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/tools/internal/run/cluster"
)

const (
	// Patience bounds a wait that has gone wrong. It is long enough for a loaded machine, and says nothing of speed.
	Patience     = time.Minute
	pollInterval = 20 * time.Millisecond
)

// Patiently returns a context that ends with the test, or after Patience.
func Patiently(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), Patience)
	t.Cleanup(cancel)
	return ctx
}

// Check ends the test if there is an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Must returns the value, and panics if there is an error.
func Must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// WantError ends the test unless there is an error that holds the words.
func WantError(t testing.TB, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Fatalf("got the error %v, want one with %q", err, words)
	}
}

// WantRefusal ends the test unless the error is a refusal with that code.
func WantRefusal(t testing.TB, err error, code string) {
	t.Helper()
	if refusal.Code(err) != code {
		t.Fatalf("got %q (%v), want the refusal %q", refusal.Code(err), err, code)
	}
}

// Until repeats check until it returns nil. If ctx ends first, it returns the last error.
func Until(ctx context.Context, check func() error) error {
	for {
		if err := check(); err == nil || ctx.Err() != nil {
			return err
		}
		time.Sleep(pollInterval)
	}
}

// Await repeats check until it returns nil. If it never does, its last error fails the test.
func Await(t testing.TB, check func() error) {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	if err := Until(ctx, check); err != nil {
		t.Fatalf("after %v: %v", Patience, err)
	}
}

// Eventually is Await for a condition that needs no more explaining than what it is.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	Await(t, func() error { return Unless(holds(), "gave up waiting until %s", what) })
}

// Unless returns the described error unless ok, for a check given to Await.
func Unless(ok bool, format string, args ...any) error {
	if ok {
		return nil
	}
	return fmt.Errorf(format, args...)
}

// Receive waits for a channel to give a value or be closed.
func Receive[T any](t testing.TB, what string, from <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(Patience):
		t.Fatalf("waited %v for %s", Patience, what)
	}
	return value
}

// Together runs n jobs at once, and returns the first of their errors.
func Together(n int, job func(i int) error) error {
	failures := make(chan error, n+1)
	var work sync.WaitGroup
	for i := range n {
		work.Go(func() {
			if err := job(i); err != nil {
				failures <- fmt.Errorf("number %d: %w", i, err)
			}
		})
	}
	work.Wait()
	close(failures)
	return <-failures
}

// FreeAddress returns a loopback address that no outgoing connection can take before the test listens on it.
func FreeAddress(t testing.TB) string {
	t.Helper()
	port, err := cluster.FreePort()
	Check(t, err)
	return fmt.Sprintf("127.0.0.1:%d", port)
}

// WriteFile returns the path that it has written.
func WriteFile(t testing.TB, path, text string) string {
	t.Helper()
	Check(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}
