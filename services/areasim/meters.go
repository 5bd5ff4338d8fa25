package areasim

import (
	"time"

	"github.com/areamesh/areamesh/internal/control/loads"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/process/proc"
	"github.com/areamesh/areamesh/internal/process/telemetry"
	"github.com/areamesh/areamesh/internal/sim/area"
)

// meters implements host.Observer.
type meters struct {
	ticks, appends                          *telemetry.Histogram
	jobRuns, jobFailures, jobsFailedForGood *telemetry.Counter
}

func newMeters(p *proc.Process, rules *entity.Rules) meters {
	perJob := func(name, help string) *telemetry.Counter {
		// Prometheus has a label "job" of its own.
		counter := p.Telemetry.Counter(telemetry.Metric{Name: name, Help: help, Labels: []string{"job_name"}})
		for job := range rules.Jobs {
			counter.With(job)
		}
		return counter
	}
	p.Expect("jobs_failed", "feed_bytes_published")
	p.Expect("path_searches", "path_work", "path_waits")
	p.Expect("items_published", "outbox_stalls")
	p.Expect("ticks_skipped", "hooks_failed", "hooks_backed_off", "journal_stalls", "wakes", "rests", "shelf_failures", "calls_answered", "calls_refused")
	return meters{
		ticks:   p.Telemetry.Histogram("tick", "Time that a host takes to tick all its awake areas once."),
		appends: p.Telemetry.Histogram("journal.append", "Time until a journal entry is acknowledged."),

		jobRuns:           perJob("job.runs", "Runs of a job that have had an outcome."),
		jobFailures:       perJob("job.failures", "Runs of a job that have failed, panicked or timed out."),
		jobsFailedForGood: perJob("job.failed_for_good", "Jobs that have used up their attempts."),
	}
}

func (m meters) Ticked(took time.Duration)   { m.ticks.Record(took) }
func (m meters) Appended(took time.Duration) { m.appends.Record(took) }

// HookFailed has nothing to add: the host counts and logs failures itself.
func (meters) HookFailed(string, area.Failure) {}

func (m meters) JobRan(name string, failed bool) {
	m.jobRuns.With(name).Add(1)
	if failed {
		m.jobFailures.With(name).Add(1)
	}
}

func (m meters) JobFailedForGood(name string) { m.jobsFailedForGood.With(name).Add(1) }

func addAreaGauges(p *proc.Process, ledger *loads.Ledger) {
	perArea := func(name, help string, value func(loads.Totals) float64) {
		p.Telemetry.Gauge(telemetry.Metric{Name: name, Help: help, Labels: []string{"scene", "area"}}, func(report telemetry.Report) {
			for label, totals := range ledger.Totals() {
				if label.Scene != entity.ShardRoom {
					report(value(totals), label.Scene, label.Area)
				}
			}
		})
	}
	perArea("area.copies", "Running areas: 1, or the number of a scene's clones.", func(t loads.Totals) float64 { return float64(t.Running) })
	perArea("area.load", "The share of time that an area's ticks take.", loads.Totals.Load)
	perArea("area.players", "Players in an area.", func(t loads.Totals) float64 { return float64(t.Players) })
	perArea("area.entities", "Entities in an area.", func(t loads.Totals) float64 { return float64(t.Entities) })
	addShardGauges(p, ledger)
}

func addShardGauges(p *proc.Process, ledger *loads.Ledger) {
	perShard := func(name, help string, value func(loads.Totals) float64) {
		p.Telemetry.Gauge(telemetry.Metric{Name: name, Help: help, Labels: []string{"shard"}}, func(report telemetry.Report) {
			for label, totals := range ledger.Totals() {
				if label.Scene == entity.ShardRoom {
					report(value(totals), label.Area)
				}
			}
		})
	}
	perShard("shard.load", "The share of time that a shard's work takes.", loads.Totals.Load)
	perShard("shard.awake", "Keyed entities that are awake in a shard.", func(t loads.Totals) float64 { return float64(t.Awake) })
	perShard("shard.resting", "Keyed entities of a shard that rest.", func(t loads.Totals) float64 { return float64(t.Resting) })
}
