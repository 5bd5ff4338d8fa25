package entity

import (
	"context"
	"time"

	"github.com/areamesh/areamesh/internal/model/pb"
)

const (
	// JobPrefix makes the name of a job's call from the job's own.
	JobPrefix = "@job."
	// MaxJobs bounds the jobs of one holder that have no outcome yet.
	MaxJobs = 16384
	// EnginePrefix starts the names of the outboxes that no game can declare.
	EnginePrefix = "areamesh."
	// FailedJobsOutbox gets a FailedJob for each job that has used up its attempts.
	FailedJobsOutbox = EnginePrefix + "failed_jobs"

	maxJobPause = 5 * time.Minute
)

// Job is a function of the game that runs off the tick.
type Job struct {
	// Run returns JSON. It may block, hang or panic.
	Run func(ctx context.Context, run *pb.JobRun) ([]byte, error)
	// Timeout is for one run, and Backoff the pause after the first that fails.
	Timeout, Backoff time.Duration
	// Concurrency bounds its runs on one host.
	Attempts, Concurrency int
}

// PauseAfter returns how long the job waits once so many runs have failed.
func (j *Job) PauseAfter(failures uint32) time.Duration {
	pause := j.Backoff
	for ; failures > 1 && pause < maxJobPause; failures-- {
		pause = min(2*pause, maxJobPause)
	}
	return pause
}

// FailedJob is stored under these names. It leaves out the job's data, which may be a player's.
type FailedJob struct {
	Job      string `json:"job"`
	ID       string `json:"id"`
	Attempts uint32 `json:"attempts"`
	// Entity is the id or the address of the entity that started it, as the console takes them.
	Entity     string `json:"entity"`
	EntityType string `json:"entityType"`
	// Code and Cause describe the last run's failure.
	Code  string `json:"code"`
	Cause string `json:"cause"`
}
