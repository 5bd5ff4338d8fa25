package host

import (
	"log/slog"
	"time"

	"golang.org/x/time/rate"

	"github.com/areamesh/areamesh/internal/base/logrepeat"
	"github.com/areamesh/areamesh/internal/sim/area"
)

// hookLog writes what game code does to a host's log, at a bounded rate.
type hookLog struct {
	log                        *slog.Logger
	failures, prints, backOffs *rate.Limiter
	// These count the lines left out since the last of their kind was written.
	skippedFailures, skippedPrints, skippedBackOffs int
}

func newHookLog(log *slog.Logger) *hookLog {
	return &hookLog{log: logrepeat.Unwrap(log), failures: rate.NewLimiter(2, 20), prints: rate.NewLimiter(20, 200), backOffs: rate.NewLimiter(2, 20)}
}

// reportHooks counts and logs what an area's hooks have printed, and how they have failed.
func (h *Host) reportHooks(a *hostedArea, effects *area.Effects) {
	failed := len(effects.Failures) + effects.UnlistedFailures
	if failed > 0 {
		h.Count("hooks_failed", failed)
	}
	for _, failure := range effects.Failures {
		h.config.Observer.HookFailed(a.id, failure)
	}
	if effects.BackedOff > 0 {
		h.Count("hooks_backed_off", effects.BackedOff)
	}
	if failed+len(effects.Prints)+effects.UnlistedPrints+len(effects.BackOffs) > 0 {
		h.hookLog.write(a.id, effects, h.Clock.Now())
	}
}

// write logs an area's failures and prints.
func (l *hookLog) write(areaID string, effects *area.Effects, now time.Time) {
	for _, p := range effects.Prints {
		if !l.prints.AllowN(now, 1) {
			l.skippedPrints++
			continue
		}
		l.log.Info("a script printed", "text", p.Text, "at", p.At, "entity", p.Entity, "type", p.Type, "area", areaID, skipped(l.skippedPrints))
		l.skippedPrints = 0
	}
	l.skippedPrints += effects.UnlistedPrints
	for _, f := range effects.Failures {
		if !l.failures.AllowN(now, 1) {
			l.skippedFailures++
			continue
		}
		l.log.Error("a hook failed", "hook", f.Hook, "entity", f.Entity, "type", f.Type, "area", areaID, "error", f.Err, skipped(l.skippedFailures))
		l.skippedFailures = 0
	}
	l.skippedFailures += effects.UnlistedFailures
	for _, b := range effects.BackOffs {
		l.writeBackOff(areaID, b, now)
	}
}

// writeBackOff has a limit of its own, since the failures that lead to a back-off use theirs up.
func (l *hookLog) writeBackOff(areaID string, b area.BackOff, now time.Time) {
	if !l.backOffs.AllowN(now, 1) {
		l.skippedBackOffs++
		return
	}
	if b.Ended {
		l.log.Info("a hook is no longer backed off", "hook", b.Hook, "type", b.Type, "area", areaID, skipped(l.skippedBackOffs))
	} else {
		l.log.Error("a hook keeps failing, and is backed off",
			"hook", b.Hook, "entity", b.Entity, "type", b.Type, "area", areaID, "error", b.Err, skipped(l.skippedBackOffs))
	}
	l.skippedBackOffs = 0
}

// skipped is an empty attribute, which is not written, unless lines were left out.
func skipped(lines int) slog.Attr {
	if lines == 0 {
		return slog.Attr{}
	}
	return slog.Int("skipped_before", lines)
}
