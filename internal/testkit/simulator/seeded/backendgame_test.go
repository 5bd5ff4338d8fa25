package seeded

import (
	"context"
	"errors"
	"time"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/pkg/game"
)

// The game also has a backend. Some hooks report to it: each run of one takes a new serial number, notes that in a trait and
// publishes it, and may start a job. So the stored traits say which runs have taken effect, and in what order.

const (
	reportsOutbox, reportCommand, reportJob = "reports", "report", "file"
	// reportedTrait lists the serial numbers of an entity's reports.
	reportedTrait = "reported"
	// filedTrait lists those whose job has had an outcome, negated if it failed.
	filedTrait = "filed"
)

// report is an item of the outbox, and the question of a job.
type report struct {
	Serial int
	By     game.ID
	// Command is the idempotency key of the command that made it, if one did.
	Command string
}

// reporting is the part of the game that has to do with its backend.
type reporting struct {
	reports         *game.Outbox[report]
	reported, filed *game.Trait[[]int]
	file            *game.Job[report, int]
}

func (g *coinGame) declareReporting() {
	g.reports = game.NewOutbox[report](g.Game, reportsOutbox)
	g.reported = game.NewTrait(g.Game, reportedTrait, []int{})
	g.filed = game.NewTrait(g.Game, filedTrait, []int{})
	options := game.JobOptions{Timeout: 500 * time.Millisecond, Attempts: 2, Backoff: 200 * time.Millisecond}
	g.file = game.NewJob(g.Game, reportJob, options, g.runJob)
	for _, t := range []*game.Type{g.Player(), g.robot, g.bank} {
		t.With(g.reported, g.filed)
		game.OnCommand(t, reportCommand, g.obey)
		g.file.OnDone(t, func(c *game.Context, r report, _ int) { g.noteFiled(c, r.Serial, "job done") })
		g.file.OnFailed(t, func(c *game.Context, r report) { g.noteFiled(c, -r.Serial, "job failed for good") })
	}
	// A chest keeps no list, and so is often left with nothing but the item.
	game.OnCommand(g.chest, reportCommand, func(c *game.Context, key string) (int, error) {
		if g.coins.Get(c) == "" {
			c.Remove()
		}
		return g.publish(c, key).Serial, nil
	})
	g.crate.OnRemove(func(c *game.Context) { g.publish(c, "") })
	g.OnLeave(func(c *game.Context) { g.report(c, "") })
}

func (g *coinGame) publish(c *game.Context, command string) report {
	b := &g.run.backend
	b.lastSerial++
	r := report{Serial: b.lastSerial, By: c.ID(), Command: command}
	g.reports.Publish(c, r)
	return r
}

func (g *coinGame) report(c *game.Context, command string) report {
	r := g.publish(c, command)
	g.reported.Set(c, append(g.reported.Get(c), r.Serial))
	return r
}

// perhapsReport is part of every action of a player or a robot.
func (g *coinGame) perhapsReport(c *game.Context) {
	if !g.run.Chance(0.2) {
		return
	}
	r := g.report(c, "")
	if g.run.Chance(0.25) {
		g.run.backend.startsJob[r.Serial] = true
		g.file.Start(c, r)
	}
}

// obey reports, and then answers, passes the command on to a job, or refuses, which must undo the report.
func (g *coinGame) obey(c *game.Context, key string) (int, error) {
	r := g.report(c, key)
	if c.Self().Is(g.Player()) && c.Room() == "" {
		g.run.reach("command to an offline player")
	} else {
		g.run.reach("command to a " + c.Self().Type())
	}
	switch g.run.Random.IntN(6) {
	case 0:
		return 0, game.Refuse("closed", "not today, says run %d", r.Serial)
	case 1:
		g.run.backend.startsJob[r.Serial] = true
		return g.file.Pass(c, r)
	}
	return r.Serial, nil
}

// runJob may outlast its timeout, or fail.
func (g *coinGame) runJob(ctx context.Context, run game.JobRun, r report) (int, error) {
	g.run.fail(g.run.checkJobRun(run, r))
	if err := task.Sleep(ctx, g.run.Between(0, 600*time.Millisecond)); err != nil {
		return 0, err
	}
	if g.run.Chance(0.25) {
		return 0, errors.New("the office is shut")
	}
	return r.Serial, nil
}

func (g *coinGame) noteFiled(c *game.Context, outcome int, what string) {
	g.filed.Set(c, append(g.filed.Get(c), outcome))
	g.run.reach(what)
}
