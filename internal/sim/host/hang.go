package host

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/control/quarantine"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/sim/watchdog"
	"github.com/areamesh/areamesh/schemas"
)

// A host whose game code hangs stores that, and then ends. Its heartbeats go on until it has, although its loop is stuck.
// So the balancer gives its areas to no other host before that one can know what not to run.

const (
	// storeTimeout bounds one try to store a hang, and storePause is the wait before the next.
	storeTimeout = 2 * time.Second
	storePause   = 250 * time.Millisecond
	// vouchFor is how long heartbeats go on after each sign of life from the watchdog.
	vouchFor = storeTimeout + 2*storePause
)

// hangs is how a hang outside the loop reaches [Host.RunWatched]. Any task may use it.
type hangs struct {
	elsewhere atomic.Pointer[watchdog.Hang]
	// watching ends when elsewhere has been set.
	watching     context.Context
	stopWatching context.CancelFunc
}

// HungError is why a host has ended, if its game code hung.
type HungError struct {
	Hang *schemas.Hang
	// Quarantine is nil if the host was told to stop before it could store the hang.
	Quarantine *schemas.Quarantine
}

func (e *HungError) Error() string {
	what := "the hook " + quarantine.DescribeHang(e.Hang) + " hung"
	if e.Quarantine == nil {
		return what + ", and that could not be stored"
	}
	return fmt.Sprintf("%s, and is now quarantined for %s", what, quarantine.DescribeScope(e.Quarantine))
}

// RunWatched is [Host.Run] under a watchdog. If game code hangs, it returns a [*HungError] and leaves that code running.
// The caller must then stop the node, and should end the process.
func (h *Host) RunWatched(ctx context.Context) error {
	// The node cannot stop while one of its tasks waits for the loop's context to end.
	running, stop := task.WithCancel(ctx)
	defer stop()
	dog := watchdog.Watchdog{Log: h.Log, CPUTime: h.config.CPUTime, Suspecting: func() { h.VouchFor(vouchFor) }}
	hang := dog.Run(h.hangs.watching, h.config.Watch, func() { h.Run(running) })
	if hang == nil {
		hang = h.hangs.elsewhere.Load()
	}
	if hang == nil {
		return nil
	}
	// If the hook returns after all, the loop ends.
	h.loop.Post(func() {
		h.shutdown.stopping = true
		h.shutdown.overdue = true
	})
	report := h.describeHang(hang)
	watchdog.About(h.Log, hang.RunningHook).Error("a hook hangs, so this host quarantines it and ends",
		"function", report.Function, "stack", report.Hangs[0].Stack)
	return &HungError{Hang: report.Hangs[0], Quarantine: h.storeHang(ctx, report)}
}

// describeHang returns the quarantine that a hang alone would call for.
func (h *Host) describeHang(hang *watchdog.Hang) *schemas.Quarantine {
	hook := entity.HookName{Type: hang.Type, Hook: hang.Hook, Name: hang.Name}
	report := &schemas.Quarantine{Build: h.config.Build, Hangs: []*schemas.Hang{{
		Hook: hookMessage(hook), Entity: hang.Entity, Area: hang.Area, Host: h.ID, AtUnixMs: h.Clock.Now().UnixMilli(),
		Spinning: hang.Stack.Spinning, Stack: hang.Stack.String(),
	}}}
	functions := h.config.Game.FunctionsOf(hook)
	if len(functions) == 0 {
		// A script takes every name, and clients choose those of requests.
		if hook.Hook != checkHook {
			hook.Name = ""
		}
		report.Hooks = []*schemas.HookName{hookMessage(hook)}
		return report
	}
	// None is on the stack if the hook hangs while it reads its arguments. Barring any of them bars the hook.
	guilty := functions[max(0, slices.IndexFunc(functions, func(f entity.Function) bool { return hang.Stack.Calls(f.Symbol) }))]
	report.Function = guilty.Symbol
	report.Place = guilty.Place
	for _, caller := range h.config.Game.HooksThatCall(guilty) {
		report.Hooks = append(report.Hooks, hookMessage(caller))
	}
	return report
}

func hookMessage(hook entity.HookName) *schemas.HookName {
	return &schemas.HookName{Type: hook.Type, Hook: hook.Hook, Name: hook.Name}
}

// storeHang tries until it succeeds or ctx has ended, but at least once. To end sooner would gain nothing:
// while NATS takes no writes, no other host can take an area over.
func (h *Host) storeHang(ctx context.Context, report *schemas.Quarantine) *schemas.Quarantine {
	for tries := 1; ; tries++ {
		h.VouchFor(vouchFor)
		stored, err := h.tryToStore(report)
		if err == nil {
			return stored
		}
		if tries == 1 {
			h.Log.Error("the hang cannot be stored yet, and this host waits until it can", "error", err)
		}
		if task.Sleep(ctx, storePause) != nil {
			return nil
		}
	}
}

func (h *Host) tryToStore(report *schemas.Quarantine) (*schemas.Quarantine, error) {
	ctx, cancel := task.WithTimeout(h.Life(), storeTimeout)
	defer cancel()
	stored, err := quarantine.Add(ctx, h.Store.Rooms, report)
	if err != nil {
		return nil, err
	}
	bus.Publish(h.Bus, h.Subjects.Event("quarantine"), &schemas.QuarantineEvent{Kind: "hang", Quarantine: stored})
	// Like any event, this one may be lost.
	_ = h.Bus.Flush(ctx)
	return stored, nil
}
