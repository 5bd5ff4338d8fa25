package seeded

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/pkg/game"
)

// The guarantees to a game's backend that a run can find broken.
var (
	errOutcome     = errors.New("the senders of a command did not all get one outcome")
	errCommand     = errors.New("a command did not take effect as its outcome says")
	errMissingItem = errors.New("the outbox lacks an item")
	errUndoneItem  = errors.New("the outbox has an item that did not take effect")
	errItemOrder   = errors.New("an entity's items are out of order")
	errEarlyJob    = errors.New("a job ran for a hook that was not saved")
	errJobResult   = errors.New("a job does not have exactly one id and one result")
)

var backendCases = []string{
	"command to a player", "command to an offline player", "command to a bank", "command to a robot", "command sent again",
	"item repeated", "job done", "job failed for good", "job run again",
}

// checkBackend is for a world that has settled.
func (r *run) checkBackend() {
	reports := readToTheEnd[report](r, &r.backend.reports)
	r.fail(r.checkReports(reports))
	for _, c := range r.backend.commands {
		r.fail(c.check(reports))
	}
	r.fail(r.checkJobResults(readToTheEnd[entity.FailedJob](r, &reader{name: entity.FailedJobsOutbox})))
}

// checkReports compares the outbox with what is stored: the entities' lists, and which crates have gone.
func (r *run) checkReports(reports []report) error {
	published := map[uint64][]int{}
	for _, item := range reports {
		published[uint64(item.By)] = append(published[uint64(item.By)], item.Serial)
	}
	for _, e := range r.census.owned {
		if e.Type == chestType {
			continue
		}
		if err := compareReports(listIn[int](e.stored, reportedTrait), published[e.ID]); err != nil {
			return fmt.Errorf("%w, of %s %d", err, e.Type, e.ID)
		}
	}
	crates := r.census.everSeen[crateType]
	for _, id := range crates {
		switch items := len(published[id]); {
		case items == 0 && r.census.find(id) == nil:
			return fmt.Errorf("%w: crate %d has gone without one", errMissingItem, id)
		case items > 1:
			return fmt.Errorf("%w: crate %d has gone %d times", errUndoneItem, id, items)
		}
	}
	for _, item := range reports {
		// The items of chests are all for commands, and are checked with those.
		if id := uint64(item.By); item.Command == "" && r.census.find(id) == nil && !slices.Contains(crates, id) {
			return fmt.Errorf("%w: %+v is by no entity that was stored", errUndoneItem, item)
		}
	}
	return nil
}

func compareReports(stored, published []int) error {
	lacks := func(list []int) func(int) bool {
		return func(serial int) bool { return !slices.Contains(list, serial) }
	}
	var harm error
	switch {
	case slices.Equal(stored, published):
		return nil
	case slices.ContainsFunc(stored, lacks(published)):
		harm = errMissingItem
	case slices.ContainsFunc(published, lacks(stored)) || len(published) > len(stored):
		harm = errUndoneItem
	default:
		harm = errItemOrder
	}
	return fmt.Errorf("%w: %v are stored, and %v published", harm, stored, published)
}

// check wants one report for a command that was answered, or whose job has failed, and none for one that its hook refused.
func (c *command) check(reports []report) error {
	var effects []int
	for _, item := range reports {
		if item.Command == c.request.IdempotencyKey {
			effects = append(effects, item.Serial)
		}
	}
	var agrees bool
	switch c.outcome.code {
	case "":
		agrees = len(effects) == 1 && c.outcome.answer == strconv.Itoa(effects[0])
	case refusal.Failed:
		agrees = len(effects) == 1
	case "closed":
		agrees = len(effects) == 0
	}
	if !agrees {
		return fmt.Errorf("%w: %v came to %v, and made the reports %v", errCommand, c.request, *c.outcome, effects)
	}
	return nil
}

// checkJobRun comes at the start of each run.
func (r *run) checkJobRun(run game.JobRun, question report) error {
	starter := r.census.find(uint64(question.By))
	if starter == nil || !slices.Contains(listIn[int](starter, reportedTrait), question.Serial) {
		return fmt.Errorf("%w: %+v", errEarlyJob, question)
	}
	if id, ranBefore := r.backend.jobIDs[question.Serial]; ranBefore {
		r.reach("job run again")
		if id != run.ID {
			return fmt.Errorf("%w: %+v ran as %s, and as %s", errJobResult, question, id, run.ID)
		}
	}
	r.backend.jobIDs[question.Serial] = run.ID
	return nil
}

// checkJobResults wants one outcome of each job that a stored hook has started, and an item for operators exactly if it is a failure.
func (r *run) checkJobResults(failures []entity.FailedJob) error {
	var started []int
	// failed has an entry for each outcome of a job.
	failed := map[int][]bool{}
	for _, e := range r.census.owned {
		started = append(started, listIn[int](e.stored, reportedTrait)...)
		for _, filed := range listIn[int](e.stored, filedTrait) {
			serial := max(filed, -filed)
			failed[serial] = append(failed[serial], filed < 0)
		}
		// Only a vault has parcels by now, which wait for a login.
		if e.Parcel.GetJob() != nil {
			var question report
			must(0, json.Unmarshal(e.Parcel.Data, &question))
			failed[question.Serial] = append(failed[question.Serial], e.Parcel.Reason != nil)
		}
	}
	for _, serial := range started {
		if !r.backend.startsJob[serial] {
			continue
		}
		id := r.backend.jobIDs[serial]
		items := len(slices.DeleteFunc(slices.Clone(failures), func(f entity.FailedJob) bool { return f.ID != id }))
		if id == "" || items > 1 || !slices.Equal(failed[serial], []bool{items == 1}) {
			return fmt.Errorf("%w: that of report %d ran as %q, its outcomes are failures: %v, and operators have %d items", errJobResult, serial, id, failed[serial], items)
		}
	}
	return nil
}
