package areasim

import (
	"context"
	"log/slog"
	"strings"
	"time"

	"golang.org/x/time/rate"

	"github.com/areamesh/areamesh/internal/sim/area"
)

const (
	// lookEvery is how often the running hook is looked at.
	lookEvery = 250 * time.Millisecond
	// blockedLooks is how many more looks must find the same hook running before it is logged. Looks are
	// counted, and not timed, so that a pause of the whole process blames no hook.
	blockedLooks = 4
)

// hookLog writes what game code does to a host's log, at a bounded rate.
type hookLog struct {
	log              *slog.Logger
	watch            area.HookWatch
	failures, prints *rate.Limiter
	// These count the lines left out since the last of their kind was written.
	skippedFailures, skippedPrints int
}

func newHookLog(log *slog.Logger) *hookLog {
	return &hookLog{log: log, failures: rate.NewLimiter(2, 20), prints: rate.NewLimiter(20, 200)}
}

// write logs an area's failures and prints.
func (l *hookLog) write(areaID string, effects *area.Effects) {
	for _, p := range effects.Prints {
		if !l.prints.Allow() {
			l.skippedPrints++
			continue
		}
		l.log.Info("a script printed", "text", p.Text, "at", p.At, "entity", p.Entity, "type", p.Type, "area", areaID, skipped(l.skippedPrints))
		l.skippedPrints = 0
	}
	l.skippedPrints += effects.UnlistedPrints
	for _, f := range effects.Failures {
		if !l.failures.Allow() {
			l.skippedFailures++
			continue
		}
		l.log.Error("a hook failed", "hook", f.Hook, "entity", f.Entity, "type", f.Type, "area", areaID, "error", f.Err, skipped(l.skippedFailures))
		l.skippedFailures = 0
	}
	l.skippedFailures += effects.UnlistedFailures
}

// skipped is an empty attribute, which is not written, unless lines were left out.
func skipped(lines int) slog.Attr {
	if lines == 0 {
		return slog.Attr{}
	}
	return slog.Int("skipped_before", lines)
}

// watchForBlocking names a hook that holds the host up while it still does, and says when it has returned.
func (l *hookLog) watchForBlocking(ctx context.Context) {
	ticker := time.NewTicker(lookEvery)
	defer ticker.Stop()
	var last area.RunningHook
	looks := 0
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		running := l.watch.Running()
		if running.Serial == 0 || running.Serial != last.Serial {
			if looks >= blockedLooks {
				l.about(last).Warn("a hook that blocked has returned", "after", time.Duration(looks)*lookEvery)
			}
			last = running
			looks = 0
			continue
		}
		looks++
		if looks == blockedLooks {
			l.about(running).Error("a hook blocks every area of this host; hooks must not wait or loop", "for", blockedLooks*lookEvery)
		}
	}
}

func (l *hookLog) about(h area.RunningHook) *slog.Logger {
	return l.log.With("hook", strings.TrimSpace(h.Hook+" "+h.Name), "entity", h.Entity, "type", h.Type, "area", h.Area)
}
