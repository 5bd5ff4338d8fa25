package areasim

import (
	"context"
	"log/slog"
	"strings"
	"time"

	"github.com/areamesh/areamesh/internal/sim/area"
)

const (
	// lookEvery is how often the running hook is looked at.
	lookEvery = 250 * time.Millisecond
	// blockedLooks is how many more looks must find the same hook running before it is logged. Looks are
	// counted, and not timed, so that a pause of the whole process blames no hook.
	blockedLooks = 4
)

// logBlockingHooks names a hook that holds the host up while it still does, and says when it has returned.
func logBlockingHooks(ctx context.Context, watch *area.HookWatch, log *slog.Logger) {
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
		running := watch.Running()
		if running.Serial == 0 || running.Serial != last.Serial {
			if looks >= blockedLooks {
				about(log, last).Warn("a hook that blocked has returned", "after", time.Duration(looks)*lookEvery)
			}
			last = running
			looks = 0
			continue
		}
		looks++
		if looks == blockedLooks {
			about(log, running).Error("a hook blocks every area of this host; hooks must not wait or loop", "for", blockedLooks*lookEvery)
		}
	}
}

func about(log *slog.Logger, h area.RunningHook) *slog.Logger {
	return log.With("hook", strings.TrimSpace(h.Hook+" "+h.Name), "entity", h.Entity, "type", h.Type, "area", h.Area)
}
