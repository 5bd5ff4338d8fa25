package gametest

import (
	"context"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/pkg/game"
)

// Job is any [game.Job].
type Job interface{ Name() string }

// StandIn has a function run in place of a job's own from now on. A job that runs without one fails the test, so
// that no test reaches the network by accident.
//
// The function takes none of the world's time, and never runs beside the test's other code. It must not use the world.
// An error is tried again as the job's options say, and one that wraps [context.DeadlineExceeded] counts as a timeout.
func StandIn[In, Out any](w *World, job *game.Job[In, Out], run func(ctx context.Context, run game.JobRun, in In) (Out, error)) {
	w.t.Helper()
	// A job of the same name in an empty game turns the typed function into one that a host can call.
	other := game.New()
	game.NewJob(other, job.Name(), game.JobOptions{}, run)
	w.must(w.lockstep.StandIn(job.Name(), entity.RulesOf(other).Jobs[job.Name()]))
}

// RunForReal lets a job's own function run, as against a test's HTTP server. The world stands still until it has
// returned, and its timeout is in real time.
func (w *World) RunForReal(job Job) {
	w.t.Helper()
	w.must(w.lockstep.StandIn(job.Name(), nil))
}

// Hold makes a job slow: each run calls its function, and then has no outcome until release is called, or it times out.
// Meanwhile the test can crash the world, or log a player out. Timeouts are looked at once a second of the world's time.
func (w *World) Hold(job Job) (release func()) { return w.lockstep.HoldJob(job.Name()) }
