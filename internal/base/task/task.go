// Package task is how the services' logic starts work, waits and draws random numbers.
//
// Ordinarily these functions use goroutines, the machine's clock and the system's randomness. Under a
// context that carries a [Scheduler] they use that instead, so the same code runs in a simulation,
// where one seed decides everything. Code that is to run there must not use the go statement, wait
// on a channel or a timer, or hold a sync.Mutex while it waits.
package task

import (
	"context"
	cryptorand "crypto/rand"
	"math/rand/v2"
	"strings"
	"sync"
	"time"
)

// Scheduler stands in for Go's own. Package virtual has the one implementation.
type Scheduler interface {
	// Now returns the time.
	Now() time.Time
	// Go starts work, which may wait.
	Go(work func())
	// After calls f, which must not wait, once a delay has passed.
	After(delay time.Duration, f func())
	// Await is as [Await].
	Await(ctx context.Context, start func(wake func()))
	// Cancelled says that some context has ended, for which a task may be waiting.
	Cancelled()
	// Random returns the source of all randomness.
	Random() *rand.Rand
}

type schedulerKey struct{}

// WithScheduler returns a context under which this package uses s.
func WithScheduler(ctx context.Context, s Scheduler) context.Context {
	return context.WithValue(ctx, schedulerKey{}, s)
}

func schedulerOf(ctx context.Context) Scheduler {
	s, _ := ctx.Value(schedulerKey{}).(Scheduler)
	return s
}

// Clock returns the function that tells the time, for code that has no node to ask.
func Clock(ctx context.Context) (now func() time.Time) {
	if s := schedulerOf(ctx); s != nil {
		return s.Now
	}
	return time.Now
}

// AfterFunc calls f, which must not wait, once a delay has passed, unless stop was called before. The end of ctx does not stop it.
func AfterFunc(ctx context.Context, delay time.Duration, f func()) (stop func()) {
	s := schedulerOf(ctx)
	if s == nil {
		timer := time.AfterFunc(delay, f)
		return func() { timer.Stop() }
	}
	stopped := false
	s.After(delay, func() {
		if !stopped {
			f()
		}
	})
	return func() { stopped = true }
}

// Go starts work beside the caller.
func Go(ctx context.Context, work func()) {
	if s := schedulerOf(ctx); s != nil {
		s.Go(work)
		return
	}
	go func() {
		growStack()
		work()
	}()
}

// Await calls start, and then waits until wake has been called or ctx has ended, and returns ctx's error.
// wake may be called from anywhere, at any time, and more than once.
func Await(ctx context.Context, start func(wake func())) error {
	if s := schedulerOf(ctx); s != nil {
		awaitUnder(ctx, s, start)
		return ctx.Err()
	}
	woken := make(chan struct{})
	start(sync.OnceFunc(func() { close(woken) }))
	select {
	case <-woken:
	case <-ctx.Done():
	}
	return ctx.Err()
}

// AwaitEnd waits until ctx has ended.
func AwaitEnd(ctx context.Context) { _ = Await(ctx, func(func()) {}) }

// Sleep waits until a delay has passed or ctx has ended, and returns ctx's error.
func Sleep(ctx context.Context, delay time.Duration) error {
	if s := schedulerOf(ctx); s != nil {
		awaitUnder(ctx, s, func(wake func()) { s.After(delay, wake) })
		return ctx.Err()
	}
	// A sleep that nothing can end needs no timer to be allocated.
	if ctx.Done() == nil {
		time.Sleep(delay)
		return nil
	}
	select {
	case <-time.After(delay):
	case <-ctx.Done():
	}
	return ctx.Err()
}

// Uint64 returns a random number, which is no secret.
func Uint64(ctx context.Context) uint64 {
	if s := schedulerOf(ctx); s != nil {
		return s.Random().Uint64()
	}
	return rand.Uint64()
}

// IntN returns a random number from 0 to n-1, which is no secret.
func IntN(ctx context.Context, n int) int { return int(Uint64(ctx) % uint64(n)) }

// Secret returns 26 random characters of base32. Only under a scheduler can they be guessed.
func Secret(ctx context.Context) string {
	s := schedulerOf(ctx)
	if s == nil {
		return cryptorand.Text()
	}
	const alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567"
	text := make([]byte, 26)
	for i := range text {
		text[i] = alphabet[s.Random().IntN(len(alphabet))]
	}
	return string(text)
}

// NewID returns a random token of up to 26 characters that is safe in subjects and keys.
func NewID(ctx context.Context, length int) string { return strings.ToLower(Secret(ctx)[:length]) }
