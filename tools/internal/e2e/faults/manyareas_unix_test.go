//go:build unix

package faults

import (
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
	"github.com/areamesh/areamesh/tools/internal/run/cluster"
)

// largestRoom returns a world file with as many areas as a scene may have. Players start in the last.
func largestRoom() string {
	file := []byte("name: greenvale\nscenes:\n  overworld:\n    spawn_points: [[-6, 0, 0]]\n    areas:\n")
	for i := range worldfile.MaxAreas - 1 {
		x, z := i/64*100, i%64*100
		file = fmt.Appendf(file, "      plot%d: {min: [%d, -100, %d], max: [%d, 400, %d]}\n", i, x, z, x+100, z+100)
	}
	return string(file) + "      woods: {min: [-500, -100, -500], max: [0, 400, 6400]}\n"
}

// BenchmarkLargestRoom moves 4,096 areas of one room from host to host. It reports when a player moves again after a
// SIGKILL and when every area is online, and how long a drain takes.
func BenchmarkLargestRoom(b *testing.B) {
	options := worldtest.ProcessOptions{File: largestRoom(), Command: worldtest.Must(os.Executable())}
	w := &coinWorld{Processes: worldtest.StartProcesses(b, options), t: b}
	ada := w.join(client.Options{})
	awaitAllOn := func(host *cluster.Member) {
		w.Await(func() error {
			status, err := w.Console.Status(b.Context())
			if err != nil {
				return err
			}
			taken := w.Beat(host).AreaCount
			return worldtest.Unless(taken == worldfile.MaxAreas && status.AreasOnline == taken, "the host has %d areas, and %d are online", taken, status.AreasOnline)
		})
	}
	var slowestPlayer, slowestFailover, slowestDrain time.Duration
	for b.Loop() {
		second := w.Launch(cluster.Host)
		var killedAt time.Time
		took, _ := w.timeToMove(ada, func(host *cluster.Member) {
			killedAt = time.Now()
			host.Kill()
		})
		slowestPlayer = max(slowestPlayer, took)
		awaitAllOn(second)
		slowestFailover = max(slowestFailover, time.Since(killedAt))

		third := w.Launch(cluster.Host)
		began := time.Now()
		w.Await(func() error { return w.Console.Drain(b.Context(), w.Beat(second).Id) })
		awaitAllOn(third)
		slowestDrain = max(slowestDrain, time.Since(began))
		second.Kill()
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(slowestPlayer.Seconds()*1000, "player_ms")
	b.ReportMetric(slowestFailover.Seconds()*1000, "all_areas_ms")
	b.ReportMetric(slowestDrain.Seconds()*1000, "drain_ms")
}
