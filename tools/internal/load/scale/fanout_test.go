package scale

import (
	"flag"
	"slices"
	"testing"
	"time"
)

var roamMinutes = flag.Int("minutes", 10, "the virtual minutes for which BenchmarkFanout's players roam")

// BenchmarkFanout is the world of "bench --players 1200 --visible 10 --gateways 8". It shows whether regions hold while players mix.
func BenchmarkFanout(b *testing.B) {
	for b.Loop() {
		w := startWorld(b, size{players: 1200, gateways: 8, hosts: 2, visible: 10})
		var fanouts, fullest []float64
		for minute := range max(1, *roamMinutes) {
			var f figures
			stopCounting := w.countTraffic(&f, 1)
			w.Advance(time.Minute)
			stopCounting()
			if w.crowd.failure != nil {
				b.Fatalf("%v\n%s", w.crowd.failure, w.Logs)
			}
			fanouts = append(fanouts, f.feedSent/f.feedPublished)
			fullest = append(fullest, w.fullestGateway())
			b.Logf("minute %d: fanout %.2f, fullest gateway %.2f of the mean, %d moves so far", minute+1, fanouts[minute], fullest[minute], w.crowd.moves)
		}
		for unit, value := range map[string]float64{
			"last_fanout": fanouts[len(fanouts)-1], "worst_fanout": slices.Max(fanouts), "fullest_gateway": slices.Max(fullest),
			"moves_per_s": float64(w.crowd.moves) / float64(60*len(fanouts)), "ns/op": 0,
		} {
			b.ReportMetric(value, unit)
		}
		w.Close()
	}
}
