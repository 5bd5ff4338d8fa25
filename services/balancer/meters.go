package balancer

import (
	"github.com/areamesh/areamesh/internal/control/balancing"
	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/process/proc"
	"github.com/areamesh/areamesh/internal/process/telemetry"
)

// startMeters reports on the whole world, as every copy of the balancer does.
func startMeters(p *proc.Process, s *balancing.Service) {
	p.Expect("balance_place", "balance_offline", "balance_hold", "balance_retry", "balance_move", "balance_split", "balance_merge", "failovers", "shard_failovers")
	watchForOutdated(p, s)
	gauge := func(name, help string, read func() int) {
		p.Telemetry.Gauge(telemetry.Metric{Name: name, Help: help}, func(report telemetry.Report) { report(float64(read())) })
	}
	gauge("world.rooms", "Rooms in the world.", s.CountRooms)
	gauge("world.hosts", "Hosts that take areas.", func() int { return len(catalog.Hosts(s.Heartbeats(), p.Clock.Now())) })
	gauge("world.quarantines", "Hooks that have hung, and that hosts no longer run.", s.QuarantinesInForce)
	gauge("world.max_players", "The world's limit of players.", func() int { return s.World().MaxPlayers })
	p.Telemetry.Gauge(telemetry.Metric{Name: "world.areas", Help: "Areas that a host runs, or should.", Labels: []string{"state"}}, func(report telemetry.Report) {
		all, online := s.CountAreas()
		report(float64(online), "online")
		report(float64(all-online), "offline")
	})
	p.Telemetry.Gauge(telemetry.Metric{Name: "world.shards", Help: "Shards, which run keyed entities.", Labels: []string{"state"}}, func(report telemetry.Report) {
		all, online := s.CountShards()
		report(float64(online), "online")
		report(float64(all-online), "offline")
	})
	suspects := telemetry.Metric{Name: "world.suspect_areas", Help: "Areas that are thought to bring hosts down.", Labels: []string{"state"}}
	p.Telemetry.Gauge(suspects, func(report telemetry.Report) {
		heldBack, onTrial := s.Suspects()
		report(float64(heldBack), "held_back")
		report(float64(onTrial), "on_trial")
	})
}
