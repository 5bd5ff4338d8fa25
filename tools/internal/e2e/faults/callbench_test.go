package faults

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/tools/internal/e2e/fixture"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
)

// callerLoad is what one caller is to do. It keeps its rate whatever comes back.
type callerLoad struct {
	At                          motion.Vec
	PerSecond, Seconds, Tallies int
}

// callerReport counts a caller's calls, and its answers by the milliseconds that they took.
type callerReport struct {
	Asked  int
	TookMs map[int]int
}

// withTallies adds keyed counters, and callers that raise them. The callers read the real clock and keep
// their figures in the host's memory, which a game must not.
func withTallies(g *game.Game) *game.Game {
	count := game.NewTrait(g, "count", 0)
	tally := g.Type("tally", count).Keyed()
	raise := game.NewCall[int64, int](g, "raise").On(tally, func(c *game.Context, _ game.Sender, _ int64) (int, error) {
		count.Set(c, count.Get(c)+1)
		return count.Get(c), nil
	})
	game.OnRequest(g, "raise", func(c *game.Context, key string) (int, error) {
		return raise.Pass(c, tally.Key(key), time.Now().UnixMicro())
	})
	timeLastCall(g, raise, "last_call_ms")

	load := game.NewTrait(g, "load", callerLoad{})
	caller := g.Type("caller", load)
	reports, began := map[game.ID]*callerReport{}, map[game.ID]time.Time{}
	game.OnRequest(g, "load", func(c *game.Context, l callerLoad) (game.ID, error) { return c.Spawn(caller, l.At, load.Is(l)), nil })
	caller.OnTick(func(c *game.Context) {
		if reports[c.ID()] == nil {
			reports[c.ID()] = &callerReport{TookMs: map[int]int{}}
			// It may have to migrate first.
			began[c.ID()] = time.Now().Add(time.Second)
		}
		l, report := load.Get(c), reports[c.ID()]
		due := min(int(time.Since(began[c.ID()]).Seconds()*float64(l.PerSecond)), l.PerSecond*l.Seconds)
		for ; report.Asked < due; report.Asked++ {
			raise.Ask(c, tally.Key(strconv.Itoa(c.Rand().IntN(l.Tallies))), time.Now().UnixMicro())
		}
	})
	raise.OnAnswer(caller, func(c *game.Context, _ game.Sender, askedAt int64, _ int) {
		reports[c.ID()].TookMs[min(999, int(time.Since(time.UnixMicro(askedAt)).Milliseconds()))+1]++
	})
	game.OnEntityRequest(caller, "report", func(c *game.Context, _ game.Sender, _ struct{}) (*callerReport, error) {
		return reports[c.ID()], nil
	})
	return g
}

// timeLastCall adds a request for the milliseconds that a player's latest call took. Its question must be the time of asking.
func timeLastCall(g *game.Game, call *game.Call[int64, int], request string) {
	var took time.Duration
	call.OnAnswer(g.Player(), func(_ *game.Context, _ game.Sender, askedAt int64, _ int) {
		took = time.Since(time.UnixMicro(askedAt))
	})
	game.OnRequest(g, request, func(*game.Context, struct{}) (float64, error) { return took.Seconds() * 1000, nil })
}

// withEachSync runs a benchmark on two hosts, with NATS syncing its writes and not.
func withEachSync(b *testing.B, env []string, run func(*testing.B, *coinWorld)) {
	withEachSyncIn(b, fixture.PurseFile, env, run)
}

// withEachSyncIn takes a world file that has the areas forest and town.
func withEachSyncIn(b *testing.B, file string, env []string, run func(*testing.B, *coinWorld)) {
	for _, sync := range []bool{false, true} {
		b.Run(fmt.Sprintf("sync=%v", sync), func(b *testing.B) {
			options := worldtest.ProcessOptions{File: file, Command: worldtest.Must(os.Executable()), Copies: twoHosts, NoSync: !sync, Env: env}
			w := &coinWorld{t: b, Processes: worldtest.StartProcesses(b, options)}
			w.Await(func() error {
				return worldtest.Unless(w.Area("forest").Host != w.Area("town").Host, "both areas are on one host")
			})
			run(b, w)
			b.ReportMetric(0, "ns/op")
		})
	}
}

