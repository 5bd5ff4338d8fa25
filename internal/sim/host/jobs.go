package host

import (
	"context"
	"slices"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/sim/area"
)

// jobPool holds the runs of one of the game's jobs. Each job has its own, so one that hangs holds up no other.
type jobPool struct {
	job *entity.Job
	// waiting is oldest first. It is bounded because an area gives its host only so many runs of a job at once.
	waiting []waitingRun
	// running counts the calls of the function that have not returned, and stuck those of them that are long past their timeout.
	// Go cannot end those, so they keep their places, which bounds them.
	running, stuck int
}

type waitingRun struct {
	area *hostedArea
	run  *pb.JobRun
}

// runGameJobs queues the runs that an area asks for. Each comes back to it with an outcome, unless the area has stopped.
func (h *Host) runGameJobs(a *hostedArea, effects *area.Effects) {
	for _, run := range effects.Jobs {
		pool := h.poolOf(run.Name)
		pool.waiting = append(pool.waiting, waitingRun{area: a, run: run})
		a.waitingRuns++
		h.startWaitingRuns(pool)
	}
	for _, name := range effects.FailedJobs {
		h.Count("jobs_failed", 1)
		h.config.Observer.JobFailedForGood(name)
		h.Log.Error("a job has failed for good; `areamesh job failures` has the details", "job", name, "area", a.id)
	}
}

func (h *Host) poolOf(name string) *jobPool {
	if h.jobPools[name] == nil {
		h.jobPools[name] = &jobPool{}
	}
	pool := h.jobPools[name]
	// Only in a test does a host get another game.
	pool.job = h.build.Rules.Jobs[name]
	return pool
}

// startWaitingRuns fills a pool's free places. If all are stuck it fails what waits, so that the entities are told.
func (h *Host) startWaitingRuns(pool *jobPool) {
	places := pool.job.Concurrency
	for len(pool.waiting) > 0 && (pool.running < places || pool.stuck >= places) {
		next := pool.waiting[0]
		pool.waiting[0] = waitingRun{}
		pool.waiting = pool.waiting[1:]
		next.area.waitingRuns--
		if pool.running < places {
			h.startRun(pool, next.area, next.run)
		} else {
			h.giveBack(next.area, next.run, jobOutcome{
				failure: refusal.New(refusal.Timeout, "it was not started: all %d of its runs on this host are past their timeout, and have not returned", places),
			})
		}
	}
}

// startRun uses no task of the node's, since the node waits for those when it stops.
func (h *Host) startRun(pool *jobPool, a *hostedArea, run *pb.JobRun) {
	pool.running++
	job := pool.job
	change := func(running, stuck int) {
		h.loop.Post(func() {
			pool.running += running
			pool.stuck += stuck
			h.startWaitingRuns(pool)
		})
	}
	call := &jobCall{
		function: func(ctx context.Context) ([]byte, error) { return h.config.RunJob(ctx, job, run) },
		place:    h.config.PlaceJob,
		timeout:  job.Timeout,
	}
	task.Go(a.life, func() {
		outcome := call.run(a.life)
		h.giveBack(a, run, outcome)
		if call.returnsSoon(h.Life()) {
			change(-1, 0)
			return
		}
		if h.Life().Err() != nil {
			return
		}
		h.Log.Error("a job's function ignores the end of its context, and holds one of the job's places until it returns", "job", run.Name)
		change(0, 1)
		call.awaitReturn(h.Life())
		change(-1, -1)
	})
}

// giveBack may be called from any task.
func (h *Host) giveBack(a *hostedArea, run *pb.JobRun, outcome jobOutcome) {
	done := &pb.JobRun{Parcel: run.Parcel, Name: run.Name, Id: run.Id, Attempt: run.Attempt}
	outcome.writeTo(done)
	h.resume(a, func() {
		h.config.Observer.JobRan(run.Name, outcome.failure != nil)
		switch {
		case outcome.stack != "":
			h.Log.Error("a job's function panicked", "job", run.Name, "error", outcome.failure, "stack", outcome.stack)
		case outcome.failure != nil:
			h.Log.Warn("a run of a job failed", "job", run.Name, "error", outcome.failure)
		}
		a.step(area.JobDone(done))
	})
}

// dropWaitingRuns is for an area that stops. Its next host runs them.
func (h *Host) dropWaitingRuns(a *hostedArea) {
	if a.waitingRuns == 0 {
		return
	}
	a.waitingRuns = 0
	for _, pool := range h.jobPools {
		pool.waiting = slices.DeleteFunc(pool.waiting, func(w waitingRun) bool { return w.area == a })
	}
}
