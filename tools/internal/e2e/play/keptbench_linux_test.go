package play

import (
	"flag"
	"slices"
	"strconv"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/schemas"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
	"github.com/areamesh/areamesh/tools/internal/run/cluster"
)

var keptRooms = flag.Int("kept", 10_000, "kept rooms that stand empty")

// BenchmarkKeptRooms compares a world without players before and after it has been given many kept rooms.
// Syncing is off, so that they are made quickly.
func BenchmarkKeptRooms(b *testing.B) {
	const makers, entries = 32, 100
	file := estateFile + "  hall: {kind: multi_clone, kept: true, spawn_points: [[0, 0, 0]]}\n"
	w := worldtest.StartProcesses(b, worldtest.ProcessOptions{File: file, NoSync: true})
	host := w.Members(cluster.Host)[0]
	areas := w.Beat(host).AreaCount
	reportRest(b, w, "before")

	began := time.Now()
	worldtest.Check(b, worldtest.Together(makers, func(first int) error {
		for i := first; i < *keptRooms; i += makers {
			if _, err := w.Console.CreateRoom(b.Context(), &schemas.CreateRoom{Scene: "hall", Key: strconv.Itoa(i)}); err != nil {
				return err
			}
		}
		return nil
	}))
	b.ReportMetric(time.Since(began).Seconds(), "s-to-make")
	w.Await(func() error {
		left := w.Beat(host).AreaCount - areas
		return worldtest.Unless(left == 0, "the host's heartbeat still counts %d of them", left)
	})
	// The last edits of the maps are not what is measured.
	time.Sleep(3 * time.Second)
	kept, err := w.Console.KeptRooms(b.Context())
	worldtest.Check(b, err)
	if len(kept) != *keptRooms || slices.ContainsFunc(kept, func(r *schemas.RoomInfo) bool { return !r.Stowed }) {
		b.Fatalf("the console lists %d kept rooms, or some that are not stowed", len(kept))
	}
	wantRooms(b, w.Cluster, 0)
	reportRest(b, w, "after")

	began = time.Now()
	withoutHalls, err := worldfile.Parse("world.yaml", []byte(estateFile))
	worldtest.Check(b, err)
	_, err = w.Console.Preview(b.Context(), withoutHalls)
	worldtest.Check(b, err)
	b.ReportMetric(time.Since(began).Seconds(), "s-to-preview-removal")

	visitor := connectMany(b, w.Cluster, 1, func(*client.Client) error { return nil })[0]
	var took []time.Duration
	for i := range min(entries, *keptRooms) {
		began := time.Now()
		_, err := visitor.EnterRoom(b.Context(), client.Destination{Scene: "hall", Key: strconv.Itoa(i)})
		worldtest.Check(b, err)
		took = append(took, time.Since(began))
	}
	slices.Sort(took)
	b.ReportMetric(took[len(took)/2].Seconds()*1000, "ms-to-enter-p50")
	b.ReportMetric(took[len(took)-1].Seconds()*1000, "ms-to-enter-max")
	b.ReportMetric(0, "ns/op")
}

// reportRest gives the share of one core that all processes use over the window, and the host's heartbeat.
func reportRest(b *testing.B, w *worldtest.Processes, when string) {
	used := func() (seconds float64) {
		for _, m := range w.Members() {
			seconds += cpuSeconds(b, m.PID())
		}
		return seconds
	}
	before, began := used(), time.Now()
	time.Sleep(*window)
	b.ReportMetric(100*(used()-before)/time.Since(began).Seconds(), "%core-"+when)
	beat := w.Beat(w.Members(cluster.Host)[0])
	b.ReportMetric(float64(beat.AreaCount), "areas-"+when)
	b.ReportMetric(float64(proto.Size(beat)), "beat-bytes-"+when)
	b.ReportMetric(float64(w.Beat(w.Members(cluster.Gateway)[0]).MemoryBytes)/(1<<20), "gateway-MiB-"+when)
}
