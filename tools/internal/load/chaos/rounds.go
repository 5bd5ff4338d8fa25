package chaos

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/tools/internal/run/cluster"
)

const (
	// rest is the play between two rounds.
	rest = time.Second
	// reshapeLead lets a reshaping get under way, so that the fault falls in the middle of it.
	reshapeLead = 30 * time.Millisecond
	// everyKindWithin is the length of run from which every kind of fault has to have happened.
	everyKindWithin = 10 * time.Minute
)

// errMissed marks a fault that did not really happen. It is reported, and not counted.
var errMissed = errors.New("did not happen")

func missed(format string, args ...any) error {
	return fmt.Errorf("%w: %s", errMissed, fmt.Sprintf(format, args...))
}

// ongoing is a fault that has begun. Its functions may be nil, and may give errMissed.
type ongoing struct {
	// undo ends the fault, when its length is up.
	undo func() error
	// confirm checks what came of it, once all of the round's faults are undone.
	confirm func(context.Context) error
}

// injectFaults plays one round after another until the time is up, and leaves the world healed.
func (r *run) injectFaults(ctx context.Context) error {
	if err := r.awaitBots(ctx); err != nil {
		return err
	}
	plan := newPlanner(r.options.Seed, r.options.kinds())
	for end := time.Now().Add(r.options.Duration); time.Now().Before(end); {
		if err := r.playRound(ctx, plan.next()); err != nil {
			return err
		}
		r.spotCheck(ctx)
	}
	r.report.Problems = append(r.report.Problems, r.options.lackingFaults(r.happened)...)
	return nil
}

// lackingFaults says why a run in which only some kinds of fault happened does not show what was asked of it.
func (o Options) lackingFaults(happened map[faultKind]bool) (problems []string) {
	if len(happened) == 0 {
		return []string{"no fault happened"}
	}
	for _, kind := range o.kinds() {
		if o.Duration >= everyKindWithin && !happened[kind] {
			problems = append(problems, fmt.Sprintf("no fault of the kind %s happened", kind.option()))
		}
	}
	return problems
}

// playRound causes a round's faults, undoes them, and waits for the world to be whole.
func (r *run) playRound(ctx context.Context, planned round) error {
	r.report.Rounds++
	r.progress("round %d", r.report.Rounds)
	var reshaping sync.WaitGroup
	defer reshaping.Wait()
	faults, begun, outcomes := r.beginAll(ctx, planned, &reshaping)

	var undoing sync.WaitGroup
	for i, f := range faults {
		if begun[i].undo != nil {
			undoing.Go(func() {
				_ = task.Sleep(ctx, f.length)
				outcomes[i] = errors.Join(outcomes[i], begun[i].undo())
				r.progress("undone: %s", f)
			})
		}
	}
	undoing.Wait()

	healed := time.Now()
	recovering, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for i := range faults {
		if outcomes[i] == nil && begun[i].confirm != nil {
			outcomes[i] = begun[i].confirm(recovering)
		}
	}
	if err := errors.Join(r.count(faults, outcomes), ctx.Err()); err != nil {
		return err
	}
	if err := r.awaitWhole(recovering); err != nil {
		return fmt.Errorf("the world did not become whole after %v: %w", faults, err)
	}
	took := time.Since(healed)
	r.report.WholeAgainMaxMs = max(r.report.WholeAgainMaxMs, took.Milliseconds())
	r.progress("whole again after %s", took.Round(100*time.Millisecond))
	return nil
}

// beginAll begins a round's faults one after another. It returns them with their victims filled in.
func (r *run) beginAll(ctx context.Context, planned round, reshaping *sync.WaitGroup) (faults []fault, begun []ongoing, outcomes []error) {
	faults = slices.Clone(planned.faults)
	begun = make([]ongoing, len(faults))
	outcomes = make([]error, len(faults))
	_ = task.Sleep(ctx, rest+faults[0].delay)
	// Once faults have begun, the world may be unable to say.
	areas := r.areas(ctx)
	host, hosted := r.busiestHost(ctx, areas)
	if planned.reshape != "" && len(areas) > 0 {
		reshaping.Go(func() { r.reshape(ctx, planned, areas) })
		_ = task.Sleep(ctx, reshapeLead)
	}
	if planned.timesRecovery() {
		r.recovery.begin(time.Now(), hosted)
	}
	for i := range faults {
		f := &faults[i]
		if f.service == cluster.Host && f.kind != hang {
			f.victims = []int{host}
		}
		if i > 0 {
			_ = task.Sleep(ctx, f.delay)
		}
		r.progress("%s", f)
		begun[i], outcomes[i] = r.begin(ctx, *f)
	}
	return faults, begun, outcomes
}

// begin returns once the fault has taken effect. What it returns has to be undone even after an error.
func (r *run) begin(ctx context.Context, f fault) (ongoing, error) {
	if ctx.Err() != nil {
		return ongoing{}, missed("the run was interrupted")
	}
	switch f.kind {
	case kill, terminate:
		return r.stopProcesses(ctx, f)
	case pause:
		return r.pauseProcesses(f)
	case cutOff, isolate, partition:
		return r.cutLinks(f), nil
	case wipe:
		return r.wipeNode(ctx, f.victims[0])
	case fill:
		return r.fillDisks(ctx, f.victims)
	case hang:
		return r.hangHook(ctx)
	}
	return ongoing{}, fmt.Errorf("there is no fault %q", f.kind)
}

// count enters a round's faults in the report, and returns the failures among their outcomes.
func (r *run) count(faults []fault, outcomes []error) (failures error) {
	happened := 0
	for i, f := range faults {
		if errors.Is(outcomes[i], errMissed) {
			text := fmt.Sprintf("%s %v", f, outcomes[i])
			r.report.Missed = append(r.report.Missed, text)
			r.progress("%s", text)
			continue
		}
		if outcomes[i] != nil {
			failures = errors.Join(failures, fmt.Errorf("%s: %w", f, outcomes[i]))
		}
		happened++
		r.happened[f.kind] = true
		r.harmedNATS = r.harmedNATS || f.service == cluster.NATS
		r.report.FaultsByKind[f.name()]++
	}
	r.report.Faults += happened
	if happened > 1 {
		r.report.Overlapping += happened
	}
	return failures
}

// awaitWhole waits until the world has settled, every bot plays, and writes are acknowledged again.
func (r *run) awaitWhole(ctx context.Context) error {
	if err := r.settle(ctx); err != nil {
		return err
	}
	acked, _ := r.countWrites()
	if err := r.awaitBots(ctx); err != nil {
		return err
	}
	return r.await(ctx, func(context.Context) error {
		// A game other than the stock one may acknowledge none of the bots' writes.
		if now, _ := r.countWrites(); acked > 0 && now == acked {
			return errors.New("no write is acknowledged any more")
		}
		return nil
	})
}

// awaitBots waits until every bot is seen to play.
func (r *run) awaitBots(ctx context.Context) error {
	since := time.Now()
	return r.await(ctx, func(context.Context) error {
		if playing := r.recovery.movedSince(since); playing < r.options.Bots {
			return fmt.Errorf("only %d of %d bots can play", playing, r.options.Bots)
		}
		return nil
	})
}
