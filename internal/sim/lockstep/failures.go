package lockstep

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/areamesh/areamesh/internal/sim/area"
)

// maxFailures bounds the failures kept until someone takes them.
const maxFailures = 100

func (w *World) fail(err error) {
	if err != nil && len(w.failures) < maxFailures {
		w.failures = append(w.failures, err)
	}
}

// TakeFailures returns the hooks that have failed since the last call, and any trouble of the host's own.
func (w *World) TakeFailures() []error {
	failures := w.failures
	w.failures = nil
	return failures
}

// failureObserver implements host.Observer.
type failureObserver struct{ w *World }

func (failureObserver) Ticked(time.Duration)    {}
func (failureObserver) Appended(time.Duration)  {}
func (failureObserver) JobRan(string, bool)     {}
func (failureObserver) JobFailedForGood(string) {}

func (o failureObserver) HookFailed(areaID string, f area.Failure) {
	o.w.fail(fmt.Errorf("%s hook of %s %d in area %s, tick %d: %w", f.Hook, f.Type, f.Entity, areaID, o.w.tick, f.Err))
}

// failureLog makes a failure of each warning of the host, but for those about hooks, which the observer hears in full,
// and those about jobs that have failed without a panic, which their entities hear.
type failureLog struct {
	slog.Handler
	w *World
}

func (failureLog) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelWarn }

func (l failureLog) Handle(_ context.Context, record slog.Record) error {
	var details []slog.Attr
	keys := map[string]bool{}
	for attr := range record.Attrs {
		keys[attr.Key] = true
		details = append(details, attr)
	}
	if keys["hook"] || keys["job"] && !keys["stack"] {
		return nil
	}
	l.w.fail(fmt.Errorf("%s: %v", record.Message, details))
	return nil
}
