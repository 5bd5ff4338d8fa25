package faults

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/testkit/leveltest"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
	"github.com/areamesh/areamesh/tools/internal/run/cluster"
)

const hillsFile = `
name: greenvale
scenes:
  overworld:
    spawn_points: [[-6, 5, 0]]
    areas: {forest: {min: [-500, -100, -500], max: [500, 400, 500]}}
`

// BenchmarkFailoverOnALevel applies a level of 1,000,000 triangles, and then kills the host of a walking player, so
// that one which has yet to read the level takes over. It also reports that host's resident memory, before and after.
func BenchmarkFailoverOnALevel(b *testing.B) {
	folder := b.TempDir()
	worldtest.Check(b, os.WriteFile(filepath.Join(folder, "hills.glb"), leveltest.Rolling(1_000_000, 1).GLB(), 0o600))
	hills := worldtest.Must(worldfile.Load(worldtest.WriteFile(b, filepath.Join(folder, "world.yaml"), hillsFile+"    level: hills.glb\n")))
	options := worldtest.ProcessOptions{File: hillsFile, Command: worldtest.Must(os.Executable()), Copies: map[cluster.Service]int{cluster.Host: 1}}
	w := &coinWorld{Processes: worldtest.StartProcesses(b, options), t: b}
	began := time.Now()
	worldtest.Must(w.Console.Apply(b.Context(), hills))
	applying := time.Since(began)
	ada := w.join(client.Options{})

	var times []time.Duration
	var before, after cluster.Usage
	for b.Loop() {
		next := w.Launch(cluster.Host, "AREAMESH_LEVELS_AHEAD=0")
		before = worldtest.Must(cluster.Measure(next.PID()))
		took, _ := w.timeToMove(ada, func(host *cluster.Member) { host.Kill() })
		times = append(times, took)
		after = worldtest.Must(cluster.Measure(next.PID()))
	}
	stored := 0
	for _, data := range hills.LevelFiles {
		stored += len(data)
	}
	slices.Sort(times)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(times[len(times)/2].Seconds()*1000, "median_ms")
	b.ReportMetric(slices.Max(times).Seconds()*1000, "worst_ms")
	b.ReportMetric(applying.Seconds()*1000, "apply_ms")
	b.ReportMetric(float64(len(hills.LevelFiles)), "files")
	b.ReportMetric(float64(stored)/(1<<20), "stored_MiB")
	b.ReportMetric(float64(before.RSS)/(1<<20), "idle_host_MiB")
	b.ReportMetric(float64(after.RSS)/(1<<20), "host_MiB")
}
