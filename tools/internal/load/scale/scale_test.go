package scale

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/base/virtual"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/testkit/simulator"
)

// figures are what a stretch of play has cost. All but the last three are for each player, and rates for each second.
type figures struct {
	// cpu is in milliseconds, by service.
	cpu                     map[simulator.Service]float64
	heap                    float64
	feedPublished, feedSent float64
	// busBytes and busMessages are all that was delivered between the services.
	busBytes, busMessages float64
	snapshots             float64
	inView, movesPerS     float64
	// fullestGateway is its clients over the mean.
	fullestGateway float64
}

// measure lets the players roam, and ends the world.
func (w *world) measure(tb testing.TB, settle, length time.Duration) figures {
	w.Advance(settle)
	// A collection would mostly be of the clients' memory, and fall into some runs and not others.
	runtime.GC()
	defer debug.SetGCPercent(debug.SetGCPercent(-1))

	f := figures{cpu: map[simulator.Service]float64{}}
	share := 1 / (float64(w.players) * length.Seconds())
	snapshots, moves := w.crowd.snapshots, w.crowd.moves
	stopCounting := w.countTraffic(&f, share)
	spent := w.timeProcesses()
	w.Advance(length)
	w.Around = nil
	stopCounting()
	if w.crowd.failure != nil {
		tb.Fatalf("%v\n%s", w.crowd.failure, w.Logs)
	}

	for _, service := range []simulator.Service{simulator.Gateway, simulator.Host, simulator.Router, simulator.Session, simulator.Balancer, simulator.SceneRoom} {
		for _, p := range w.Processes(service) {
			f.cpu[service] += 1000 * spent[p.Process].Seconds() * share
		}
	}
	f.snapshots = float64(w.crowd.snapshots-snapshots) * share
	f.movesPerS = float64(w.crowd.moves-moves) / length.Seconds()
	f.inView = w.crowd.meanInView()
	f.fullestGateway = w.fullestGateway()
	w.crowd.forget()
	f.heap = liveHeap() / float64(w.players)
	w.Close()
	return f
}

// fullestGateway returns its clients over the mean.
func (w *world) fullestGateway() (fullest float64) {
	for _, s := range w.Processes(simulator.Gateway) {
		clients := s.Instance.(interface{ Clients() int }).Clients()
		fullest = max(fullest, float64(clients*w.gateways)/float64(w.players))
	}
	return fullest
}

// timeProcesses adds up the real time that each process takes from now on.
func (w *world) timeProcesses() map[*virtual.Process]time.Duration {
	spent := map[*virtual.Process]time.Duration{}
	w.Around = func(p *virtual.Process, event func()) {
		began := time.Now()
		event()
		spent[p] += time.Since(began)
	}
	return spent
}

func (w *world) countTraffic(f *figures, share float64) (stop func()) {
	var last bus.Message
	return w.Network.Intercept(">", func(d *simulator.Delivery) bool {
		size := float64(len(d.Data)) * share
		f.busBytes += size
		f.busMessages += share
		if len(d.Data) == 0 || !strings.Contains(d.Subject, ".feed.") && !strings.Contains(d.Subject, ".beacon.") {
			return true
		}
		// A message's deliveries follow each other, and share its bytes.
		if len(last.Data) == 0 || &last.Data[0] != &d.Data[0] {
			f.feedPublished += size
		}
		last = d.Message
		if d.To.Service == string(simulator.Gateway) {
			f.feedSent += size
		}
		return true
	})
}

func liveHeap() float64 {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

// BenchmarkRoam gives each gateway 2,500 players and each host 5,000. The largest size needs about 18 GiB.
func BenchmarkRoam(b *testing.B) {
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(14 << 30))
	for _, s := range []size{{players: 10_000, gateways: 4, hosts: 2}, {players: 100_000, gateways: 40, hosts: 20}} {
		b.Run(fmt.Sprint(s.players), func(b *testing.B) {
			var f figures
			for b.Loop() {
				f = startWorld(b, s).measure(b, 2*time.Second, 3*time.Second)
			}
			total := 0.0
			for service, cpu := range f.cpu {
				b.ReportMetric(cpu, string(service)+"_cpu_ms")
				total += cpu
			}
			for unit, value := range map[string]float64{
				"cpu_ms": total, "heap_bytes": f.heap, "feed_published_bytes": f.feedPublished, "feed_to_gateways_bytes": f.feedSent,
				"bus_bytes": f.busBytes, "bus_messages": f.busMessages, "snapshots": f.snapshots, "in_view": f.inView,
				"moves_per_s": f.movesPerS, "fullest_gateway": f.fullestGateway, "ns/op": 0,
			} {
				b.ReportMetric(value, unit)
			}
		})
	}
}

func TestTheBenchmarksPlayersRoamAndSeeEachOther(t *testing.T) {
	f := startWorld(t, size{players: 200, gateways: 2, hosts: 2}).measure(t, time.Second, time.Second)
	if f.snapshots < 19.5 || f.inView < 20 || f.feedPublished == 0 || f.feedSent < f.feedPublished || f.cpu[simulator.Gateway] == 0 {
		t.Errorf("got %+v", f)
	}
}
