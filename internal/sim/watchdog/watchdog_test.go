package watchdog

import (
	"bytes"
	"context"
	"log/slog"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/base/virtual"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/sim/holder"
)

// rig is a watchdog on a virtual clock.
type rig struct {
	Watchdog
	*virtual.Scheduler
	ctx   context.Context
	watch holder.HookWatch
	out   bytes.Buffer
}

func newRig(t *testing.T) *rig {
	r := &rig{Scheduler: virtual.New(1, time.Unix(0, 0))}
	t.Cleanup(r.Close)
	r.ctx = r.NewProcess().Context()
	r.Log = slog.New(slog.NewTextHandler(&r.out, nil))
	return r
}

// hoot runs code as a timer of an owl.
func (r *rig) hoot(code func()) {
	owl := &holder.Resident{Entity: &entity.Entity{ID: 7, Type: "owl"}}
	r.watch.Begin("wood", owl, "timer", "hoot")
	callAsGameCode(code)
	r.watch.End()
}

func callAsGameCode(code func()) {
	_, _ = entity.NewTurn(nil).Run(&entity.Entity{}, "", func(*entity.Turn) error {
		code()
		return nil
	})
}

func (r *rig) sleep(length time.Duration) { _ = task.Sleep(r.ctx, length) }

func TestASlowHookIsLoggedWhileItRunsAndIsNoHang(t *testing.T) {
	r := newRig(t)
	hang := r.Run(r.ctx, &r.watch, func() {
		for range 10 {
			r.hoot(func() { r.sleep(900 * time.Millisecond) })
		}
		if r.out.Len() != 0 {
			t.Errorf("a quicker hook was logged: %s", &r.out)
		}
		r.hoot(func() {
			r.sleep(HangAfter - time.Millisecond)
			if logged := r.out.String(); strings.Count(logged, "\n") != 1 || !strings.Contains(logged, `hook="timer hoot" entity=7 type=owl area=wood`) {
				t.Errorf("while it blocked, the log had %q", logged)
			}
		})
		r.sleep(time.Second)
	})
	if hang != nil || !strings.Contains(r.out.String(), "a hook that blocked has returned") {
		t.Errorf("the hang is %+v, and the log has %q", hang, &r.out)
	}
}

func waitDeepDown(ctx context.Context, depth int) {
	if depth == 0 {
		task.AwaitEnd(ctx)
		return
	}
	waitDeepDown(ctx, depth-1)
}

func TestAHangHasItsOwnStackWithinBounds(t *testing.T) {
	r := newRig(t)
	// Another host of the same process hangs elsewhere.
	task.Go(r.ctx, func() { callAsGameCode(func() { r.sleep(time.Hour) }) })
	hang := r.Run(r.ctx, &r.watch, func() { r.hoot(func() { waitDeepDown(r.ctx, 1000) }) })
	if hang == nil || hang.Entity != 7 || hang.Stack.Spinning || r.Uptime() > HangAfter+lookEvery {
		t.Fatalf("after %v, the hang is %+v", r.Uptime(), hang)
	}
	text := hang.Stack.String()
	if len(text) > MaxStackBytes || !strings.Contains(text, "task.AwaitEnd") || !strings.Contains(text, "callAsGameCode") {
		t.Errorf("the stack has %d bytes:\n%s", len(text), text)
	}
}

func TestASpinningHookIsBlamedOnlyOnceItHasHadTheProcessor(t *testing.T) {
	r := newRig(t)
	// The process gets a tenth of a core.
	r.CPUTime = func() time.Duration { return r.Uptime() / 10 }
	var spinning, done atomic.Bool
	defer done.Store(true)
	hang := r.Run(r.ctx, &r.watch, func() {
		// A task that spun would stop the virtual clock, so a goroutine of its making does.
		go r.hoot(func() {
			spinning.Store(true)
			for !done.Load() {
			}
		})
		for !spinning.Load() {
			runtime.Gosched()
		}
		r.sleep(time.Hour)
	})
	if hang == nil || !hang.Stack.Spinning || r.Uptime() < 10*spinCPU || r.Uptime() > 12*spinCPU {
		t.Errorf("after %v, the hang is %+v", r.Uptime(), hang)
	}
}
