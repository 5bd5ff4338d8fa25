package deploy

import (
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/control/regions"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/pkg/arena"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
	"github.com/areamesh/areamesh/tools/internal/run/cluster"
)

// awaitPlanOfTwo returns once the gateways have heard of each other. One plan more shows that the first has arrived.
func awaitPlanOfTwo(t testing.TB, nc *nats.Conn, subjects bus.Subjects, gone string) {
	plans, err := nc.SubscribeSync(subjects.GatewayPlan())
	worldtest.Check(t, err)
	defer func() { _ = plans.Unsubscribe() }()
	for heard := 0; heard < 2; {
		message, err := plans.NextMsg(worldtest.Patience)
		worldtest.Check(t, err)
		plan := &pb.GatewayPlan{}
		worldtest.Check(t, proto.Unmarshal(message.Data, plan))
		if gateways := regions.GatewaysIn(plan.Root); len(gateways) == 2 && !slices.Contains(gateways, gone) {
			heard++
		}
	}
}

// gatewayIsReplaced has one gateway hand its player to another, as in a rolling update.
func (d *deployment) gatewayIsReplaced(t *testing.T) {
	var selfLeft atomic.Bool
	var self atomic.Uint64
	player, err := client.Connect(worldtest.Patiently(t), client.Options{
		URL: d.loginURL, Name: "Mover", Reconnect: client.Reconnect{Off: true, Silence: worldtest.Patience},
		On: client.Handlers{Leave: func(id uint64) { selfLeft.CompareAndSwap(false, id == self.Load()) }},
	})
	worldtest.Check(t, err)
	defer player.Close()
	self.Store(player.Self().Entity)

	first := d.services[slices.IndexFunc(d.services, func(p *cluster.Process) bool { return p.Name == "gateway" })]
	d.services = append(d.services, d.launchGateway())
	awaitPlanOfTwo(t, d.connect(t, "operator"), subjects, "")
	worldtest.Check(t, first.Terminate(worldtest.Patiently(t)))

	before := player.Stats().Snapshots
	worldtest.Eventually(t, "snapshots come through the second gateway", func() bool { return player.Stats().Snapshots > before+5 || player.Err() != nil })
	worldtest.Check(t, player.Err())
	if moves := player.Stats().Moves; moves != 1 || selfLeft.Load() {
		t.Errorf("the player has moved %d times, and left their own view: %t", moves, selfLeft.Load())
	}
}

// BenchmarkGatewayMove stops one of two gateways in each round, so that all its players move at once. It reports
// each one's longest gap between snapshots in that time.
func BenchmarkGatewayMove(b *testing.B) {
	const count = 100
	w := startBackwards(b)
	players, longest := make([]*client.Client, count), make([]atomic.Int64, count)
	worldtest.Check(b, worldtest.Together(count, func(i int) (err error) {
		players[i], err = client.Connect(worldtest.Patiently(b), client.Options{
			URL: w.LoginURL, Name: fmt.Sprint("Runner ", i), Step: arena.Step, Reconnect: client.Reconnect{Off: true},
			Input: func(self motion.State) motion.Input {
				return motion.Input{Forward: 1, Yaw: self.Yaw + 0.03 + float64(i)/5000}
			},
			On: client.Handlers{Snapshot: func(s client.Snapshot) { longest[i].Store(max(longest[i].Load(), int64(s.Gap))) }},
		})
		if err == nil {
			b.Cleanup(players[i].Close)
		}
		return err
	}))
	var gaps []time.Duration
	var corrections uint64
	gone := ""
	for b.Loop() {
		awaitPlanOfTwo(b, w.Console.Conn, bus.Subjects(w.Console.World), gone)
		// The balancer shares the players out meanwhile.
		time.Sleep(4 * time.Second)
		before := make([]client.Stats, count)
		for i, p := range players {
			before[i] = p.Stats()
			longest[i].Store(0)
		}
		gateways := slices.DeleteFunc(w.Members(cluster.Gateway), func(m *cluster.Member) bool { return !m.Running() })
		gone = w.Beat(gateways[0]).Id
		worldtest.Check(b, gateways[0].Terminate(worldtest.Patiently(b)))
		for i, p := range players {
			worldtest.Check(b, p.Err())
			if after := p.Stats(); after.Moves > before[i].Moves {
				gaps = append(gaps, time.Duration(longest[i].Load()))
				corrections += after.Corrections - before[i].Corrections
			}
		}
		w.Launch(cluster.Gateway)
	}
	if len(gaps) == 0 {
		b.Fatal("nobody has moved")
	}
	slices.Sort(gaps)
	b.ReportMetric(float64(len(gaps)), "moves")
	b.ReportMetric(float64(corrections), "corrections")
	b.ReportMetric(gaps[len(gaps)/2].Seconds()*1000, "gap_ms_p50")
	b.ReportMetric(gaps[len(gaps)-1].Seconds()*1000, "gap_ms_max")
}
