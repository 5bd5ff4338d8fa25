package play

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
	"github.com/areamesh/areamesh/tools/internal/run/cluster"
)

var (
	rooms  = flag.Int("rooms", 1000, "rooms that are open at once")
	window = flag.Duration("window", 10*time.Second, "how long CPU time and snapshots are counted")
)

// startCluster runs the stock game with one host, each service in a process of its own.
func startCluster(b *testing.B) *cluster.Cluster {
	return worldtest.StartProcesses(b, worldtest.ProcessOptions{File: estateFile, Env: []string{"AREAMESH_LINGERING_PER_MINUTE=1000"}}).Cluster
}

// connectMany logs players in a few at a time, and has each do then.
func connectMany(b *testing.B, c *cluster.Cluster, players int, then func(*client.Client) error) []*client.Client {
	all, turns := make([]*client.Client, players), make(chan struct{}, 16)
	worldtest.Check(b, worldtest.Together(players, func(i int) (err error) {
		turns <- struct{}{}
		defer func() { <-turns }()
		all[i], err = client.Connect(b.Context(), client.Options{URL: c.LoginURL, Name: "Guest", On: client.Handlers{Queue: worldtest.WaitInQueue}})
		if err != nil {
			return err
		}
		b.Cleanup(all[i].Close)
		return then(all[i])
	}))
	return all
}

// cpuSeconds reads a process's user and system time, which Linux counts in hundredths.
func cpuSeconds(b *testing.B, pid int) (seconds float64) {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	worldtest.Check(b, err)
	for _, field := range strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))[11:13] {
		ticks, err := strconv.ParseFloat(field, 64)
		worldtest.Check(b, err)
		seconds += ticks / 100
	}
	return seconds
}

// reportCPU gives each process's share of one core over the window.
func reportCPU(b *testing.B, c *cluster.Cluster) {
	before, began := map[*cluster.Member]float64{}, time.Now()
	for _, m := range c.Members() {
		before[m] = cpuSeconds(b, m.PID())
	}
	time.Sleep(*window)
	total := 0.0
	for m, earlier := range before {
		percent := 100 * (cpuSeconds(b, m.PID()) - earlier) / time.Since(began).Seconds()
		b.ReportMetric(percent, "%core-"+string(m.Service))
		total += percent
	}
	b.ReportMetric(total, "%core-all")
	b.ReportMetric(0, "ns/op")
}

func wantRooms(b *testing.B, c *cluster.Cluster, clones int) {
	console, _, err := c.Connect(b.Context())
	worldtest.Check(b, err)
	listed, err := console.Rooms(b.Context())
	worldtest.Check(b, err)
	if len(listed) != clones+1 {
		b.Fatalf("%d rooms are open, want %d and the overworld", len(listed), clones)
	}
}

// BenchmarkRoomsOccupied keeps a player in each of many private rooms on one host.
func BenchmarkRoomsOccupied(b *testing.B) {
	c := startCluster(b)
	players := connectMany(b, c, *rooms, func(p *client.Client) error {
		_, err := p.EnterRoom(b.Context(), newHome)
		return err
	})
	rates, began, sum := make([]float64, len(players)), time.Now(), 0.0
	for i, p := range players {
		rates[i] = float64(p.Stats().Snapshots)
	}
	reportCPU(b, c)
	for i, p := range players {
		worldtest.Check(b, p.Err())
		rates[i] = (float64(p.Stats().Snapshots) - rates[i]) / time.Since(began).Seconds()
		sum += rates[i]
	}
	wantRooms(b, c, *rooms)
	b.ReportMetric(sum/float64(len(rates)), "snapshots/s-mean")
	b.ReportMetric(slices.Min(rates), "snapshots/s-min")
}

// BenchmarkRoomsLingering measures a world with no players, and many rooms that they have left.
func BenchmarkRoomsLingering(b *testing.B) {
	c := startCluster(b)
	players := connectMany(b, c, 32, func(*client.Client) error { return nil })
	visit(b, players, client.Destination{Scene: "den"}, *rooms)
	for _, p := range players {
		p.Close()
	}
	// The logouts and the rooms' last journal entries are not what is measured.
	time.Sleep(3 * time.Second)
	reportCPU(b, c)
	wantRooms(b, c, *rooms)
}
