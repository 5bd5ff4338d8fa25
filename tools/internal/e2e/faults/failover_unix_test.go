//go:build unix

package faults

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/areamesh/areamesh/internal/control/balance"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/testkit/testload"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/schemas"
	"github.com/areamesh/areamesh/tools/internal/e2e/driver"
	"github.com/areamesh/areamesh/tools/internal/e2e/fixture"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
	"github.com/areamesh/areamesh/tools/internal/run/cluster"
)

// timeToMove strikes the host of a walking player at a random phase of its ticks, heartbeats and probes. It returns
// how long it took until the server had moved the player on again, and how many metres of the walk were undone.
func (w *coinWorld) timeToMove(p *player, strike func(*cluster.Member)) (took time.Duration, undone float64) {
	area := p.Self().Area
	host, _ := w.hosts(area)
	p.walkNorth(8)
	time.Sleep(rand.N(time.Second))
	began := time.Now()
	strike(host)
	// What was on its way arrives first. No failover is this fast.
	time.Sleep(balance.EndedAfter / 2)
	stood := p.at().Z
	// The new host's first word is where the journal has the player. Only a step from there is motion.
	for last := stood; ; time.Sleep(time.Millisecond) {
		now := p.at().Z
		if now > last {
			return time.Since(began), stood - last
		}
		last = now
		worldtest.Check(w.t, worldtest.Unless(time.Since(began) < worldtest.Patience, "the player does not move again"))
	}
}

// BenchmarkFailover reports how long a player stands still after their host is killed or frozen. Each round has a new world.
func BenchmarkFailover(b *testing.B) {
	const metresASecond = 5
	signals := []struct {
		name   string
		strike func(*cluster.Member)
	}{
		{"SIGKILL", func(host *cluster.Member) { host.Kill() }},
		{"SIGSTOP", func(host *cluster.Member) { worldtest.Check(b, host.Pause()) }},
	}
	for _, signal := range signals {
		b.Run(signal.name, func(b *testing.B) {
			var times []time.Duration
			var mostUndone float64
			for b.Loop() {
				w := startCoinWorld(b, 2)
				ada := w.join(client.Options{})
				took, undone := w.timeToMove(ada, signal.strike)
				times = append(times, took)
				mostUndone = max(mostUndone, undone)
				ada.Close()
				w.Close()
			}
			slices.Sort(times)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(times[len(times)/2].Seconds()*1000, "median_ms")
			b.ReportMetric(slices.Max(times).Seconds()*1000, "worst_ms")
			b.ReportMetric(mostUndone/metresASecond*1000, "motion_lost_ms")
		})
	}
}

