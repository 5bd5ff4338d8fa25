package holder

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
)

// maxRuns bounds the runs of one job that a holder has given its host. Each job has its own bound, so one that hangs holds up no other.
const maxRuns = 256

var errUnknownJob = errors.New("this build of the game has no such job, so it waits for one that has")

// Jobs has the host run the holder's jobs. A job is a call without an addressee: its parcel stays where it is, and turns into
// the reply when a run has an outcome. So it runs until one outcome is saved, and its entity hears of that one alone.
type Jobs struct {
	holder *Holder
	// pending counts the parcels that are jobs, and runs those of each name that the host has.
	pending int
	runs    map[string]int
}

// Len counts the jobs that have no outcome yet, with those that have had one since the last tick.
func (js *Jobs) Len() int { return js.pending }

func runsJob(p *pb.Parcel) bool { return p.Job != nil && p.Kind == pb.Parcel_CALL }

func jobName(p *pb.Parcel) string { return strings.TrimPrefix(p.Name, entity.JobPrefix) }

func (js *Jobs) recount(parcels []*Resident) {
	if js.pending == 0 {
		return
	}
	js.pending = 0
	for _, r := range parcels {
		if runsJob(r.Parcel) {
			js.pending++
		}
	}
}

// pursue takes a job a step further.
func (js *Jobs) pursue(r *Resident) {
	h, d, name := js.holder, r.delivery, jobName(r.Parcel)
	switch job := h.Rules.Jobs[name]; {
	case d.runsJob:
	case job == nil:
		h.Hooks.Fail(r.Parcel.From.GetId(), r.Parcel.From.GetType(), "job "+name, errUnknownJob)
		h.Parcels.Keep(r, entity.ErrUnreadable)
	case d.ran != nil:
		js.conclude(r, job)
	case h.extend.Messages.Closing():
		h.Parcels.tendKept(r)
	case h.Clock.UnixMs() >= r.Parcel.Job.NextUnixMs && js.runs[name] < maxRuns:
		js.start(r)
	}
}

// start waits for the journal, so a job never runs for a hook that a failover undoes, and a deposed host starts none.
func (js *Jobs) start(r *Resident) {
	h, p := js.holder, r.Parcel
	run := &pb.JobRun{Parcel: r.ID, Name: jobName(p), Id: p.Job.Id, Attempt: p.Job.Failures + 1, Data: p.Data}
	r.delivery.runsJob = true
	if js.runs == nil {
		js.runs = map[string]int{}
	}
	js.runs[run.Name]++
	h.Journal.OnceSaved(func() { h.effects.Jobs = append(h.effects.Jobs, run) })
}

// Done takes one of Effects.Jobs back, with its outcome. If its parcel has migrated since, the job runs again there.
func (js *Jobs) Done(run *pb.JobRun) {
	h := js.holder
	js.runs[run.Name]--
	r := h.Find(run.Parcel)
	if r == nil || !r.delivery.runsJob {
		return
	}
	r.delivery.runsJob = false
	r.delivery.ran = run
	if !r.Frozen && !r.MovePending {
		h.Budget.BeginPart()
		js.pursue(r)
		h.Departures.Request()
	}
}

func (js *Jobs) conclude(r *Resident, job *entity.Job) {
	h, run := js.holder, r.delivery.ran
	r.delivery.ran = nil
	outcome := &pb.Parcel{From: &pb.Sender{}, Answer: run.GetResult(), Reason: run.GetRefusal()}
	if failure := run.GetFailure(); failure != nil {
		if int(run.Attempt) < job.Attempts {
			js.backOff(r, job)
			return
		}
		js.reportFailure(r, run)
		// The cause stays out of it, since a game may show the reason to a player.
		outcome.Reason = &pb.Reason{Code: failure.Code, Message: fmt.Sprintf("the job %s has failed for good", run.Name)}
	}
	h.Calls.reply(r, r.Parcel, outcome)
}

func (js *Jobs) backOff(r *Resident, job *entity.Job) {
	h := js.holder
	r.Parcel = proto.CloneOf(r.Parcel)
	state := r.Parcel.Job
	state.Failures++
	state.NextUnixMs = h.Clock.UnixMs() + job.PauseAfter(state.Failures).Milliseconds()
	h.Journal.MarkUnsaved(r, entity.ChangedDurable)
}

// reportFailure has the job's parcel publish an item for operators.
func (js *Jobs) reportFailure(r *Resident, run *pb.JobRun) {
	h, from := js.holder, r.Parcel.From
	failed := entity.FailedJob{
		Job: run.Name, ID: run.Id, Attempts: run.Attempt, Code: run.GetFailure().Code, Cause: run.GetFailure().Message,
		Entity: strconv.FormatUint(from.Id, 10), EntityType: from.Type,
	}
	if from.Key != "" {
		failed.Entity = entity.FormatAddress(&pb.Address{Type: from.Type, Key: from.Key})
	}
	// Strings and a number always encode.
	data, _ := json.Marshal(failed)
	r.AddItem(entity.FailedJobsOutbox, data, h.Clock.UnixMs())
	h.Changed(r, entity.ChangedDurable)
	h.effects.FailedJobs = append(h.effects.FailedJobs, run.Name)
}
