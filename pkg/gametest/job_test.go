package gametest_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/gametest"
	"github.com/areamesh/areamesh/schemas"
)

// doubling is a game whose job doubles a number, which its entity then adds to its coins.
type doubling struct {
	*game.Game
	coins       *game.Trait[int]
	double      *game.Job[int, int]
	mill, store *game.Type
	// runs lists the stand-in's runs, and failures the codes that entities have been told.
	runs     []game.JobRun
	failures []string
	stranded []int
}

func newDoubling(options game.JobOptions) *doubling {
	d := &doubling{Game: game.New()}
	d.coins = game.NewTrait(d.Game, "coins", 0)
	d.mill = d.Type("mill", d.coins)
	d.store = d.Type("store", d.coins).Keyed()
	d.double = game.NewJob(d.Game, "double", options, func(context.Context, game.JobRun, int) (int, error) { panic("the real function ran") })
	for _, kind := range []*game.Type{d.Player().With(d.coins), d.mill, d.store} {
		d.double.OnDone(kind, func(c *game.Context, _, doubled int) { add(c, d.coins, doubled) })
		d.double.OnFailed(kind, func(c *game.Context, _ int) { d.failures = append(d.failures, c.ReturnReason().Code) })
		game.OnCommand(kind, "double", d.double.Pass)
	}
	d.double.OnStranded(func(_ *game.Context, _ int, doubled *int) { d.stranded = append(d.stranded, *doubled) })
	game.OnRequest(d.Game, "double", d.double.Pass)
	return d
}

// open returns a world in which the job refuses 0, and fails for a negative number.
func (d *doubling) open(t *testing.T) *gametest.World {
	w := openRooms(t, d.Game)
	gametest.StandIn(w, d.double, func(_ context.Context, run game.JobRun, n int) (int, error) {
		d.runs = append(d.runs, run)
		switch {
		case n == 0:
			return 0, game.Refuse("nothing", "there is nothing to double")
		case n < 0:
			return 0, errors.New("the secret cause")
		}
		return 2 * n, nil
	})
	return w
}

func (d *doubling) start(n int) func(*game.Context) {
	return func(c *game.Context) { d.double.Start(c, n) }
}

// held starts a job through do, and returns once its function has run. release lets it end, and leaves time for any repeat.
func (d *doubling) held(w *gametest.World, do func(func(*game.Context))) (release func()) {
	let := w.Hold(d.double)
	do(d.start(21))
	w.Until(func() bool { return len(d.runs) > 0 })
	return func() {
		let()
		w.Run(10 * time.Second)
	}
}

func on(w *gametest.World, id game.ID) func(func(*game.Context)) {
	return func(hook func(*game.Context)) { w.Do(id, hook) }
}

// wantRuns checks that all runs were first attempts of one job.
func (d *doubling) wantRuns(t *testing.T, count int) {
	t.Helper()
	want(t, "the runs", d.runs, slices.Repeat([]game.JobRun{{ID: d.runs[0].ID, Attempt: 1}}, count))
}

var patient = game.JobOptions{Timeout: time.Hour}

func TestAJobRunsOnceAndItsEntityGetsTheResult(t *testing.T) {
	d := newDoubling(patient)
	w := d.open(t)
	mill := w.Spawn("mill", at(20, 20))
	var ids []string
	w.Do(mill, func(c *game.Context) { ids = append(ids, d.double.Start(c, 1), d.double.Start(c, 10)) })
	w.Run(time.Second)
	w.Crash()
	w.Run(time.Second)
	want(t, "the coins", d.coins.Get(get(t, w, mill)), 22)
	want(t, "the runs", d.runs, []game.JobRun{{ID: ids[0], Attempt: 1}, {ID: ids[1], Attempt: 1}})
	if ids[0] == ids[1] {
		t.Errorf("both jobs have the id %s", ids[0])
	}
}

func TestAJobDoesNotRunForAHookThatAFailoverUndoes(t *testing.T) {
	d := newDoubling(patient)
	w := d.open(t)
	mill := w.Spawn("mill", at(20, 20))
	w.Run(time.Second)
	w.Lockstep().Faults.StallJournal = func(string) bool { return true }
	w.Do(mill, d.start(1))
	w.Run(time.Second)
	w.Crash()
	w.Lockstep().Faults.StallJournal = nil
	w.Run(time.Second)
	want(t, "the runs", d.runs, nil)
}