// BenchmarkFailoverOfRooms kills a host that has 5,000 empty rooms beside a player's area.
// It reports when the player moves again, and when the console has every area online on the other host.
func BenchmarkFailoverOfRooms(b *testing.B) {
	const rooms, openers = 5000, 20
	w := startCoinWorld(b, 1)
	ada := w.join(client.Options{})
	worldtest.Check(b, driver.Together(b.Context(), openers, func(int) error {
		for range rooms / openers {
			// On a busy machine a room may be slow to start. It is open all the same.
			_, err := w.Console.CreateRoom(b.Context(), &schemas.CreateRoom{Scene: "hall"})
			if err != nil && !refusal.Passing(err) {
				return err
			}
		}
		return nil
	}))
	var slowestPlayer, slowestRooms time.Duration
	for b.Loop() {
		next := w.Launch(cluster.Host)
		var killedAt time.Time
		took, _ := w.timeToMove(ada, func(host *cluster.Member) {
			killedAt = time.Now()
			host.Kill()
		})
		slowestPlayer = max(slowestPlayer, took)
		w.Await(func() error {
			status, err := w.Console.Status(b.Context())
			if err != nil {
				return err
			}
			taken := w.Beat(next).AreaCount
			return worldtest.Unless(taken >= rooms && status.AreasOnline == status.Areas, "the host has %d areas, and the status is {%v}", taken, status)
		})
		slowestRooms = max(slowestRooms, time.Since(killedAt))
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(slowestPlayer.Seconds()*1000, "player_ms")
	b.ReportMetric(slowestRooms.Seconds()*1000, "all_rooms_ms")
}

const threeAreas = `
name: greenvale
scenes:
  overworld:
    spawn_points: [[-6, 0, 0]]
    areas:
      forest: {min: [-500, -100, -500], max: [0, 400, 2000]}
      town: {min: [0, -100, -500], max: [500, 400, 2000]}
      hills: {min: [500, -100, -500], max: [900, 400, 2000]}
`

func threeNodes() []cluster.Node {
	nodes := make([]cluster.Node, 3)
	var routes []string
	for i := range nodes {
		nodes[i].Port = worldtest.Must(cluster.FreePort())
		nodes[i].ClusterPort = worldtest.Must(cluster.FreePort())
		routes = append(routes, fmt.Sprint("127.0.0.1:", nodes[i].ClusterPort))
	}
	for i := range nodes {
		nodes[i].Routes = routes
	}
	return nodes
}

// startOnThreeNodes runs a world on a NATS cluster. Each node has a host with an area, and the first has the other services.
func startOnThreeNodes(t *testing.T) *coinWorld {
	t.Helper()
	nodes := threeNodes()
	w := worldtest.NewProcesses(t, worldtest.ProcessOptions{File: threeAreas, Command: worldtest.Must(os.Executable()), Nodes: nodes})
	hosts := 0
	// A process that is given one node learns of the others from it.
	connectTo := func(service cluster.Service) ([]string, error) {
		node := nodes[0]
		if service == cluster.Host {
			node = nodes[hosts]
			hosts++
		}
		return []string{fmt.Sprint("AREAMESH_NATS_URL=nats://127.0.0.1:", node.Port)}, nil
	}
	worldtest.Check(t, w.StartWorldWith(worldtest.Patiently(t), map[cluster.Service]int{cluster.NATS: 3, cluster.Host: 3}, connectTo))
	w.AwaitReady()
	return &coinWorld{Processes: w, t: t}
}

// awaitWholeCluster returns the name of the heartbeats' leader, once every node has a current copy of every stream.
func (w *coinWorld) awaitWholeCluster() (leader string) {
	js := worldtest.Must(jetstream.New(w.Console.Conn))
	w.Await(func() error {
		for _, name := range []string{"greenvale_journal", "KV_greenvale_areas", "KV_greenvale_heartbeats"} {
			// A request made during an election is never answered.
			ctx, cancel := context.WithTimeout(w.t.Context(), time.Second)
			stream, err := js.Stream(ctx, name)
			cancel()
			if err != nil {
				return err
			}
			group := stream.CachedInfo().Cluster
			isBehind := func(peer *jetstream.PeerInfo) bool { return !peer.Current || peer.Active > 2*time.Second }
			if group.Leader == "" || len(group.Replicas) != 2 || slices.ContainsFunc(group.Replicas, isBehind) {
				return fmt.Errorf("stream %s lacks a current copy", name)
			}
			leader = group.Leader
		}
		return nil
	})
	return leader
}

func TestLosingANATSNodeCausesNoFailover(t *testing.T) {
	testload.Parallel(t, testload.Medium)
	w := startOnThreeNodes(t)
	ada, before := w.join(client.Options{}), w.placements()
	nodes, coins := w.Members(cluster.NATS), 0
	outlive := func(fault string) {
		t.Helper()
		// This outlasts the balancer's patience with a silent host.
		time.Sleep(balance.SilentAfter + 2*time.Second)
		coins++
		worldtest.Check(t, fixture.Add(t.Context(), ada.Client, "coins", 1, coins))
		if after := w.placements(); !maps.Equal(before, after) {
			t.Fatalf("the areas were at %v, and after %s are at %v", before, fault, after)
		}
	}

	// The balancer can write throughout, and only a host is cut off.
	frozen := nodes[1]
	if w.awaitWholeCluster() == frozen.Name {
		frozen = nodes[2]
	}
	worldtest.Check(t, frozen.Pause())
	outlive("a host's node froze")
	worldtest.Check(t, frozen.Resume())

	w.awaitWholeCluster()
	nodes[0].Kill()
	outlive("the balancer's node was killed")

	// The missing node does not keep a real death from being noticed.
	host, _ := w.hosts(ada.Self().Area)
	host.Kill()
	worldtest.Check(t, fixture.Add(t.Context(), ada.Client, "coins", 1, coins+1))
}
