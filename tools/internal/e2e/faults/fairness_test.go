package faults

import (
	"os"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/tools/cli"
	"github.com/areamesh/areamesh/tools/internal/e2e/fixture"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
	"github.com/areamesh/areamesh/tools/internal/run/cluster"
)

// pitVariable makes the test binary the command of PitGame.
const pitVariable = "FAULTS_PIT"

func servePit() {
	spin := func() {
		for began := time.Now(); time.Since(began) < time.Millisecond; {
		}
	}
	cli.Main(fixture.PitGame(spin), []byte(fixture.Pit("", 0)))
}

// pitWorld has a player in the meadow, and an empty pit in another scene.
type pitWorld struct {
	coinWorld
	meter fixture.SnapshotMeter
}

func startPit(b *testing.B, hosts int) *pitWorld {
	self, err := os.Executable()
	worldtest.Check(b, err)
	w := &pitWorld{meter: fixture.SnapshotMeter{Now: time.Now}}
	w.t = b
	w.Processes = worldtest.StartProcesses(b, worldtest.ProcessOptions{
		File: fixture.Pit("", 0), Command: self, Copies: map[cluster.Service]int{cluster.Host: hosts},
		// The balancer would otherwise come to the meadow's rescue.
		Env: []string{pitVariable + "=1", "AREAMESH_BALANCE_MODE=off"},
	})
	var options client.Options
	options.On.Snapshot = w.meter.Note
	w.join(options)
	return w
}

func (w *pitWorld) fill(kind string, count int) {
	file, err := worldfile.Parse("world.yaml", []byte(fixture.Pit(kind, count)))
	worldtest.Check(w.t, err)
	_, err = w.Console.Apply(w.t.Context(), file)
	worldtest.Check(w.t, err)
}

func (w *pitWorld) awaitEntities(count int) {
	w.Await(func() error {
		pit := w.Area("pit")
		return worldtest.Unless(pit.Online && int(pit.Entities) >= count, "the pit is {%v}", pit)
	})
}

// BenchmarkSlowNeighbour reports what a player gets, of 20 snapshots a second, in the worst of some rounds of 10 s
// in which another scene on the only host is slow. The first round begins as that scene's entities are spawned.
func BenchmarkSlowNeighbour(b *testing.B) {
	for _, pit := range []struct {
		name, kind string
		count      int
	}{{"none", "", 0}, {"looping-scripts", "spinner", 6000}, {"go-hooks", "sloth", 6000}} {
		b.Run(pit.name, func(b *testing.B) {
			w := startPit(b, 1)
			w.fill(pit.kind, pit.count)
			fewest, longest := 1000.0, time.Duration(0)
			for b.Loop() {
				perSecond, gap := w.meter.During(func() { time.Sleep(10 * time.Second) })
				fewest = min(fewest, perSecond)
				longest = max(longest, gap)
			}
			w.awaitEntities(pit.count)
			b.ReportMetric(fewest, "snapshots/s")
			b.ReportMetric(longest.Seconds()*1000, "longest_gap_ms")
			b.ReportMetric(float64(w.Counter("failovers")), "failovers")
		})
	}
}

// BenchmarkLargeTakeover reports the longest gap between a player's snapshots, usually 50 ms, while their host takes
// over an area of 99,000 entities from one that was killed, and while it checkpoints that area to hand it on.
func BenchmarkLargeTakeover(b *testing.B) {
	const stones = 99_000
	w := startPit(b, 2)
	w.fill("stone", stones)
	w.awaitEntities(stones)
	pit, meadowsHost := w.Area("pit").Id, w.Area("meadow").Host
	worldtest.Check(b, worldtest.Unless(w.Area("pit").Host != meadowsHost, "both areas are on one host"))
	var takeover, handOver time.Duration
	var attempts uint64
	for b.Loop() {
		host, _ := w.hosts(pit)
		epoch := w.placements()[pit].epoch
		_, gap := w.meter.During(func() {
			host.Kill()
			w.Await(func() error {
				return worldtest.Unless(w.Area("pit").Host == meadowsHost, "the pit is still on its old host")
			})
			w.awaitEntities(stones)
			// Its first keyframes and its first entry follow.
			time.Sleep(3 * time.Second)
		})
		takeover = max(takeover, gap)
		attempts = max(attempts, w.placements()[pit].epoch-epoch)

		next := w.Beat(w.Launch(cluster.Host)).Id
		_, gap = w.meter.During(func() {
			_, err := w.Console.Move(b.Context(), pit, next)
			worldtest.Check(b, err)
			w.awaitEntities(stones)
		})
		handOver = max(handOver, gap)
	}
	b.ReportMetric(takeover.Seconds()*1000, "takeover_gap_ms")
	b.ReportMetric(handOver.Seconds()*1000, "checkpoint_gap_ms")
	b.ReportMetric(float64(attempts), "attempts")
}