func TestAFailoverDuringARunRepeatsItUnderTheSameID(t *testing.T) {
	d := newDoubling(patient)
	w := d.open(t)
	mill := w.Spawn("mill", at(20, 20))
	release := d.held(w, on(w, mill))
	w.Crash()
	release()
	d.wantRuns(t, 2)
	want(t, "the coins", d.coins.Get(get(t, w, mill)), 42)
}

func TestAResultThatAFailoverUndoesComesAgainOnce(t *testing.T) {
	d := newDoubling(patient)
	w := d.open(t)
	mill := w.Spawn("mill", at(20, 20))
	release := w.Hold(d.double)
	w.Do(mill, d.start(21))
	w.Run(time.Second)
	w.Lockstep().Faults.StallJournal = func(string) bool { return true }
	release()
	w.Until(func() bool { return d.coins.Get(get(t, w, mill)) == 42 })
	w.Crash()
	w.Lockstep().Faults.StallJournal = nil
	w.Run(time.Second)
	d.wantRuns(t, 2)
	want(t, "the coins", d.coins.Get(get(t, w, mill)), 42)
}

func TestAResultFollowsItsEntity(t *testing.T) {
	d := newDoubling(patient)
	w := d.open(t)
	ada := w.Join("Ada")
	release := d.held(w, on(w, ada.ID()))
	ada.Teleport(at(-200, -200))
	w.Until(func() bool { return w.AreaOf(ada.ID()) == "southwest" })
	must(t, ada.EnterRoom(town))
	release()
	d.wantRuns(t, 1)
	want(t, "the coins", d.coins.Get(ada.Entity()), 42)
}

func TestAJobWhoseAreaIsMergedAwayHasOneResult(t *testing.T) {
	const west = "{name: test, scenes: {main: {spawn_points: [[0, 0, 0]], areas: {west: {min: [-200, -10, -200], max: "
	const two = west + "[0, 50, 200]}, east: {min: [0, -10, -200], max: [200, 50, 200]}}}}}"
	const one = west + "[200, 50, 200]}}}}}"
	d := newDoubling(patient)
	w := gametest.New(t, d.Game, gametest.Options{World: []byte(two)})
	gametest.StandIn(w, d.double, func(_ context.Context, run game.JobRun, n int) (int, error) {
		d.runs = append(d.runs, run)
		return len(d.runs), nil
	})
	mill := w.Spawn("mill", at(50, 0))
	release := d.held(w, on(w, mill))
	must(t, w.Apply([]byte(one)))
	// The job migrates, and runs again while its first run is still under way.
	w.Until(func() bool { return len(d.runs) == 2 && w.AreaOf(mill) == "west" })
	release()
	d.wantRuns(t, 2)
	want(t, "the run whose result counted", d.coins.Get(get(t, w, mill)), 2)
	must(t, w.Lockstep().Audit())
}

func TestAClosingRoomWaitsForTheRunsUnderWay(t *testing.T) {
	d := newDoubling(patient)
	w := d.open(t)
	ada := w.Join("Ada")
	must(t, ada.EnterRoom(cave))
	mill := w.SpawnIn(ada.Room(), "mill", at(5, 5))
	w.Run(time.Second)
	release := d.held(w, on(w, ada.ID()))
	w.Do(mill, d.start(4))
	must(t, w.CloseRoom(ada.Room()))
	w.Run(20 * time.Second)
	want(t, "Ada's room", ada.Room(), "main")
	release()
	want(t, "the caves", w.Rooms("cave"), nil)
	want(t, "the runs", len(d.runs), 2)
	want(t, "the coins", d.coins.Get(ada.Entity()), 42)
	want(t, "what was stranded", d.stranded, []int{8})
}

func TestAClosingRoomDoesNotWaitForTheNextAttempt(t *testing.T) {
	d := newDoubling(game.JobOptions{Attempts: 2, Backoff: time.Minute})
	w := d.open(t)
	ada := w.Join("Ada")
	must(t, ada.EnterRoom(cave))
	w.Do(ada.ID(), d.start(-1))
	w.Run(time.Second)
	must(t, w.CloseRoom(ada.Room()))
	w.Until(func() bool { return len(w.Rooms("cave")) == 0 })
	want(t, "the runs so far", len(d.runs), 1)
	w.Run(time.Minute)
	want(t, "the failures", d.failures, []string{"internal"})
}

