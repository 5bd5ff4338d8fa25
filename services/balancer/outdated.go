package balancer

import (
	"context"
	"time"

	"golang.org/x/time/rate"

	"github.com/areamesh/areamesh/internal/control/balancing"
	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/process/node"
	"github.com/areamesh/areamesh/internal/process/proc"
	"github.com/areamesh/areamesh/internal/process/telemetry"
)

// watchForOutdated raises an alarm about a process of release 0.1 that was cut off from NATS during
// the upgrade and has come back. Such a process never looks at the world's format again.
func watchForOutdated(p *proc.Process, s *balancing.Service) {
	p.Telemetry.Gauge(telemetry.Metric{Name: "world.outdated_processes", Help: "Processes of a release that must not run in this world."},
		func(report telemetry.Report) { report(float64(len(catalog.Outdated(s.Heartbeats(), p.Clock.Now())))) })
	logging := rate.Sometimes{Interval: time.Minute}
	p.Every(node.BeatInterval, func(context.Context) {
		if ids := catalog.Outdated(s.Heartbeats(), p.Clock.Now()); len(ids) > 0 {
			logging.Do(func() {
				p.Log.Error("a process of release 0.1 runs in this upgraded world, and can lose data; stop it", "processes", ids)
			})
		}
	})
}
