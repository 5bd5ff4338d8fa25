package faults

import (
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/testkit/testload"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
	"github.com/areamesh/areamesh/tools/internal/load/chaos"
)

func TestAShortChaosRunLosesNothing(t *testing.T) {
	// It is the longest, so it takes its shares ahead of the other tests.
	testload.Reserve(t, testload.Heavy)
	t.Parallel()
	report, err := chaos.Run(t.Context(), chaos.Options{Areamesh: worldtest.Binary("areamesh"), Seed: 1, Duration: 12 * time.Second, Bots: 14, Progress: t.Output()})
	if err != nil {
		t.Fatalf("%v\n%+v", err, report)
	}
	if report.Faults == 0 || report.Handoffs == 0 || report.AckedWrites == 0 || report.RecoveryMs.Samples == 0 || len(report.Crashes) > 0 || report.Goods == nil {
		t.Errorf("want faults, handoffs, writes, a recovery, a count of goods and no crash, got %+v", report)
	}
}
