package migrationrouter

import (
	"cmp"
	"sync/atomic"

	"github.com/areamesh/areamesh/internal/control/migration"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/process/proc"
	"github.com/areamesh/areamesh/internal/process/telemetry"
)

const committed = "committed"

// meters implements router.Observer.
type meters struct {
	migrations *telemetry.Counter
	freeze     *telemetry.Histogram
	// pending and overdue are as of the last sweep.
	pending, overdue atomic.Int64
}

func newMeters(p *proc.Process) *meters {
	t := p.Telemetry
	m := &meters{
		migrations: t.Counter(telemetry.Metric{Name: "migrations", Help: "Migrations, committed or with the code of their refusal.", Labels: []string{"cause", "outcome"}}),
		freeze:     t.Histogram("migration.freeze", "Time from asking for a release to the target's settling."),
	}
	for _, cause := range []string{migration.CauseBorder, migration.CauseMessage, migration.CauseRoom, migration.CauseLogin, migration.CauseLogout, migration.CauseTransfer, migration.CauseWake, migration.CauseRest} {
		for _, outcome := range []string{committed, refusal.Aborted, refusal.AreaOffline, refusal.Unavailable} {
			m.migrations.With(cause, outcome)
		}
	}
	t.Gauge(telemetry.Metric{Name: "migrations.pending", Help: "The world's migrations under way."}, func(report telemetry.Report) {
		report(float64(m.pending.Load()))
	})
	t.Gauge(telemetry.Metric{Name: "migrations.overdue", Help: "Those of them that are old enough to be swept."}, func(report telemetry.Report) {
		report(float64(m.overdue.Load()))
	})
	p.Expect("migrations", "migrations_failed", "entities_migrated", "handoffs", "transfers", "transfers_failed")
	return m
}

func (m *meters) Decided(cause string, outcome migration.Outcome, err error) {
	m.migrations.With(cause, cmp.Or(refusal.Code(err), committed)).Add(1)
	if err == nil {
		m.freeze.Record(outcome.Freeze)
	}
}

func (m *meters) Surveyed(pending, overdue int) {
	m.pending.Store(int64(pending))
	m.overdue.Store(int64(overdue))
}