func reportTimes(b *testing.B, name string, ms []float64) {
	slices.Sort(ms)
	b.ReportMetric(ms[len(ms)/2], name+"_p50_ms")
	b.ReportMetric(ms[len(ms)*99/100], name+"_p99_ms")
}

// timeRaise returns how long a client waits for a request that is passed on to a tally.
func (p *player) timeRaise(key string) (ms float64) {
	began := time.Now()
	worldtest.Check(p.t, p.Call(p.t.Context(), "raise", key, nil))
	return time.Since(began).Seconds() * 1000
}

// BenchmarkCallLoad has two areas make 2,000 calls a second to 1,000 tallies, each of which writes. It reports the
// time from the hook that asks to the hook that gets the answer, and what a client waits meanwhile.
func BenchmarkCallLoad(b *testing.B) {
	const perSecond, seconds, tallies = 2000, 15, 1000
	withEachSync(b, nil, func(b *testing.B, w *coinWorld) {
		ada := w.join(client.Options{})
		callers := make([]game.ID, 2)
		for i := range callers {
			load := callerLoad{At: motion.Vec{X: float64(i*400 - 200)}, PerSecond: perSecond / len(callers), Seconds: seconds, Tallies: tallies}
			worldtest.Check(b, ada.Call(b.Context(), "load", load, &callers[i]))
		}
		var ofClient, ofHooks []float64
		for began := time.Now(); time.Since(began) < (seconds+1)*time.Second; {
			ofClient = append(ofClient, ada.timeRaise(strconv.Itoa(len(ofClient)%tallies)))
		}
		for _, id := range callers {
			w.Await(func() error {
				var report callerReport
				worldtest.Check(b, ada.CallEntity(b.Context(), uint64(id), "report", struct{}{}, &report))
				var took []float64
				for ms, answers := range report.TookMs {
					took = append(took, slices.Repeat([]float64{float64(ms)}, answers)...)
				}
				if len(took) < perSecond*seconds/len(callers) {
					return fmt.Errorf("%d calls are answered", len(took))
				}
				ofHooks = append(ofHooks, took...)
				return nil
			})
		}
		reportTimes(b, "hook", ofHooks)
		reportTimes(b, "client", ofClient)
		b.ReportMetric(float64(len(ofHooks))/seconds, "calls/s")
	})
}

// BenchmarkQuietCall has a player call tallies that are new, and then resting. It reports the time from hook to hook,
// what the client waits for the request that is passed on, and what it waits for one that makes no call.
func BenchmarkQuietCall(b *testing.B) {
	const tallies = 200
	withEachSync(b, []string{"AREAMESH_KEYED_IDLE=1s"}, func(b *testing.B, w *coinWorld) {
		ada := w.join(client.Options{})
		var ofPlainRequests []float64
		for _, state := range []string{"new", "resting"} {
			ofHooks, ofClient := make([]float64, tallies), make([]float64, tallies)
			for i := range tallies {
				// Otherwise each request would set out at the same point of a tick.
				pause := time.Duration(i*7%17) * time.Millisecond
				time.Sleep(pause)
				ofClient[i] = ada.timeRaise(strconv.Itoa(i))
				time.Sleep(pause)
				began := time.Now()
				worldtest.Check(b, ada.Call(b.Context(), "last_call_ms", struct{}{}, &ofHooks[i]))
				ofPlainRequests = append(ofPlainRequests, time.Since(began).Seconds()*1000)
			}
			reportTimes(b, state+"_hook", ofHooks)
			reportTimes(b, state+"_client", ofClient)
		}
		reportTimes(b, "plain_client", ofPlainRequests)
	})
}
