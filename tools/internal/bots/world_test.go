package bots_test

import (
	"math"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/world"
	"github.com/areamesh/areamesh/pkg/arena"
	"github.com/areamesh/areamesh/tools/internal/bots"
	"github.com/areamesh/areamesh/tools/internal/dev"
)

func parseRoamWorld(t testing.TB, players int) *world.World {
	w, err := world.Parse("roam.yaml", bots.RoamWorld(players))
	if err != nil {
		t.Fatal(err)
	}
	return w
}

func TestRoamWorldSpreadsItsPlayersEvenly(t *testing.T) {
	for _, players := range []int{1, 200, bots.MaxCount} {
		scene := parseRoamWorld(t, players).Scenes["field"]
		low, high := scene.Bounds()
		side := high[0] - low[0]
		if inView := float64(players) * math.Pi * 100 * 100 / (side * side); math.Abs(inView-50) > 0.1 || len(scene.Areas) != 4 {
			t.Errorf("%d players: %v in view, %d areas", players, inView, len(scene.Areas))
		}
		var ninths [9]float64
		for _, p := range scene.SpawnPoints {
			ninths[3*int(3*(p[0]-low[0])/side)+int(3*(p[2]-low[2])/side)]++
		}
		for _, count := range ninths {
			if want := float64(min(players, 4096)) / 9; math.Abs(count-want) > 2+want/10 {
				t.Fatalf("%d players start in the square's ninths as %v", players, ninths)
			}
		}
	}
}

// BenchmarkBandwidth runs a world and its bots in one process. If state_hz is under 20, the
// machine was short of CPU and the bytes are too low.
func BenchmarkBandwidth(b *testing.B) {
	const players = 500
	for _, pattern := range []string{"roam", "steer", "crowd"} {
		b.Run(pattern, func(b *testing.B) {
			file := parseRoamWorld(b, players)
			if scene := file.Scenes["field"]; pattern == "crowd" {
				// Walking in from the corners would take over a minute, so the crowd starts gathered.
				scene.SpawnPoints = []world.Point{{}}
			}
			w, err := dev.Start(b.Context(), dev.Options{Game: arena.New(), BuiltIn: file.JSON()})
			if err != nil {
				b.Fatal(err)
			}
			defer func() { _ = w.Close() }()
			var r bots.Report
			for b.Loop() {
				r, err = bots.Run(b.Context(), bots.Options{LoginURL: w.LoginURL, Count: players, Pattern: pattern, WarmUp: 5 * time.Second, Duration: 10 * time.Second})
				if err != nil || r.Err() != nil {
					b.Fatal(err, r.Err())
				}
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(r.DownBytesPerClientS, "down_bytes_per_client_s")
			b.ReportMetric(r.VisibleMean, "visible_mean")
			b.ReportMetric(r.StateHz, "state_hz")
		})
	}
}
