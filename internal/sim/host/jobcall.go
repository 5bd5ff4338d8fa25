package host

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
)

// stuckAfter is how long past its timeout a job's function may take to return.
const stuckAfter = time.Second

// jobOutcome is what has come of one run: a failure, a refusal, or else a result.
type jobOutcome struct {
	result           []byte
	refusal, failure *refusal.Error
	// stack is set if the function has panicked, or has ended its goroutine.
	stack string
}

func (o jobOutcome) writeTo(run *pb.JobRun) {
	switch {
	case o.failure != nil:
		run.Outcome = &pb.JobRun_Failure{Failure: &pb.Reason{Code: o.failure.Code, Message: o.failure.Message}}
	case o.refusal != nil:
		run.Outcome = &pb.JobRun_Refusal{Refusal: &pb.Reason{Code: o.refusal.Code, Message: o.refusal.Message}}
	default:
		run.Outcome = &pb.JobRun_Result{Result: o.result}
	}
}

// jobCall is one call of a job's function, in a task of its own. The function may do anything, even never return.
type jobCall struct {
	function func(context.Context) ([]byte, error)
	place    func(run func())
	timeout  time.Duration

	startedAt time.Time
	// outcome is nil until the function has returned.
	outcome  atomic.Pointer[jobOutcome]
	returned task.Signal
}

func (c *jobCall) hasReturned() bool { return c.outcome.Load() != nil }

// run starts the function, and waits until it has returned, its time is up, or ctx has ended.
func (c *jobCall) run(ctx context.Context) jobOutcome {
	c.startedAt = task.Clock(ctx)()
	ctx, cancel := task.WithTimeout(ctx, c.timeout)
	defer cancel()
	invoke := func() { c.invoke(ctx) }
	task.Go(ctx, func() { c.place(invoke) })
	if c.returned.Until(ctx, c.hasReturned) != nil {
		return c.timedOut()
	}
	outcome := *c.outcome.Load()
	if outcome.failure != nil && outcome.stack == "" && ctx.Err() != nil {
		return c.timedOut()
	}
	return outcome
}

func (c *jobCall) timedOut() jobOutcome {
	return jobOutcome{failure: refusal.New(refusal.Timeout, "it took longer than %v", c.timeout)}
}

func (c *jobCall) invoke(ctx context.Context) {
	var outcome *jobOutcome
	defer func() {
		if outcome == nil {
			outcome = &jobOutcome{failure: refusal.New(refusal.Internal, "it called runtime.Goexit"), stack: string(debug.Stack())}
		}
		if cause := recover(); cause != nil {
			outcome.failure = refusal.New(refusal.Internal, "panic: %s", describeCause(cause))
		}
		c.outcome.Store(outcome)
		c.returned.Raise()
	}()
	// The error's methods are the game's code too.
	outcome = outcomeOf(c.function(ctx))
}

func outcomeOf(result []byte, err error) *jobOutcome {
	if err == nil {
		return &jobOutcome{result: result}
	}
	// Any other refusal is one that the function has met, as through pkg/client.
	if own, refused := errors.AsType[refusal.ByGame](err); refused {
		return &jobOutcome{refusal: own.Refusal}
	}
	code := refusal.Internal
	if errors.Is(err, context.DeadlineExceeded) {
		code = refusal.Timeout
	}
	return &jobOutcome{failure: refusal.New(code, "%s", describeCause(err))}
}

// urlPattern captures a URL's scheme and its host.
var urlPattern = regexp.MustCompile(`([a-zA-Z]://)(?:[^\s"/?#]*@)?([^\s"/?#]*)[^\s"]*`)

// describeCause returns the text of an error or a panic, which is logged and stored.
// Of a URL it keeps only the scheme and the host, since the rest is often a secret.
func describeCause(cause any) string { return urlPattern.ReplaceAllString(fmt.Sprint(cause), "$1$2") }

// returnsSoon waits for the function until it counts as stuck, or ctx has ended.
func (c *jobCall) returnsSoon(ctx context.Context) bool {
	if c.hasReturned() {
		return true
	}
	ctx, cancel := task.WithTimeout(ctx, c.startedAt.Add(c.timeout+stuckAfter).Sub(task.Clock(ctx)()))
	defer cancel()
	return c.returned.Until(ctx, c.hasReturned) == nil
}

// awaitReturn waits until the function has returned, or ctx has ended.
func (c *jobCall) awaitReturn(ctx context.Context) { _ = c.returned.Until(ctx, c.hasReturned) }
