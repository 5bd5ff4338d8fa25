package scenarios

import (
	"strings"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/storage/store"
	"github.com/areamesh/areamesh/internal/testkit/simulator"
	"github.com/areamesh/areamesh/schemas"
	"github.com/areamesh/areamesh/tools/internal/e2e/driver"
)

// silenceHeartbeats loses every heartbeat until end is called, as while their stream elects a leader. The other streams work.
func silenceHeartbeats(w *world) (end func()) {
	return w.sim.Storage.Intercept(func(r *simulator.Request, serve func()) {
		if r.Stream == simulator.Heartbeats && r.Operation == simulator.Write {
			r.Unanswered = true
			return
		}
		serve()
	})
}

func TestAnElectionMakesNobodySeemDead(t *testing.T) {
	t.Parallel()
	w := start(t, purses())
	ada, before := w.logIn("Ada"), placements(w)
	allIsWell := func(length time.Duration) {
		t.Helper()
		for until := w.sim.Uptime() + length; w.sim.Uptime() < until; w.sim.Advance(100 * time.Millisecond) {
			began := w.sim.Uptime()
			w.logIn("Bob")
			_, err := w.sim.Resume(w.Context(), ada.ResumeToken)
			driver.Check(t, err)
			status, err := w.Console.Status(w.Context())
			driver.Check(t, err)
			if took := w.sim.Uptime() - began; took > 100*time.Millisecond || status.AreasOnline != 2 || len(status.Services) != 6 {
				t.Fatalf("a login, a resume and the status took %v, and that is {%v}", took, status)
			}
		}
	}

	endElection := silenceHeartbeats(w)
	allIsWell(store.ElectionPatience)
	endElection()
	allIsWell(2 * catalog.SilenceLimit)
	if after := placements(w); after != before {
		t.Errorf("the areas were %s and are now %s", before, after)
	}
}

func TestRoomsOpenAndHostsDrainDuringAnElection(t *testing.T) {
	t.Parallel()
	w := start(t, purses())
	silenceHeartbeats(w)
	w.sim.Advance(2 * catalog.SilenceLimit)
	_, err := w.Console.CreateRoom(w.Context(), &schemas.CreateRoom{Scene: "hall"})
	driver.Check(t, err)
	drained := w.sim.HostOf("forest")
	driver.Check(t, w.Console.Drain(w.Context(), drained.ID))
	if host := w.sim.HostOf("forest"); host == nil || host == drained {
		t.Errorf("the areas are %s", placements(w))
	}
}

func TestLoginSaysWhetherItIsStorageOrTheGatewayThatIsSilent(t *testing.T) {
	t.Parallel()
	w := start(t, purses())
	wantRefusal := func(text string) {
		t.Helper()
		if _, err := w.tryLogIn("Ada"); err == nil || !strings.Contains(err.Error(), text) {
			t.Fatalf("the login gave %v, want %q", err, text)
		}
	}
	// This outlasts the heartbeats.
	w.sim.Storage.Outage(time.Minute)
	w.sim.Advance(20 * time.Second)
	wantRefusal("storage is not answering")
	w.sim.Storage.Outage(0)
	w.logIn("Ada")

	// An election does not bring back a process that had fallen silent before it.
	w.sim.Advance(2 * catalog.SilenceLimit)
	w.sim.Processes(simulator.Gateway)[0].Kill()
	w.sim.Advance(catalog.SilenceLimit + 2*time.Second)
	wantRefusal("no gateway is running")
	silenceHeartbeats(w)
	w.sim.Advance(catalog.SilenceLimit)
	status, err := w.Console.Status(w.Context())
	driver.Check(t, err)
	if status.Services["gateway"] != 0 || status.Services["session"] != 1 {
		t.Errorf("the services are %v", status.Services)
	}
}
