//go:build unix

package faults

import (
	"testing"

	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/sim/area"
	"github.com/areamesh/areamesh/internal/testkit/testload"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/tools/internal/e2e/fixture"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
	"github.com/areamesh/areamesh/tools/internal/run/cluster"
)

func TestStoppedTargetLeavesThePlayerInItsSource(t *testing.T) {
	testload.Parallel(t, testload.Medium)
	w := worldtest.StartProcesses(t, worldtest.ProcessOptions{OwnBinaries: true, Copies: twoHosts})
	_, townHost := w.TwoHosts()
	ada := join(t, client.Options{URL: w.LoginURL, Name: "Ada"})
	failures := func() uint64 {
		status, err := w.Console.Status(t.Context())
		worldtest.Check(t, err)
		return status.Counters["migrations_failed"]
	}
	failedBefore := failures()
	// The balancer would give town to the other host within seconds.
	balancer := w.Members(cluster.Balancer)[0]
	worldtest.Check(t, balancer.Terminate(worldtest.Patiently(t)))
	worldtest.Check(t, townHost.Pause())

	worldtest.Check(t, ada.SetInput(fixture.East))
	ada.until("Ada is told why she is held", func() bool { return ada.held.Load() != nil })
	if why := ada.held.Load(); why.Code != refusal.Unavailable && why.Code != refusal.AreaOffline {
		t.Errorf("Ada is held because of %s: %v", why.Code, why)
	}
	ada.until("Ada is back at the margin", func() bool { return ada.at().X <= area.Margin })
	ada.walkNorth(3)
	if self := ada.Self(); self.AreaName != "forest" || self.Confirmed.Position.X > area.Margin {
		t.Errorf("Ada is in %s at %v, want forest's margin", self.AreaName, self.Confirmed.Position)
	}

	worldtest.Check(t, townHost.Resume())
	worldtest.Check(t, ada.SetInput(fixture.East))
	ada.until("Ada has crossed", func() bool { return ada.Self().AreaName == "town" })
	w.Relaunch(balancer)
	worldtest.Eventually(t, "the failure is counted", func() bool { return failures() > failedBefore })
	w.AuditAtRest(1 + worldtest.Scoreboard)
}
