package game

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
)

// Job is a handle on a function that runs off the tick, and so may wait, as for an HTTP request.
type Job[In, Out any] struct {
	name string
	// call has the job's hooks. No call that a game declares can have its name.
	call Call[In, Out]
}

// JobOptions say how long a job is tried. A zero stands for the default.
type JobOptions struct {
	// Timeout is how long one run may take: by default 10 s, and at most an hour.
	Timeout time.Duration
	// Attempts is how many runs may fail before the job has failed for good: by default 8.
	Attempts int
	// Backoff is the pause after the first failure, by default a second. It doubles with each further one, up to five minutes.
	Backoff time.Duration
	// Concurrency is how many of the job's runs one host has at once: by default 16, and at most 256.
	Concurrency int
}

// JobRun describes one run of a job.
type JobRun struct {
	// ID is the same in each run of one job, and no other job has it. Give it to other systems as an idempotency key.
	ID string
	// Attempt counts from 1. A run that a crash cut short is repeated under the same number.
	Attempt int
}

// NewJob declares a job. Those under way are stored under the name, so keep it.
//
// The function runs at least once for each [Job.Start], on a goroutine of its own, and must not use a [Context].
// It should return when ctx ends. If it fails, panics or outlasts its timeout, it is run again after a pause.
// An error from [Refuse] ends the job at once.
func NewJob[In, Out any](g *Game, name string, options JobOptions, run func(ctx context.Context, run JobRun, in In) (Out, error)) *Job[In, Out] {
	declared := &entity.Job{
		Timeout: cmp.Or(options.Timeout, 10*time.Second), Backoff: cmp.Or(options.Backoff, time.Second),
		Attempts: cmp.Or(options.Attempts, 8), Concurrency: cmp.Or(options.Concurrency, 16),
	}
	if declared.Timeout < 0 || declared.Timeout > time.Hour || declared.Backoff < 0 || declared.Attempts < 0 ||
		declared.Concurrency < 0 || declared.Concurrency > 256 {
		panic(fmt.Sprintf("game: the job %s has a negative option, a timeout of over an hour, or a concurrency of over 256", name))
	}
	declared.Run = func(ctx context.Context, r *pb.JobRun) ([]byte, error) {
		in, err := decode[In](name, r.Data)
		if err != nil {
			return nil, err
		}
		out, err := run(ctx, JobRun{ID: r.Id, Attempt: int(r.Attempt)}, in)
		if err != nil {
			return nil, err
		}
		result, err := encodeBounded(name, out)
		if err != nil {
			return nil, fmt.Errorf("its result: %w", err)
		}
		return result, nil
	}
	declare("job", name, g.rules().Jobs, declared)
	stored := entity.JobPrefix + name
	return &Job[In, Out]{name: name, call: Call[In, Out]{question: Message[In]{name: stored, game: g}, answer: Message[Out]{name: stored, game: g}}}
}

// Name returns the job's name.
func (j *Job[In, Out]) Name() string { return j.name }

// OnDone runs once on the entity that started a job, with its result. If the hook fails, the result is offered again later.
// For a player who has logged out since, it waits in the vault.
func (j *Job[In, Out]) OnDone(t *Type, hook func(c *Context, in In, out Out)) *Job[In, Out] {
	noteHook(t, "answer", j.call.question.name, hook)
	return j.on(t.kind.Answered, func(c *Context, in In, out *Out) { hook(c, in, *out) })
}

// OnFailed runs instead if the job has refused, or has used up its attempts. [Context.ReturnReason] has the refusal's code,
// or for the last run, "timeout" or "internal". A run that timed out may still have done its work.
func (j *Job[In, Out]) OnFailed(t *Type, hook func(c *Context, in In)) *Job[In, Out] {
	noteHook(t, "refusal", j.call.question.name, hook)
	return j.on(t.kind.Refused, func(c *Context, in In, _ *Out) { hook(c, in) })
}

// OnStranded runs in place of either if the entity is gone, as [Message.OnStranded] does. out is nil if the job failed.
func (j *Job[In, Out]) OnStranded(hook func(c *Context, in In, out *Out)) *Job[In, Out] {
	g := j.call.question.game
	noteSharedHook(g, "stranded", j.call.question.name, hook)
	return j.on(g.rules().StrandedReplies, hook)
}

func (j *Job[In, Out]) on(hooks map[string]entity.ReplyHandler, hook func(*Context, In, *Out)) *Job[In, Out] {
	if hooks[j.call.question.name] != nil {
		panic(fmt.Sprintf("game: the job %s has this hook already", j.name))
	}
	hooks[j.call.question.name] = j.call.onReply(func(c *Context, _ Sender, in In, out *Out) { hook(c, in, out) })
	return j
}

// Start has the job run once the hook's changes are saved, and returns its id. Any hook may. Jobs may overtake each other.
func (j *Job[In, Out]) Start(c *Context, in In) (id string) {
	parcel := j.wrap(c, in)
	if parcel == nil {
		return ""
	}
	c.dispatch(parcel)
	return parcel.Job.Id
}

// Pass is [Job.Start] in the hook of a request, a call or a command, which then gets the job's outcome, as with [Call.Pass].
func (j *Job[In, Out]) Pass(c *Context, in In) (ignored Out, err error) {
	return ignored, c.pass(func() *pb.Parcel { return j.wrap(c, in) })
}

// wrap returns nil if it has failed the hook.
func (j *Job[In, Out]) wrap(c *Context, in In) *pb.Parcel {
	if c.world().CountJobs() >= entity.MaxJobs {
		c.Fail(entity.Backlog("at most %d jobs may be unfinished in an area or a shard", entity.MaxJobs))
		return nil
	}
	data, tooLarge := encodeBounded(j.name, in)
	number, noID := c.world().NewID()
	if err := cmp.Or(tooLarge, noID); err != nil {
		c.Fail(err)
		return nil
	}
	parcel := c.engineCall(j.call.question.name, nil)
	parcel.Data = data
	// The time keeps it apart from the jobs of a future that a restore has undone.
	parcel.Job = &pb.Job{Id: strconv.FormatUint(number, 36) + "-" + strconv.FormatInt(c.world().Time(), 36)}
	return parcel
}