func TestAResultWakesAKeyedEntity(t *testing.T) {
	d := newDoubling(patient)
	w := d.open(t)
	store := d.store.Key("north")
	release := d.held(w, func(hook func(*game.Context)) {
		w.DoKeyed(store, func(c *game.Context) {
			add(c, d.coins, 1)
			hook(c)
		})
	})
	w.Run(10 * time.Minute)
	want(t, "awake after ten minutes", w.IsAwake(store), false)
	release()
	d.wantRuns(t, 1)
	e, _ := w.Keyed(store)
	want(t, "the coins", d.coins.Get(e), 43)
}

func TestAResultWaitsForAPlayerWhoHasLoggedOut(t *testing.T) {
	d := newDoubling(patient)
	w := d.open(t)
	ada := w.Join("Ada")
	release := d.held(w, on(w, ada.ID()))
	ada.Leave()
	release()
	want(t, "the coins in the vault", d.coins.Get(ada.Entity()), 0)
	ada = w.Join("Ada")
	w.Run(time.Second)
	d.wantRuns(t, 1)
	want(t, "the coins", d.coins.Get(ada.Entity()), 42)
}

func TestAJobWaitsForABuildThatHasIt(t *testing.T) {
	d := newDoubling(patient)
	w := d.open(t)
	mill := w.Spawn("mill", at(20, 20))
	release := d.held(w, on(w, mill))
	without := game.New()
	without.Type("mill")
	w.Deploy(without, []byte(roomsFile))
	release()
	wantOneFailure(t, w, "no such job")
	d.wantRuns(t, 1)
	w.Deploy(d.Game, []byte(roomsFile))
	w.Run(time.Second)
	d.wantRuns(t, 2)
	want(t, "the coins", d.coins.Get(get(t, w, mill)), 42)
}

func TestARequestThatIsPassedToAJobGetsItsOutcome(t *testing.T) {
	d := newDoubling(game.JobOptions{Attempts: 2})
	w := d.open(t)
	ada := w.Join("Ada")
	wantAnswer(t, ada, "double", 4, 8)
	want(t, "the coins", d.coins.Get(ada.Entity()), 8)
	wantRefused(t, ada.Call("double", 0, nil), "nothing", "nothing to double")
	want(t, "the runs so far", len(d.runs), 2)
	err := ada.Call("double", -1, nil)
	wantRefused(t, err, "internal", "failed for good")
	if strings.Contains(err.Error(), "secret") {
		t.Errorf("the player is told %q", err)
	}
	want(t, "the failures", d.failures, []string{"nothing", "internal"})
}

func TestACommandThatIsPassedToAJobGetsItsOutcomeOnce(t *testing.T) {
	d := newDoubling(game.JobOptions{Attempts: 2})
	w := d.open(t)
	ada, bob := w.Join("Ada"), w.Join("Bob")
	bob.Leave()
	for name, to := range map[string]game.Address{"online": ada.Address(), "offline": bob.Address(), "keyed": d.store.Key("north")} {
		d.runs = nil
		d.failures = nil
		for range 2 {
			var doubled int
			must(t, w.CommandWithKey(name+" 4", to, "double", 4, &doubled))
			want(t, "the answer", doubled, 8)
			wantRefused(t, w.CommandWithKey(name+" 0", to, "double", 0, nil), "nothing", "nothing to double")
			wantRefused(t, w.CommandWithKey(name+" -1", to, "double", -1, nil), "failed", "failed for good")
		}
		want(t, "the runs", len(d.runs), 4)
		want(t, "the failures", d.failures, []string{"nothing", "internal"})
	}
	w.Run(time.Second)
	want(t, "the coins in the vault", d.coins.Get(bob.Entity()), 8)
	failed := gametest.Outbox[entity.FailedJob](w, entity.FailedJobsOutbox)
	if len(failed) != 3 || failed[0].Cause != "the secret cause" || failed[0].Attempts != 2 {
		t.Errorf("the failed jobs are %+v", failed)
	}
}

