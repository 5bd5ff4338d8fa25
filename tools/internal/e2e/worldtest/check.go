package worldtest

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/tools/internal/e2e/driver"
	"github.com/areamesh/areamesh/tools/internal/run/cluster"
)

// These are package driver's, so that a test of a real world needs only this package.
type (
	Player   = driver.Player
	Steering = driver.Steering
	Bare     = driver.Bare
)

// WaitInQueue is for On.Queue. With it, a login waits its turn for as long as its context lasts. A world takes
// only its first headroom.SmallWorld players whatever the machine's load.
func WaitInQueue(client.QueuePlace) {}

// So are these.
var (
	Check       = driver.Check
	WantRefusal = driver.WantRefusal
	Unless      = driver.Unless
	Until       = driver.Until
	OnlyRooms   = driver.OnlyRooms
)

// Patience bounds a wait that has gone wrong.
const Patience = driver.Patience

// Patiently returns a context that ends with the test, or after Patience.
func Patiently(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), Patience)
	t.Cleanup(cancel)
	return ctx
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

// Await repeats check until it returns nil. If it never does, its last error fails the test.
func Await(t testing.TB, check func() error) {
	t.Helper()
	driver.Await(t.Context(), t, check)
}

// Eventually is Await for a condition that needs no more explaining than what it is.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	Await(t, func() error { return Unless(holds(), "gave up waiting until %s", what) })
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
	return driver.Together(context.Background(), n, job)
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
