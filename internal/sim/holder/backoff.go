package holder

import (
	"errors"
	"slices"

	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/schemas"
)

// Only hooks that come again by themselves are backed off, since skipping one of those loses nothing that
// failing would not. A hook is skipped only on an entity on which it failed the last time that it ran. So
// whatever a player does to some entities, it goes on running on the others.

// schedule says after how many failures in a row a wait begins, and how it grows: by doubling.
type schedule struct {
	failures                   int
	firstWaitMs, longestWaitMs int64
}

var (
	ownSchedule = schedule{failures: 3, firstWaitMs: 1000, longestWaitMs: 32_000}
	// playersSchedule is for what a player is waiting for.
	playersSchedule = schedule{failures: 8, firstWaitMs: 250, longestWaitMs: 2000}
)

const (
	// typeFailures is after how many failures in a row, on any of a type's entities, the whole type is backed off.
	// Each of them then waits from its first failure on.
	typeFailures = 32
	// triesPerWait is how many of a type's entities try again within one wait. If more are waiting, they
	// take turns, though none waits for longer than longestTurnMs.
	triesPerWait  = 16
	longestTurnMs = 600_000

	// playersRequests stands for all of a player's requests, whichever entities' hooks they run.
	playersRequests = "requests"
)

var (
	// errBackedOff is what comes of a hook that was skipped.
	errBackedOff    = errors.New("the hook is backed off")
	errRequestsFail = errors.New("this player's requests fail one after another")
)

// BackOff says that a type's hook has begun to be backed off in a holder, or is not any more.
type BackOff struct {
	// Failure is the one that began it. Only Type and Hook are set if it has ended.
	Failure
	Ended bool
}

// BackOffs makes hooks that keep failing wait. None of it is stored, so an entity starts afresh in another holder.
type BackOffs struct {
	holder *Holder
	// byHook has only the hooks whose last run on some resident failed.
	byHook map[typeAndHook]*failingHook
}

type typeAndHook struct{ kind, hook string }

// failingHook is one hook of one type.
type failingHook struct {
	typeAndHook
	// failing counts the residents on which it failed last, and waiting those of them that are backed off.
	failing, waiting int
	// inARow counts the failures since it last worked on any.
	inARow int
	// lastTurnMs is the latest time that a resident has been given to try again. recoveries counts
	// the residents on which it has worked after a wait, each of which cancels the others' turns.
	lastTurnMs int64
	recoveries uint64
}

// failingRun is a resident's unbroken run of failures of one hook.
type failingRun struct {
	of       *failingHook
	failures int
	// waitMs is 0 until the resident is backed off. It then waits until untilMs, and also until turnMs
	// unless the hook has had more recoveries since.
	waitMs, untilMs, turnMs int64
	recoveries              uint64
}

// scheduleOf returns nil for a hook that is never backed off.
func scheduleOf(hook string) *schedule {
	switch hook {
	case "think", "tick":
		return &ownSchedule
	case "input", playersRequests:
		return &playersSchedule
	}
	return nil
}

func (r *Resident) failingRunOf(hook string) *failingRun {
	for _, run := range r.failing {
		if run.of.hook == hook {
			return run
		}
	}
	return nil
}

// holds reports whether a resident's hook must wait.
func (bo *BackOffs) holds(r *Resident, hook string) bool {
	if len(bo.byHook) == 0 {
		return false
	}
	run := r.failingRunOf(hook)
	if run == nil {
		return false
	}
	now := bo.holder.Clock.UnixMs()
	return now < run.untilMs || now < run.turnMs && run.recoveries == run.of.recoveries
}

// note takes the outcome of a hook, and reports whether that is a failure of which the log has heard enough.
func (bo *BackOffs) note(r *Resident, hook string, err error) (isOldNews bool) {
	if err == nil && len(bo.byHook) == 0 {
		return false
	}
	plan := scheduleOf(hook)
	if plan == nil {
		return false
	}
	if _, refused := errors.AsType[*refusal.Error](err); refused || err == nil {
		bo.noteSuccess(r, hook)
		return false
	}
	return bo.noteFailure(r, hook, plan, err)
}

// noteAnswer slows down a player whose requests keep failing. The hooks that they reach stay as they are for everyone else.
func (bo *BackOffs) noteAnswer(p *Resident, response *schemas.Response) {
	var err error
	if response.Error == refusal.Internal {
		err = errRequestsFail
	}
	bo.note(p, playersRequests, err)
}

func (bo *BackOffs) noteSuccess(r *Resident, hook string) {
	of := bo.byHook[typeAndHook{r.Type, hook}]
	if of == nil {
		return
	}
	of.inARow = 0
	run := r.failingRunOf(hook)
	if run == nil {
		return
	}
	if run.waitMs > 0 {
		of.recoveries++
		of.lastTurnMs = 0
	}
	r.failing = slices.DeleteFunc(r.failing, func(other *failingRun) bool { return other == run })
	bo.end(run)
}

func (bo *BackOffs) noteFailure(r *Resident, hook string, plan *schedule, err error) (isOldNews bool) {
	h := bo.holder
	run := r.failingRunOf(hook)
	if run == nil {
		run = bo.begin(r, hook)
	}
	of := run.of
	run.failures++
	of.inARow++
	// What players cause counts only against themselves.
	byType := plan == &ownSchedule
	if run.failures < plan.failures && run.waitMs == 0 && (!byType || of.inARow < typeFailures) {
		return false
	}
	isOldNews = of.waiting > 0
	if !isOldNews {
		h.effects.BackOffs = append(h.effects.BackOffs, BackOff{Failure: Failure{Entity: r.ID, Type: r.Type, Hook: hook, Err: err}})
	}
	if run.waitMs == 0 {
		of.waiting++
	}
	h.effects.BackedOff++

	now := h.Clock.UnixMs()
	run.waitMs = min(max(2*run.waitMs, plan.firstWaitMs), plan.longestWaitMs)
	run.untilMs = now + run.waitMs
	if byType {
		of.lastTurnMs = min(max(of.lastTurnMs, now)+run.waitMs/triesPerWait, now+longestTurnMs)
		run.turnMs = of.lastTurnMs
		run.recoveries = of.recoveries
	}
	return isOldNews
}

func (bo *BackOffs) begin(r *Resident, hook string) *failingRun {
	key := typeAndHook{r.Type, hook}
	if bo.byHook[key] == nil {
		bo.byHook[key] = &failingHook{typeAndHook: key}
	}
	run := &failingRun{of: bo.byHook[key]}
	run.of.failing++
	r.failing = append(r.failing, run)
	return run
}

func (bo *BackOffs) end(run *failingRun) {
	of := run.of
	of.failing--
	if of.failing == 0 {
		delete(bo.byHook, of.typeAndHook)
	}
	if run.waitMs == 0 {
		return
	}
	of.waiting--
	if of.waiting == 0 {
		effects := &bo.holder.effects
		effects.BackOffs = append(effects.BackOffs, BackOff{Failure: Failure{Type: of.kind, Hook: of.hook}, Ended: true})
	}
}

// forget is for a resident that has gone, or whose rules have changed.
func (bo *BackOffs) forget(r *Resident) {
	for _, run := range r.failing {
		bo.end(run)
	}
	r.failing = nil
}
