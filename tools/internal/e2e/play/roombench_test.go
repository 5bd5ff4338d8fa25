package play

import (
	"flag"
	"fmt"
	"log/slog"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/areamesh/areamesh/internal/process/natsbus"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
	"github.com/areamesh/areamesh/tools/internal/run/dev"
)

// Each benchmark of rooms runs one whole world, so use -benchtime 1x. These flags and -rooms set their sizes.
var (
	entries = flag.Int("entries", 300, "new rooms whose entry is timed")
	churn   = flag.Int("churn", 10_000, "rooms that come and go")
)

const estateFile = `
name: estate
max_players: 10000
start: overworld
scenes:
  overworld:
    spawn_points: [[-400, 0, -400], [-400, 0, 400], [400, 0, -400], [400, 0, 400], [0, 0, 0], [0, 0, 400], [400, 0, 0], [0, 0, -400]]
    areas:
      field: {min: [-500, -10, -500], max: [500, 50, 500], max_players: 1000}
  home:
    kind: single_clone
    spawn_points: [[0, 0, 0]]
    areas:
      inside: {min: [-50, -10, -50], max: [50, 50, 50]}
  den:
    kind: multi_clone
    max_players: 4
    linger: 600
    spawn_points: [[0, 0, 0]]
    areas:
      inside: {min: [-50, -10, -50], max: [50, 50, 50]}
`

var newHome = client.Destination{Scene: "home"}

// visit has the players open that many rooms between them, and leave each again.
func visit(b *testing.B, players []*client.Client, to client.Destination, rooms int) (entering []time.Duration) {
	entering = make([]time.Duration, rooms)
	var taken atomic.Int64
	worldtest.Check(b, worldtest.Together(len(players), func(i int) error {
		for n := int(taken.Add(1)); n <= rooms; n = int(taken.Add(1)) {
			began := time.Now()
			if _, err := players[i].EnterRoom(b.Context(), to); err != nil {
				return fmt.Errorf("entering: %w", err)
			}
			entering[n-1] = time.Since(began)
			if _, err := players[i].LeaveRoom(b.Context()); err != nil {
				return fmt.Errorf("leaving: %w", err)
			}
		}
		return nil
	}))
	return entering
}

func startInProcess(b *testing.B, players int) (w *worldtest.World, all []*client.Client) {
	w = worldtest.Start(b, worldtest.Options{File: estateFile, Game: game.New(), Tweak: func(c *dev.Configs) {
		// Or clients that change rooms without a pause would wait for their own rate limit.
		c.Gateway.RequestRate = 200
	}})
	for i := range players {
		all = append(all, w.Join(fmt.Sprint("guest", i)).Client)
	}
	return w, all
}

// BenchmarkRoomsEnter times a client's request for a new room until its answer, four clients at a time.
func BenchmarkRoomsEnter(b *testing.B) {
	_, players := startInProcess(b, 4)
	took := visit(b, players, newHome, *entries)
	slices.Sort(took)
	b.ReportMetric(0, "ns/op")
	for unit, rank := range map[string]int{"p50-ms": 50, "p99-ms": 99, "max-ms": 100} {
		b.ReportMetric(took[(len(took)*rank+99)/100-1].Seconds()*1000, unit)
	}
}

// BenchmarkRoomsChurn compares a world before and after many rooms. The heap is that of every service,
// NATS and the clients together.
func BenchmarkRoomsChurn(b *testing.B) {
	const players = 64
	w, all := startInProcess(b, players)
	nc, err := natsbus.Connect(w.NatsURL, "benchmark", slog.New(slog.DiscardHandler))
	worldtest.Check(b, err)
	defer nc.Close()
	js, err := jetstream.New(nc)
	worldtest.Check(b, err)
	stored := func() (messages, bytes, tombstones uint64) {
		streams := js.ListStreams(b.Context())
		for info := range streams.Info() {
			messages, bytes = messages+info.State.Msgs, bytes+info.State.Bytes
			if name := info.Config.Name; name == "KV_estate_areas" || name == "KV_estate_migrations" {
				tombstones += info.State.Msgs
			}
		}
		worldtest.Check(b, streams.Err())
		return messages, bytes, tombstones - 2 // the maps of the overworld and the shards
	}
	report := func(when string) {
		// The second collection empties the pools.
		runtime.GC()
		runtime.GC()
		var memory runtime.MemStats
		runtime.ReadMemStats(&memory)
		messages, bytes, _ := stored()
		b.ReportMetric(float64(memory.HeapAlloc)/1e6, "heap-MB-"+when)
		b.ReportMetric(float64(runtime.NumGoroutine()), "goroutines-"+when)
		b.ReportMetric(float64(messages), "messages-"+when)
		b.ReportMetric(float64(bytes)/1e3, "stored-kB-"+when)
	}
	report("before")
	began := time.Now()
	visit(b, all, newHome, *churn)
	b.ReportMetric(float64(*churn)/time.Since(began).Seconds(), "rooms/s")
	b.Logf("the last room was left after %v", time.Since(began))
	w.AwaitOnlyRooms("overworld")
	b.Logf("it was cleared away after %v", time.Since(began))
	for deadline := time.Now().Add(90 * time.Second); ; time.Sleep(time.Second / 2) {
		if _, _, tombstones := stored(); tombstones == 0 {
			break
		} else if time.Now().After(deadline) {
			b.Fatalf("%d tombstones have not expired", tombstones)
		}
	}
	report("after")
	w.Audit(players)
	b.ReportMetric(0, "ns/op")
}
