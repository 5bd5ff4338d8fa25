package play

import (
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/testkit/testload"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
	"github.com/areamesh/areamesh/tools/internal/load/bench"
)

func TestAShortBenchRunCountsEveryProcess(t *testing.T) {
	testload.Parallel(t, testload.Medium)
	r, err := bench.Run(t.Context(), bench.Options{Areamesh: worldtest.Binary("areamesh"), Players: 20, Pattern: "border", NPCs: 20, Duration: 4 * time.Second, Hosts: 2, Gateways: 2, Split: true})
	if err != nil || r.Err() != nil {
		t.Fatalf("%v, %v\n%+v", err, r.Err(), r)
	}
	var rss float64
	for _, name := range []string{"nats", "gateway", "session", "area-sim", "migration-router", "balancer", "scene-room"} {
		rss += r.Services[name].RSSMiB
		if r.Services[name].RSSMiB == 0 {
			t.Errorf("%s was not measured", name)
		}
	}
	if rss < r.RSSMiB-1 || rss > r.RSSMiB+1 {
		t.Errorf("the services have %.1f MiB, and the total is %.1f", rss, r.RSSMiB)
	}
	if r.Connected != 20 || r.Handoffs == 0 || r.CPUMsPerPlayerS == 0 || r.FreezeMs.P99 == 0 || r.TickMs.P99 == 0 || r.EntityMigrationsPerS == 0 ||
		r.FeedFanout == 0 || r.JournalBytesPerS == 0 ||
		r.Sight == nil || r.Sight.RightPercent == 0 || len(r.Timeline) == 0 || r.Timeline[0].StorageMiB == 0 {
		t.Errorf("a figure is missing from %+v", r)
	}
}
