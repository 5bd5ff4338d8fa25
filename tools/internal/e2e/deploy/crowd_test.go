package deploy

import (
	"encoding/json"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/testkit/testload"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
	"github.com/areamesh/areamesh/tools/internal/load/bots"
	"github.com/areamesh/areamesh/tools/internal/run/cluster"
)

const borderBots = 200

// startBackwards starts the six binaries, each before what it needs, and NATS once all are waiting.
func startBackwards(t testing.TB) *worldtest.Processes {
	w := worldtest.NewProcesses(t, worldtest.ProcessOptions{OwnBinaries: true})
	for _, service := range []cluster.Service{
		cluster.Gateway, cluster.Balancer, cluster.Router, cluster.Host, cluster.Session,
		cluster.Gateway, cluster.Router, cluster.Host, cluster.SceneRoom,
	} {
		w.Begin(service)
	}
	for _, m := range w.Members() {
		worldtest.Eventually(t, m.Name+" waits for NATS", func() bool {
			return slices.ContainsFunc(worldtest.Lines(t, m.Process), func(line string) bool { return strings.Contains(line, "waiting for NATS") })
		})
	}
	w.Begin(cluster.NATS)
	w.AwaitReady()
	w.TwoHosts()
	return w
}

func runBorderBots(t testing.TB, w *worldtest.Processes, duration time.Duration) bots.Report {
	t.Helper()
	// A process of their own, since this many cannot keep up under the race detector.
	command := exec.CommandContext(t.Context(), worldtest.Binary("areamesh"), "bots", "--json", "--login", w.LoginURL,
		"--count", strconv.Itoa(borderBots), "--duration", duration.String(), "--pattern", "border")
	var complaints strings.Builder
	command.Stderr = &complaints
	output, err := command.Output()
	if err != nil {
		t.Fatalf("bots: %v\n%s%s", err, output, &complaints)
	}
	var report bots.Report
	worldtest.Check(t, json.Unmarshal(output, &report))
	if report.Connected != borderBots || report.Disconnects != 0 || report.Handoffs == 0 {
		t.Fatalf("want %d bots that stay connected and cross, got %+v", borderBots, report)
	}
	return report
}

func TestBotsCrossBetweenSeparateProcesses(t *testing.T) {
	testload.Reserve(t, testload.All)
	w := startBackwards(t)
	// Areas send a gateway updates only about players who are connected to it.
	updates := map[string]*nats.Subscription{}
	for _, gateway := range w.Members(cluster.Gateway) {
		sub, err := w.Console.Conn.SubscribeSync(bus.Subjects(w.Console.World).Updates(w.Beat(gateway).Id))
		worldtest.Check(t, err)
		worldtest.Check(t, sub.AutoUnsubscribe(1))
		updates[gateway.Name] = sub
	}

	// A round has time for six crossings by each bot. A slow machine takes more than one round.
	guests, handoffs := 0, 0
	for handoffs <= 1000 {
		if guests == 4*borderBots {
			t.Fatalf("only %d handoffs in four rounds", handoffs)
		}
		report := runBorderBots(t, w, 16*time.Second)
		t.Logf("%d handoffs, handoff_gap_ms %+v, input_ack_ms %+v", report.Handoffs, report.HandoffGapMs, report.InputAckMs)
		guests, handoffs = guests+borderBots, handoffs+report.Handoffs
	}
	w.AuditAtRest(guests + worldtest.Scoreboard)

	w.TwoHosts()
	for name, sub := range updates {
		if _, err := sub.NextMsg(time.Second); err != nil {
			t.Errorf("%s served no player: %v", name, err)
		}
	}
	counted := 0
	for _, router := range w.Members(cluster.Router) {
		beat, err := w.Heartbeat(t.Context(), router)
		worldtest.Check(t, err)
		if beat.Counters["handoffs"] == 0 {
			t.Errorf("%s drove no handoff", router.Name)
		}
		counted += int(beat.Counters["handoffs"])
	}
	t.Logf("the routers count %d handoffs", counted)
	for _, m := range append(w.Members(cluster.Services...), w.Members(cluster.NATS)...) {
		worldtest.Check(t, m.Terminate(worldtest.Patiently(t)))
		t.Logf("%s used %v of CPU", m.Name, m.Wait().UserTime()+m.Wait().SystemTime())
	}
}

// BenchmarkHandoffGap reports the worst p99 of its rounds.
func BenchmarkHandoffGap(b *testing.B) {
	w := startBackwards(b)
	var gap, handoffs float64
	for b.Loop() {
		report := runBorderBots(b, w, 30*time.Second)
		gap, handoffs = max(gap, report.HandoffGapMs.P99), handoffs+float64(report.Handoffs)
	}
	w.AuditAtRest(b.N*borderBots + worldtest.Scoreboard)
	b.ReportMetric(gap, "handoff_gap_ms_p99")
	b.ReportMetric(handoffs/float64(b.N), "handoffs/op")
}
