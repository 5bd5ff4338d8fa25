package faults

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/tools/internal/e2e/driver"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
)

const fourAreas = `
name: greenvale
scenes:
  overworld:
    spawn_points: [[-6, 0, -6]]
    areas:
      forest: {min: [-900, -100, -900], max: [0, 400, 0], max_players: 400}
      town: {min: [0, -100, -900], max: [900, 400, 0]}
      hills: {min: [-900, -100, 0], max: [0, 400, 900]}
      marsh: {min: [0, -100, 0], max: [900, 400, 900]}
`

// BenchmarkCommandLoad sends commands over HTTP to a world on two hosts. Each has a key of its own, changes its addressee and
// publishes an item. The runs at a fixed rate outlast the 30 s after which pages of receipts go to rest.
func BenchmarkCommandLoad(b *testing.B) {
	const perSecond, seconds = 1000, 45
	cases := []struct {
		name string
		run  func(*testing.B, *coinWorld)
	}{
		{"online", func(b *testing.B, w *coinWorld) {
			w.sendAtRate(b, addressesOf(w.spreadPlayers(100)), perSecond, seconds)
		}},
		{"flat-out", func(b *testing.B, w *coinWorld) {
			w.sendFlatOut(b, addressesOf(w.spreadPlayers(100)), 256, 15*time.Second)
		}},
		{"keyed", func(b *testing.B, w *coinWorld) {
			var tills []map[string]string
			for i := range 1000 {
				tills = append(tills, map[string]string{"type": "till", "key": strconv.Itoa(i)})
			}
			w.sendAtRate(b, tills, perSecond, seconds)
		}},
		{"offline", func(b *testing.B, w *coinWorld) {
			players := w.spreadPlayers(100)
			addresses := addressesOf(players)
			for _, p := range players {
				p.Close()
			}
			w.Await(func() error { return worldtest.Unless(len(w.Players()) == 0, "some players are still in the world") })
			w.sendFlatOut(b, addresses, 32, 15*time.Second)
		}},
	}
	for _, c := range cases {
		for _, sync := range []bool{false, true} {
			b.Run(fmt.Sprintf("%s/sync=%v", c.name, sync), func(b *testing.B) {
				c.run(b, &coinWorld{t: b, Processes: worldtest.StartProcesses(b, worldtest.ProcessOptions{
					File: fourAreas, Command: worldtest.Must(os.Executable()), Copies: twoHosts, NoSync: !sync, Backend: true,
					Env: []string{grantsVariable + "=" + os.DevNull},
				})})
				b.ReportMetric(0, "ns/op")
			})
		}
	}
}

// spreadPlayers puts as many in each of the four areas.
func (w *coinWorld) spreadPlayers(count int) []*player {
	players := make([]*player, count)
	worldtest.Check(w.t, driver.Together(w.t.Context(), count, func(i int) (err error) {
		players[i], err = connect(w.t, client.Options{URL: w.LoginURL, Name: fmt.Sprint("Player", i), On: client.Handlers{Queue: worldtest.WaitInQueue}})
		if err != nil {
			return err
		}
		at := motion.Vec{X: float64(i%2*900 - 450), Z: float64(i/2%2*900 - 800 + i/4*9)}
		return players[i].Call(w.t.Context(), "go_to", at, nil)
	}))
	for _, name := range []string{"forest", "town", "hills", "marsh"} {
		w.Await(func() error {
			return worldtest.Unless(int(w.Area(name).Players) == count/4, "the %s has not got its players", name)
		})
	}
	return players
}

func addressesOf(players []*player) (addresses []map[string]string) {
	for _, p := range players {
		addresses = append(addresses, map[string]string{"playerId": p.Self().Player})
	}
	return addresses
}

// sendAtRate keeps its rate whatever comes back, and times each command from when it was due.
// One that has no answer 10 s after the last was due counts as unanswered, and with the time that it has waited.
func (w *coinWorld) sendAtRate(b *testing.B, addressees []map[string]string, perSecond, seconds int) {
	ctx, cancel := context.WithTimeout(b.Context(), time.Duration(seconds+10)*time.Second)
	defer cancel()
	backend := w.newBackend()
	ms := make([]float64, perSecond*seconds)
	var sending task.Group
	var unanswered atomic.Int64
	began := time.Now()
	for i := range ms {
		due := began.Add(time.Duration(i) * time.Second / time.Duration(perSecond))
		time.Sleep(time.Until(due))
		sending.Go(ctx, func() error {
			_, err := backend.grant(ctx, addressees[i%len(addressees)], i+1)
			ms[i] = time.Since(due).Seconds() * 1000
			if err != nil && ctx.Err() != nil {
				unanswered.Add(1)
				return nil
			}
			return err
		})
	}
	worldtest.Check(b, sending.Wait(ctx))
	reportCommands(b, backend, ms, len(ms)-int(unanswered.Load()), time.Since(began))
	b.ReportMetric(float64(unanswered.Load()), "unanswered")
	b.ReportMetric(float64(w.Counter("rests")), "rests")
}

// sendFlatOut has each of some senders send its next command as soon as the last is answered.
func (w *coinWorld) sendFlatOut(b *testing.B, addressees []map[string]string, senders int, length time.Duration) {
	backend := w.newBackend()
	var lock sync.Mutex
	var ms []float64
	var sent atomic.Int64
	began := time.Now()
	worldtest.Check(b, driver.Together(b.Context(), senders, func(int) error {
		for time.Since(began) < length {
			number, sentAt := int(sent.Add(1)), time.Now()
			if _, err := backend.grant(b.Context(), addressees[number%len(addressees)], number); err != nil {
				return err
			}
			lock.Lock()
			ms = append(ms, time.Since(sentAt).Seconds()*1000)
			lock.Unlock()
		}
		return nil
	}))
	reportCommands(b, backend, ms, len(ms), time.Since(began))
}

func reportCommands(b *testing.B, backend *httpBackend, ms []float64, answered int, took time.Duration) {
	reportTimes(b, "command", ms)
	b.ReportMetric(slices.Max(ms), "command_max_ms")
	b.ReportMetric(float64(answered)/took.Seconds(), "commands/s")
	b.ReportMetric(float64(backend.failures.Load()), "retries")
}
