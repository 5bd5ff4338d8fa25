package faults

import (
	"context"
	"os"
	"sync/atomic"
	"testing"
	"time"

	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/tools/internal/e2e/fixture"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
)

// withRogueJobs has a request that starts a job, with the default options, whose runs ignore their context and never return.
// It also makes each tick of the player's area take the work that the player asks for.
func withRogueJobs(g *game.Game) *game.Game {
	var kept [][]byte
	rogue := game.NewJob(g, "rogue", game.JobOptions{}, func(_ context.Context, _ game.JobRun, how string) (struct{}, error) {
		for {
			switch how {
			case "blocking":
				time.Sleep(time.Hour)
			case "spinning":
				compute(time.Millisecond)
			}
		}
	})
	rogue.OnFailed(g.Player(), func(*game.Context, string) {})
	busy := game.NewTrait(g, "busy", false)
	g.Player().With(busy).OnTick(func(c *game.Context) {
		if busy.Get(c) {
			compute(4 * time.Millisecond)
			// Garbage makes the collector stop all threads now and then, those of jobs included.
			kept = append(kept[:0], make([]byte, 256<<10))
		}
	})
	game.OnRequest(g, "go_rogue", func(c *game.Context, how string) (struct{}, error) {
		busy.Set(c, true)
		for i := 0; how != "none" && i < 100; i++ {
			rogue.Start(c, how)
		}
		return struct{}{}, nil
	})
	return g
}

// computed keeps the compiler from leaving that work out.
var computed atomic.Uint64

// compute does a fixed amount of work, which takes about that long on a core of its own.
func compute(length time.Duration) {
	var result uint64
	for range length / 2 {
		result = result*6364136223846793005 + result>>32 + 1
	}
	computed.Store(result)
}

// BenchmarkRogueJobs reports what a player gets, of 20 snapshots a second, while 16 runs of a job block or spin on
// the only host, and their area's ticks need a quarter of a core.
func BenchmarkRogueJobs(b *testing.B) {
	for _, how := range []string{"none", "blocking", "spinning"} {
		b.Run(how, func(b *testing.B) {
			w := &coinWorld{t: b, Processes: worldtest.StartProcesses(b, worldtest.ProcessOptions{
				File: fixture.PurseFile, Command: worldtest.Must(os.Executable()), NoSync: true, Env: []string{rogueVariable + "=1", "AREAMESH_BALANCE_MODE=off"},
			})}
			meter := fixture.SnapshotMeter{Now: time.Now}
			var options client.Options
			options.On.Snapshot = meter.Note
			ada := w.join(options)
			worldtest.Check(b, ada.Call(b.Context(), "go_rogue", how, nil))
			_, firstGap := meter.During(func() { time.Sleep(time.Second) })
			perSecond, gap := meter.During(func() { time.Sleep(10 * time.Second) })
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(perSecond, "snapshots/s")
			b.ReportMetric(firstGap.Seconds()*1000, "first_gap_ms")
			b.ReportMetric(gap.Seconds()*1000, "longest_gap_ms")
			b.ReportMetric(w.Area("forest").Load, "load")
			b.ReportMetric(float64(w.Counter("ticks_skipped")), "ticks_skipped")
		})
	}
}

// rogueVariable makes the test binary the command of a game withRogueJobs.
const rogueVariable = "FAULTS_ROGUE"
