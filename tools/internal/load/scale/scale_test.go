package scale

import (
	"flag"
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

// turnLength is how long each world plays before the next does.
const turnLength = 50 * time.Millisecond

// measure lets the players of some worlds roam, and ends the worlds. They take turns, so that all meet the same changes in the machine's speed.
func measure(tb testing.TB, settle, length time.Duration, sizes ...size) []*figures {
	var worlds []*world
	for _, s := range sizes {
		w := startWorld(tb, s)
		w.Advance(settle)
		worlds = append(worlds, w)
	}
	// A collection would mostly be of the clients' memory, and fall into some turns and not others.
	runtime.GC()
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	all := make([]*figures, len(worlds))
	stops := make([]func(), len(worlds))
	for i, w := range worlds {
		all[i], stops[i] = w.startMeasuring(length)
	}
	collections := readMemory().NumGC
	for range length / turnLength {
		for _, w := range worlds {
			w.Advance(turnLength)
		}
	}
	if readMemory().NumGC != collections {
		tb.Error("memory ran short, and the collector ran during the measure")
	}
	for i, w := range worlds {
		stops[i]()
		if w.crowd.failure != nil {
			tb.Fatalf("%v\n%s", w.crowd.failure, w.Logs)
		}
		w.crowd.forget()
	}
	clear(stops)
	// A world's heap is what its end frees.
	heap := liveHeap()
	for i := range worlds {
		worlds[i].Close()
		worlds[i] = nil
		left := liveHeap()
		all[i].heap = (heap - left) / float64(sizes[i].players)
		heap = left
	}
	return all
}

// startMeasuring returns figures that are whole, but for the heap, once the world has played for that long and stop is called.
func (w *world) startMeasuring(length time.Duration) (f *figures, stop func()) {
	f = &figures{cpu: map[simulator.Service]float64{}}
	share := 1 / (float64(w.players) * length.Seconds())
	snapshots, moves := w.crowd.snapshots, w.crowd.moves
	stopCounting := w.countTraffic(f, share)
	spent := w.timeProcesses()
	return f, func() {
		w.Around = nil
		stopCounting()
		for _, service := range []simulator.Service{simulator.Gateway, simulator.Host, simulator.Router, simulator.Session, simulator.Balancer, simulator.SceneRoom} {
			for _, p := range w.Processes(service) {
				f.cpu[service] += 1000 * spent[p.Process].Seconds() * share
			}
		}
		f.snapshots = float64(w.crowd.snapshots-snapshots) * share
		f.movesPerS = float64(w.crowd.moves-moves) / length.Seconds()
		f.inView = w.crowd.meanInView()
		f.fullestGateway = w.fullestGateway()
	}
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

func readMemory() (stats runtime.MemStats) {
	runtime.ReadMemStats(&stats)
	return stats
}

func liveHeap() float64 {
	runtime.GC()
	return float64(readMemory().HeapAlloc)
}

func (f *figures) totalCPU() (total float64) {
	for _, cpu := range f.cpu {
		total += cpu
	}
	return total
}

// sizeFor gives each gateway 2,500 players and each host 5,000.
func sizeFor(players int) size {
	return size{players: players, gateways: max(players/2500, 1), hosts: max(players/5000, 1)}
}

var largePlayers = flag.Int("players", 100_000, "the players of the world that BenchmarkRoam compares with one of 10,000")

// BenchmarkRoam logs each world's figures, and reports the larger's over the smaller's. It needs about 16 GiB.
func BenchmarkRoam(b *testing.B) {
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(16 << 30))
	for b.Loop() {
		sizes := []size{sizeFor(10_000), sizeFor(*largePlayers)}
		all := measure(b, 2*time.Second, 3*time.Second, sizes...)
		for i, f := range all {
			b.Logf("%+v: %+v", sizes[i], *f)
		}
		small, large := all[0], all[1]
		b.ReportMetric(large.totalCPU()/small.totalCPU(), "cpu_ratio")
		b.ReportMetric(large.heap/small.heap, "heap_ratio")
		b.ReportMetric(large.feedSent/small.feedSent, "feed_ratio")
		b.ReportMetric(0, "ns/op")
	}
}

func TestTheBenchmarksPlayersRoamAndSeeEachOther(t *testing.T) {
	f := measure(t, time.Second, time.Second, size{players: 200, gateways: 2, hosts: 2})[0]
	if f.snapshots < 19.5 || f.inView < 20 || f.feedPublished == 0 || f.feedSent < f.feedPublished || f.cpu[simulator.Gateway] == 0 {
		t.Errorf("got %+v", f)
	}
}