func TestACommandThatWaitsForAJobIsAnsweredThoughItsPlayerLogsOut(t *testing.T) {
	d := newDoubling(patient)
	w := d.open(t)
	ada := w.Join("Ada")
	release := w.Hold(d.double)
	sent, err := w.Lockstep().SendCommand(&schemas.CommandRequest{
		Name: "double", IdempotencyKey: "k", Data: []byte("4"), To: &schemas.CommandRequest_PlayerId{PlayerId: ada.Address().Key},
	})
	must(t, err)
	w.Until(func() bool { return len(d.runs) == 1 })
	ada.Leave()
	release()
	w.Until(func() bool { return sent.Done })
	must(t, sent.Err)
	w.Run(time.Second)
	want(t, "the answer", string(sent.Answer), "8")
	want(t, "the coins in the vault", d.coins.Get(ada.Entity()), 8)
}

func TestThePausesBetweenRunsDoubleAndOutlastAFailover(t *testing.T) {
	d := newDoubling(game.JobOptions{Attempts: 5, Backoff: 100 * time.Second})
	w := d.open(t)
	w.Do(w.Spawn("mill", at(20, 20)), d.start(-1))
	w.Until(func() bool { return len(d.runs) == 1 })
	for i, pause := range []time.Duration{100 * time.Second, 200 * time.Second, 5 * time.Minute, 5 * time.Minute} {
		w.Run(time.Second)
		must(t, w.Lockstep().Outage(pause-2*time.Second))
		want(t, "the runs a second before the pause ends", len(d.runs), i+1)
		w.Run(1200 * time.Millisecond)
		want(t, "the latest run", d.runs[len(d.runs)-1], game.JobRun{ID: d.runs[0].ID, Attempt: i + 2})
	}
	want(t, "the failures", d.failures, []string{"internal"})
}

func TestARunThatIsHeldTooLongTimesOut(t *testing.T) {
	d := newDoubling(game.JobOptions{Attempts: 2, Timeout: 3 * time.Second})
	w := d.open(t)
	mill := w.Spawn("mill", at(20, 20))
	release := d.held(w, on(w, mill))
	w.Until(func() bool { return len(d.failures) > 0 })
	release()
	want(t, "the failures", d.failures, []string{"timeout"})
	want(t, "the runs", len(d.runs), 2)
	want(t, "the coins", d.coins.Get(get(t, w, mill)), 0)
}

func TestAnAreaTakesOnlySoManyUnfinishedJobs(t *testing.T) {
	const each = 128
	d := newDoubling(game.JobOptions{Timeout: time.Hour, Concurrency: 256})
	w := d.open(t)
	ada := w.Join("Ada")
	release := w.Hold(d.double)
	for range entity.MaxJobs / each {
		w.Do(ada.ID(), func(c *game.Context) {
			for range each {
				d.double.Start(c, 1)
			}
		})
	}
	wantRefused(t, ada.Call("double", 1, nil), "busy", "16384 jobs")
	release()
	w.Until(func() bool { return d.coins.Get(ada.Entity()) == 2*entity.MaxJobs })
	wantAnswer(t, ada, "double", 1, 2)
}

func TestAJobWithoutAStandInFailsTheTestAndDoesNotRun(t *testing.T) {
	d := newDoubling(game.JobOptions{Attempts: 1})
	w := gametest.New(t, d.Game, gametest.Options{})
	wantRefused(t, w.Join("Ada").Call("double", 1, nil), "internal", "failed for good")
	wantOneFailure(t, w, "the job double has no stand-in")

	w.RunForReal(d.double)
	wantRefused(t, w.Join("Bob").Call("double", 1, nil), "internal", "failed for good")
	wantOneFailure(t, w, "the real function ran")
}

func TestAJobThatStartsWithTheWorldCanHaveAStandIn(t *testing.T) {
	d := newDoubling(patient)
	d.Scene().OnSpawn(d.start(1))
	w := gametest.New(t, d.Game, gametest.Options{})
	gametest.StandIn(w, d.double, func(_ context.Context, run game.JobRun, _ int) (int, error) {
		d.runs = append(d.runs, run)
		return 0, nil
	})
	w.Until(func() bool { return len(d.runs) > 0 })
	d.wantRuns(t, 1)
}
