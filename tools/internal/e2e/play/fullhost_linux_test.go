package play

import (
	"cmp"
	"flag"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
	"github.com/areamesh/areamesh/tools/internal/run/cluster"
)

var lingering = flag.Int("lingering", 20_000, "rooms on the host of BenchmarkFullHost")

// fullHost is a world of real processes, whose one host has very many rooms that players have left.
type fullHost struct {
	*worldtest.Processes
	b      *testing.B
	player *client.Client
}

// BenchmarkFullHost fills one host with lingering rooms, measures it idle and with a player and an operator,
// drains it to a second host, and kills that for a third to take over.
func BenchmarkFullHost(b *testing.B) {
	w := &fullHost{b: b, Processes: worldtest.StartProcesses(b, worldtest.ProcessOptions{
		File: strings.Replace(estateFile, "linger: 600", "linger: 3600", 1),
		// The limit of rooms also counts the overworld, and those that the player opens.
		Env: []string{"AREAMESH_LINGERING_PER_MINUTE=1000", fmt.Sprintf("AREAMESH_MAX_ROOMS=%d", *lingering+100)},
	})}
	w.fill()
	reportCPU(b, w.Cluster)
	w.reportMemory()
	w.play()
	w.operate()
	w.wantNoFailover()
	second := w.drain()
	w.wantNoFailover()
	w.kill(second)
}

// timed reports how many milliseconds some work takes.
func (w *fullHost) timed(name string, work func() error) {
	w.b.Helper()
	began := time.Now()
	worldtest.Check(w.b, work())
	w.report(name, time.Since(began))
}

// report logs a time too, since a benchmark that fails later prints no metrics.
func (w *fullHost) report(name string, took time.Duration) {
	w.b.ReportMetric(took.Seconds()*1000, "ms-"+name)
	if testing.Verbose() {
		w.b.Logf("%s: %v", name, took)
	}
}

func (w *fullHost) fill() {
	players := connectMany(w.b, w.Cluster, 64, func(*client.Client) error { return nil })
	w.timed("to-open-all", func() error {
		visit(w.b, players, client.Destination{Scene: "den"}, *lingering)
		return nil
	})
	for _, p := range players {
		p.Close()
	}
	// The logouts, and the frequent beacons of rooms that have just fallen asleep, are not what is measured.
	time.Sleep(20 * time.Second)
}

func (w *fullHost) reportMemory() {
	for _, m := range w.Members() {
		usage, err := cluster.Measure(m.PID())
		worldtest.Check(w.b, err)
		w.b.ReportMetric(float64(usage.RSS)/(1<<20), "MiB-"+string(m.Service))
	}
}

func (w *fullHost) play() {
	ctx := w.b.Context()
	w.player = connectMany(w.b, w.Cluster, 1, func(*client.Client) error { return nil })[0]
	before := w.player.Stats().Snapshots
	time.Sleep(*window)
	w.b.ReportMetric(float64(w.player.Stats().Snapshots-before)/window.Seconds(), "snapshots/s")
	w.timed("client-room-list", func() error {
		_, err := w.player.Rooms(ctx, "den")
		return err
	})
	w.timed("to-enter-new-room", func() error {
		_, err := w.player.EnterRoom(ctx, newHome)
		return err
	})
	// The player stays here, in one room among thousands, through the drain and the failover.
	w.timed("to-enter-lingering-room", func() error {
		_, err := w.player.EnterRoom(ctx, client.Destination{Scene: "den", AnyRoom: true})
		return err
	})
}

// operate uses the console, and then finds the largest message that it or the start of a service causes.
func (w *fullHost) operate() {
	ctx := w.b.Context()
	ask := func() {
		w.timed("world-status", func() error {
			_, err := w.Console.Status(ctx)
			return err
		})
		w.timed("world-areas", func() error {
			areas, err := w.Console.Areas(ctx)
			return cmp.Or(err, worldtest.Unless(len(areas) > *lingering, "the console lists %d areas", len(areas)))
		})
		w.timed("room-list", func() error {
			rooms, err := w.Console.Rooms(ctx)
			return cmp.Or(err, worldtest.Unless(len(rooms) > *lingering, "the console lists %d rooms", len(rooms)))
		})
		w.timed("search", func() error {
			const neverWas = 1 << 60
			err := w.Console.Migrate(ctx, neverWas, "field")
			return worldtest.Unless(refusal.Code(err) == refusal.NotFound, "the search for an entity that never was gave %v", err)
		})
	}
	stop := w.watchSizes()
	ask()
	for _, service := range []cluster.Service{cluster.Balancer, cluster.SceneRoom} {
		worldtest.Check(w.b, w.Launch(service).Terminate(ctx))
	}
	stop()
	// The watcher slows NATS, so these are the times that count.
	ask()
}

// watchSizes reports the largest message on any subject, answers and writes included, until stop.
func (w *fullHost) watchSizes() (stop func()) {
	var lock sync.Mutex
	largest := 0
	sub, err := w.Console.Conn.Subscribe(">", func(m *nats.Msg) {
		lock.Lock()
		defer lock.Unlock()
		largest = max(largest, len(m.Data))
	})
	worldtest.Check(w.b, err)
	return func() {
		worldtest.Check(w.b, sub.Unsubscribe())
		lock.Lock()
		defer lock.Unlock()
		w.b.ReportMetric(float64(largest), "B-largest-message")
	}
}

func (w *fullHost) wantNoFailover() {
	if failovers := w.Counter("failovers"); failovers > 0 {
		w.b.Fatalf("%d areas were failed over", failovers)
	}
}

// drain moves every room to a new host, which it returns.
func (w *fullHost) drain() *cluster.Member {
	first := w.Members(cluster.Host)[0]
	second := w.Launch(cluster.Host)
	id := w.Beat(first).Id
	drained := make(chan error, 1)
	w.move("drain", second, func() {
		go func() { drained <- w.Console.Drain(w.b.Context(), id) }()
	})
	worldtest.Check(w.b, <-drained)
	worldtest.Check(w.b, first.Terminate(w.b.Context()))
	return second
}

func (w *fullHost) kill(host *cluster.Member) { w.move("failover", w.Launch(cluster.Host), host.Kill) }

// move reports how long it takes until a host runs every area, and the player's longest wait for an answer meanwhile.
func (w *fullHost) move(name string, to *cluster.Member, begin func()) {
	// Other hosts and the balancer must have heard of it.
	time.Sleep(time.Second)
	began := time.Now()
	begin()
	var longestWait time.Duration
	answeredAt := began
	for deadline := began.Add(10 * time.Minute); !w.runsAll(to); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			w.b.Fatalf("the %s is not over", name)
		}
		// The room's area answers, if only to say that it knows no such request.
		_ = w.player.Call(w.b.Context(), "nothing", nil, nil)
		worldtest.Check(w.b, w.player.Err())
		longestWait = max(longestWait, time.Since(answeredAt))
		answeredAt = time.Now()
	}
	w.report(name, time.Since(began))
	w.report(name+"-player-waits", longestWait)
}

func (w *fullHost) runsAll(host *cluster.Member) bool {
	status, err := w.Console.Status(w.b.Context())
	return err == nil && status.AreasOnline == status.Areas && w.Beat(host).AreaCount == status.Areas
}
