package host

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/storage/journal"
	"github.com/areamesh/areamesh/pkg/game"
)

// jobRig is a host whose game has the job "work", which a test writes, and the job "quick".
// An entity of either type starts one job of that name.
type jobRig struct {
	*rig
	log bytes.Buffer
	// told holds what the entities have heard, in order.
	told   []string
	lastID uint64
}

func newJobRig(t *testing.T, options game.JobOptions, work func(context.Context) error) *jobRig {
	r := &jobRig{}
	g := game.New()
	declare := func(name string, work func(context.Context) error) {
		job := game.NewJob(g, name, options, func(ctx context.Context, _ game.JobRun, _ int) (int, error) { return 0, work(ctx) })
		starter := g.Type(name)
		starter.OnReload(func(c *game.Context) { job.Start(c, 0) })
		job.OnDone(starter, func(*game.Context, int, int) { r.told = append(r.told, name+" done") })
		job.OnFailed(starter, func(c *game.Context, _ int) {
			r.told = append(r.told, fmt.Sprintf("%s %s: %s", name, c.ReturnReason().Code, c.ReturnReason().Message))
		})
	}
	declare("work", work)
	declare("quick", func(context.Context) error { return nil })
	r.rig = newRigOf(t, g)
	r.Log = slog.New(slog.NewTextHandler(&r.log, nil))
	return r
}

// start opens an area that starts so many of a job.
func (r *jobRig) start(areaID, job string, count int) {
	var starters []*entity.Entity
	for range count {
		r.lastID++
		starters = append(starters, &entity.Entity{ID: 1<<40 + r.lastID, Type: job})
	}
	r.openWith(areaID, starters)
}

func (r *jobRig) wantTold(count int, what string) {
	r.t.Helper()
	if !slices.Equal(r.told, slices.Repeat([]string{what}, count)) {
		r.t.Fatalf("the entities have heard %q, want %d times %q", r.told, count, what)
	}
	r.told = nil
}

const failedForGood = ": the job work has failed for good"

func TestEachWayOfFailingIsLoggedAndToldWithoutItsCause(t *testing.T) {
	const hook = `Post "https://user:secret@example.test:8443/hooks/secret?key=secret": refused`
	for name, c := range map[string]struct {
		work         func(context.Context) error
		told, logged string
		runs         int
	}{
		"an error":  {func(context.Context) error { return errors.New(hook) }, "internal" + failedForGood, `https://example.test:8443\": refused`, 2},
		"a panic":   {func(context.Context) error { panic(hook) }, "internal" + failedForGood, "jobs_test.go", 2},
		"a timeout": {func(ctx context.Context) error { return task.Sleep(ctx, time.Hour) }, "timeout" + failedForGood, "longer than 1s", 2},
		"another's refusal": {
			func(context.Context) error { return refusal.New("far_away", "no") }, "internal" + failedForGood, "error=no", 2,
		},
		"a refusal in a panic": {func(context.Context) error { panic(game.Refuse("mine", "no")) }, "internal" + failedForGood, "panic: no", 2},
		"its own refusal":      {func(context.Context) error { return fmt.Errorf("secret: %w", game.Refuse("mine", "no")) }, "mine: no", "", 1},
	} {
		t.Run(name, func(t *testing.T) {
			runs := 0
			r := newJobRig(t, game.JobOptions{Timeout: time.Second, Attempts: 2}, func(ctx context.Context) error {
				runs++
				return c.work(ctx)
			})
			r.start("a", "work", 1)
			r.Advance(5 * time.Second)
			r.wantTold(1, "work "+c.told)
			if log := r.log.String(); runs != c.runs || !strings.Contains(log, c.logged) || strings.Contains(log, "secret") {
				t.Errorf("after %d runs the log has:\n%s", runs, log)
			}
		})
	}
}

// A virtual scheduler cannot outlive the end of a task's goroutine, so this uses Go's own.
func TestAFunctionThatEndsItsGoroutineHasFailed(t *testing.T) {
	call := &jobCall{timeout: time.Hour, place: func(run func()) { run() }, function: func(context.Context) ([]byte, error) {
		runtime.Goexit()
		return nil, nil
	}}
	outcome := call.run(t.Context())
	if refusal.Code(outcome.failure) != refusal.Internal || !strings.Contains(outcome.stack, "jobs_test.go") {
		t.Errorf("the outcome is %+v", outcome)
	}
}

func TestAHostRunsOnlySoManyOfAJobForAllItsAreas(t *testing.T) {
	running, most := 0, 0
	r := newJobRig(t, game.JobOptions{Concurrency: 3, Timeout: 2 * time.Second}, func(ctx context.Context) error {
		running++
		most = max(most, running)
		defer func() { running-- }()
		return task.Sleep(ctx, time.Second)
	})
	r.start("a", "work", 10)
	r.start("b", "work", 10)
	// The last ones wait for longer than their timeout, which counts only from their start.
	r.Advance(8 * time.Second)
	r.wantTold(20, "work done")
	if most != 3 {
		t.Errorf("%d ran at once", most)
	}
}

func TestAJobWhosePlacesAreAllStuckFailsAndHoldsUpNothing(t *testing.T) {
	var release task.Signal
	calls, hangs := 0, true
	r := newJobRig(t, game.JobOptions{Concurrency: 2, Timeout: time.Second, Attempts: 2}, func(ctx context.Context) error {
		calls++
		return release.Until(context.WithoutCancel(ctx), func() bool { return !hangs })
	})
	r.start("a", "work", 300)
	r.start("b", "quick", 5)
	r.Advance(time.Second / 2)
	r.wantTold(5, "quick done")
	r.Advance(5 * time.Second)
	r.wantTold(300, "work timeout"+failedForGood)
	if calls != 2 || strings.Count(r.log.String(), "ignores the end of its context") != 2 {
		t.Errorf("the function was called %d times", calls)
	}

	hangs = false
	release.Raise()
	r.start("c", "work", 3)
	r.Advance(time.Second)
	r.wantTold(3, "work done")

	hangs = true
	r.start("d", "work", 3)
	r.Advance(time.Second / 2)
	r.stop()
	r.Advance(0)
	before := r.Uptime()
	r.Stop()
	if !r.stopped || r.Uptime() != before {
		t.Errorf("with hanging jobs: the loop has ended: %t; the node took %v to stop", r.stopped, r.Uptime()-before)
	}
}

func TestAnAreaThatLeavesEndsItsRunsAndDropsThoseThatWait(t *testing.T) {
	var ends []error
	r := newJobRig(t, game.JobOptions{Concurrency: 2, Timeout: time.Hour}, func(ctx context.Context) error {
		ends = append(ends, task.Sleep(ctx, time.Hour))
		return ctx.Err()
	})
	r.start("a", "work", 5)
	r.Advance(time.Second)
	_, _, err := journal.TakeOver(r.NewProcess().Context(), r.Store.Journal, "a", 2)
	r.must(err)
	// The append after a pause shows the host that it has lost the area.
	r.process.Pause(5 * time.Second)
	r.Advance(6 * time.Second)
	pool := r.jobPools["work"]
	if !slices.Equal(ends, []error{context.Canceled, context.Canceled}) || pool.running+len(pool.waiting) != 0 {
		t.Errorf("the runs ended with %v; %d still run, and %d wait", ends, pool.running, len(pool.waiting))
	}
	if strings.Contains(r.log.String(), "job") {
		t.Errorf("that is no failure of a job, but the log has:\n%s", &r.log)
	}
}
