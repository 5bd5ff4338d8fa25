package lockstep

import (
	"context"
	"fmt"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
)

// standIns decides what runs for the game's jobs. Its maps are by the job's name.
type standIns struct {
	// functions holds nil for a job whose own function may run.
	functions map[string]*entity.Job
	// holds counts what keeps a job's runs from ending.
	holds map[string]int
}

// StandIn has the function of other run in place of a job's own. With nil, its own runs.
func (w *World) StandIn(name string, other *entity.Job) error {
	if w.Rules.Jobs[name] == nil {
		return fmt.Errorf("the game has no job %q", name)
	}
	if w.standIns.functions == nil {
		w.standIns.functions = map[string]*entity.Job{}
	}
	w.standIns.functions[name] = other
	return nil
}

// HoldJob keeps a job's runs from ending, once their function has returned, until release is called.
func (w *World) HoldJob(name string) (release func()) {
	if w.standIns.holds == nil {
		w.standIns.holds = map[string]int{}
	}
	w.standIns.holds[name]++
	released := false
	return func() {
		if !released {
			released = true
			w.standIns.holds[name]--
		}
	}
}

// runGameJob is the host's RunJob.
func (w *World) runGameJob(ctx context.Context, job *entity.Job, run *pb.JobRun) ([]byte, error) {
	// A job that starts with the world waits for the first step, so that the test can give it a stand-in.
	firstTick := uint64(w.Scene.TickRate)
	hasStandIn := func() bool {
		_, given := w.standIns.functions[run.Name]
		return given
	}
	if err := w.faultsChanged.Until(ctx, func() bool { return hasStandIn() || w.tick > firstTick }); err != nil {
		return nil, err
	}
	if !hasStandIn() {
		err := fmt.Errorf("the job %s has no stand-in: give it one with gametest.StandIn, or allow its own function with World.RunForReal", run.Name)
		w.fail(err)
		return nil, err
	}
	function := job.Run
	if other := w.standIns.functions[run.Name]; other != nil {
		function = other.Run
	}
	// The world's time stands still while the function runs, so only a real deadline can end a wait of its own.
	realTime, cancel := task.WithTimeout(context.Background(), job.Timeout)
	defer cancel()
	result, err := function(realTime, run)
	if err := w.faultsChanged.Until(ctx, func() bool { return w.standIns.holds[run.Name] == 0 }); err != nil {
		return nil, err
	}
	return result, err
}
