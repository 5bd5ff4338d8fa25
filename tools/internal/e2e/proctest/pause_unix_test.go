//go:build unix

package proctest

import (
	"testing"

	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/sim/area"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/tools/internal/run/cluster"
)

func TestStoppedTargetLeavesThePlayerInItsSource(t *testing.T) {
	t.Parallel()
	w := startWorld(t, binaries)
	_, townHost := w.hosts()
	ada := join(t, client.Options{URL: w.LoginURL, Name: "Ada"})
	failures := func() uint64 {
		status, err := w.console.Status(t.Context())
		check(t, err)
		return status.Counters["migrations_failed"]
	}
	failedBefore := failures()
	// The balancer would give town to the other host within seconds.
	balancer := w.Members(cluster.Balancer)[0]
	check(t, balancer.Terminate(patiently(t)))
	check(t, townHost.Pause())

	check(t, ada.SetInput(east))
	ada.until("Ada is told why she is held", func() bool { return ada.held.Load() != nil })
	if why := ada.held.Load(); why.Code != refusal.Unavailable && why.Code != refusal.AreaOffline {
		t.Errorf("Ada is held because of %s: %v", why.Code, why)
	}
	ada.until("Ada is back at the margin", func() bool { return ada.at().X <= area.Margin })
	ada.walkNorth(3)
	if self := ada.Self(); self.AreaName != "forest" || self.Confirmed.Position.X > area.Margin {
		t.Errorf("Ada is in %s at %v, want forest's margin", self.AreaName, self.Confirmed.Position)
	}

	check(t, townHost.Resume())
	check(t, ada.SetInput(east))
	ada.until("Ada has crossed", func() bool { return ada.Self().AreaName == "town" })
	w.restart(balancer)
	eventually(t, "the failure is counted", func() bool { return failures() > failedBefore })
	w.auditClean(1)
}
