package scenarios

import (
	"flag"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/testkit/simulator"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/tools/internal/e2e/driver"
	"github.com/areamesh/areamesh/tools/internal/load/bots"
)

var roamFor = flag.Duration("roam", 10*time.Minute, "the virtual time for which BenchmarkFanoutAfterRoaming's players roam")

// BenchmarkFanoutAfterRoaming is "bench --players 1200 --visible 10 --gateways 8" in the simulator, with the real client.
// It measures the feed's fanout five seconds after the logins, and then in each minute.
func BenchmarkFanoutAfterRoaming(b *testing.B) {
	const players, gateways = 1200, 8
	for b.Loop() {
		w := start(b, setup{File: string(bots.Grid(players, 10, 2, nil)), Copies: map[simulator.Service]int{simulator.Gateway: gateways}})
		var field motion.Box
		for _, area := range w.sim.Map("field").Areas {
			field = geo.Union(field, geo.Box(area.Box))
		}
		logins := task.Group{Limit: 16}
		for i := range players {
			logins.Go(w.Context(), func() error {
				p, err := w.Connect(client.Options{Name: fmt.Sprint("p", i)})
				if err == nil {
					p.Steer(roaming(rand.New(rand.NewPCG(*seed, uint64(i))), field))
				}
				return err
			})
		}
		driver.Check(b, logins.Wait(w.Context()))
		w.sim.Advance(5 * time.Second)
		b.ReportMetric(w.fanoutOver(5*time.Second), "first-fanout")

		movesBefore := w.counted(simulator.Gateway, "moves_finished")
		var fanouts []float64
		for left := *roamFor; left > 0; left -= time.Minute {
			fanouts = append(fanouts, w.fanoutOver(min(left, time.Minute)))
		}
		b.Logf("fanout by minute: %.2f", fanouts)
		clients := map[string]int{}
		for _, gateway := range w.gatewayOf() {
			clients[gateway]++
		}
		b.ReportMetric(fanouts[len(fanouts)-1], "last-fanout")
		b.ReportMetric(slices.Max(fanouts), "worst-fanout")
		b.ReportMetric(float64(slices.Max(slices.Collect(maps.Values(clients))))*gateways/players, "fullest/mean")
		b.ReportMetric((w.counted(simulator.Gateway, "moves_finished")-movesBefore)/roamFor.Seconds(), "moves/s")
		b.ReportMetric(w.counted(simulator.Gateway, "moves_cancelled"), "moves-cancelled")
	}
}

// roaming walks as the bots' pattern roam does at 60 ticks a second: a new heading every one to three seconds, and inwards at the field's sides.
func roaming(random *rand.Rand, field motion.Box) driver.Steering {
	var heading float64
	var ticksLeft int
	return func(self motion.State) motion.Input {
		ticksLeft--
		if ticksLeft <= 0 {
			heading = random.Float64() * 2 * math.Pi
			ticksLeft = 60 + random.IntN(120)
		}
		if ahead := self.Position.Add(motion.Vec{X: math.Sin(heading), Z: math.Cos(heading)}); !field.Contains(ahead) {
			heading = math.Atan2(-self.Position.X, -self.Position.Z)
		}
		return motion.Input{Forward: 1, Yaw: heading}
	}
}
