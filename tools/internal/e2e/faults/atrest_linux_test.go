package faults

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/saved"
	"github.com/areamesh/areamesh/internal/process/natsbus"
	"github.com/areamesh/areamesh/internal/storage/journal"
	"github.com/areamesh/areamesh/internal/storage/shelf"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/schemas"
	"github.com/areamesh/areamesh/tools/internal/e2e/fixture"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
	"github.com/areamesh/areamesh/tools/internal/ops/audit"
	"github.com/areamesh/areamesh/tools/internal/ops/backup"
	"github.com/areamesh/areamesh/tools/internal/run/cluster"
)

// restingWorld is a world of processes with many ledgers at rest.
type restingWorld struct {
	*worldtest.Processes
	b       *testing.B
	size    int
	ledgers fixture.Ledgers
}

// BenchmarkAtRest measures what resting entities cost: the memory of hosts and NATS once the world has been used,
// an audit and a backup while it is in use, a failover of an ordinary area, and a restore. NATS does not sync.
func BenchmarkAtRest(b *testing.B) {
	for _, size := range []int{20_000, 100_000, 1_000_000} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			for b.Loop() {
				w := startRestingWorld(b, size)
				w.measureMemory()
				ada := worldtest.Must(client.Connect(b.Context(), client.Options{URL: w.LoginURL, Name: "Ada"}))
				file := w.measureCommands(ada)
				w.measureFailover(ada)
				ada.Close()
				w.Close()
				w.measureRestore(file)
			}
			b.ReportMetric(0, "ns/op")
		})
	}
}

func ledgerKey(number int) string { return fmt.Sprintf("ledger-%07d", number) }

func (w *restingWorld) anyKey() string { return ledgerKey(rand.N(w.size)) }

// report also logs the figure, in case a later step fails.
func (w *restingWorld) report(value float64, unit string) {
	w.b.ReportMetric(value, unit)
	fmt.Fprintf(w.b.Output(), "%s %.1f\n", unit, value)
}

func startRestingWorld(b *testing.B, size int) *restingWorld {
	w := &restingWorld{b: b, size: size, Processes: worldtest.NewProcesses(b, worldtest.ProcessOptions{
		File: fixture.PurseFile, Command: worldtest.Must(os.Executable()), NoSync: true, Env: []string{ledgerVariable + "=1", "AREAMESH_KEYED_IDLE=2s"},
	})}
	for _, service := range []cluster.Service{cluster.NATS, cluster.SceneRoom} {
		worldtest.Must(w.Begin(service).ReadyLine(worldtest.Patiently(b)))
	}
	w.fillShelf()
	for _, service := range []cluster.Service{cluster.Host, cluster.Host, cluster.Router, cluster.Session, cluster.Gateway, cluster.Balancer} {
		w.Launch(service)
	}
	w.AwaitReady()
	return w
}

// fillShelf publishes the entities straight to their places, since calls would take many minutes to make them.
// No shard has run yet, so it can then give each a first entry that counts its share.
func (w *restingWorld) fillShelf() {
	ctx := w.b.Context()
	world, stored, err := w.Connect(ctx)
	worldtest.Check(w.b, err)
	w.ledgers = worldtest.Must(fixture.ReachLedgers(ctx, natsbus.Over(world.Conn), world.World, &stored.Store))
	js := worldtest.Must(jetstream.New(world.Conn, jetstream.WithPublishAsyncMaxPending(2000)))
	counts := map[string]int64{}
	for i := range w.size {
		address := &pb.Address{Type: fixture.LedgerType, Key: ledgerKey(i)}
		e := entity.NewKeyed(1<<40+uint64(i), address)
		// About 250 bytes in all, which do not compress away.
		note := make([]byte, 120)
		for j := range note {
			note[j] = byte(rand.Uint32())
		}
		e.SetTrait(entity.Field{Name: "note", Visibility: schemas.Visibility_VISIBILITY_SERVER}, worldtest.Must(json.Marshal(note)))
		subject := world.World + ".v1.journal.keyed." + shelf.Name(address)
		worldtest.Must(js.PublishAsync(subject, shelf.Wrap(e.Encode()), jetstream.WithStallWait(worldtest.Patience)))
		counts[entity.ShardOf(w.ledgers.Shards, address).Area]++
	}
	worldtest.Receive(w.b, "the last acknowledgement", js.PublishAsyncComplete())
	for shard, count := range counts {
		worldtest.Check(w.b, stored.Journal.Purge(ctx, shard, 0))
		worldtest.Check(w.b, journal.Create(ctx, stored.Journal, shard, saved.Marshal(&pb.Entry{Tick: 1, Balance: count, Resting: count})))
	}
}

func (w *restingWorld) residentMB(service cluster.Service) (sum float64) {
	for _, m := range w.Members(service) {
		sum += float64(worldtest.Must(cluster.Measure(m.PID())).RSS) / 1e6
	}
	return sum
}

// measureMemory first has 4,000 random pairs of ledgers wake and trade, and lets them rest again.
func (w *restingWorld) measureMemory() {
	const callers, callsEach = 16, 250
	w.Await(func() error { return w.ledgers.Shift(w.b.Context(), w.anyKey(), w.anyKey(), 1) })
	began := time.Now()
	worldtest.Check(w.b, worldtest.Together(callers, func(int) error {
		// An even pace keeps as many awake in a world of any size.
		pace := time.NewTicker(32 * time.Millisecond)
		defer pace.Stop()
		for range callsEach {
			<-pace.C
			if err := w.ledgers.Shift(w.b.Context(), w.anyKey(), w.anyKey(), 1); err != nil {
				return err
			}
		}
		return nil
	}))
	w.report(time.Since(began).Seconds(), "use_s")
	w.Await(func() error {
		shards, err := w.Console.Shards(w.b.Context())
		busy := slices.ContainsFunc(shards, func(s *schemas.AreaInfo) bool { return s.Entities > 0 })
		return worldtest.Unless(err == nil && !busy, "the shards are %v, %v", shards, err)
	})
	w.report(w.residentMB(cluster.Host), "hosts_MB")
	w.report(w.residentMB(cluster.NATS), "nats_MB")
}

// command runs areamesh, and reports its time and its peak of resident memory.
func (w *restingWorld) command(name string, result any, args ...string) {
	cmd := exec.CommandContext(w.b.Context(), worldtest.Binary("areamesh"), append(args, "--json")...)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	began := time.Now()
	printed, err := cmd.Output()
	if err != nil {
		w.b.Fatalf("%s: %v: %s%.2000s", name, err, &stderr, printed)
	}
	w.report(time.Since(began).Seconds(), name+"_s")
	w.report(float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)*1024/1e6, name+"_MB")
	worldtest.Check(w.b, json.Unmarshal(printed, result))
}

func (w *restingWorld) wantAll(what string, count int) {
	if count < w.size {
		w.b.Fatalf("%s has %d keyed entities of %d", what, count, w.size)
	}
}

// measureCommands runs them while a player posts to a random ledger twenty times a second. It returns the backup's file.
func (w *restingWorld) measureCommands(ada *client.Client) string {
	ctx, stop := context.WithCancel(w.b.Context())
	defer stop()
	var posting sync.WaitGroup
	var slowest time.Duration
	posting.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
			began := time.Now()
			if err := ada.Call(ctx, "post", fixture.Posting{Key: w.anyKey(), Amount: 1}, nil); err != nil && ctx.Err() == nil {
				w.b.Errorf("posting: %v", err)
			}
			slowest = max(slowest, time.Since(began))
		}
	})
	var page struct{ Entities []any }
	w.command("list", &page, "entity", "list", fixture.LedgerType, "--nats", w.NatsURL)
	var counted audit.Result
	w.command("audit", &counted, "audit", "--nats", w.NatsURL)
	w.wantAll("the audit", counted.Keyed.Types[fixture.LedgerType])
	file := filepath.Join(w.b.TempDir(), "world.backup")
	var taken backup.Report
	w.command("backup", &taken, "backup", file, "--nats", w.NatsURL)
	w.wantAll("the backup", taken.Keyed)
	stop()
	posting.Wait()
	w.report(float64(taken.HeldMs), "held_ms")
	w.report(float64(taken.Holds), "holds")
	w.report(float64(worldtest.Must(os.Stat(file)).Size())/1e6, "file_MB")
	w.report(slowest.Seconds()*1000, "slowest_call_ms")
	return file
}

// measureFailover kills the host of the player's area, and reports the time until a request is answered.
// Most of that is the balancer's, so it first times what the shelf could slow down: reading the area's journal.
func (w *restingWorld) measureFailover(ada *client.Client) {
	forest, hosts := w.Area("forest"), w.Members(cluster.Host)
	began := time.Now()
	worldtest.Must(journal.Read(w.b.Context(), w.Store.Journal, forest.Id))
	w.report(time.Since(began).Seconds()*1000, "journal_read_ms")
	host := hosts[slices.IndexFunc(hosts, func(m *cluster.Member) bool { return w.Beat(m).Id == forest.Host })]
	began = time.Now()
	host.Kill()
	worldtest.Check(w.b, fixture.Add(w.b.Context(), ada, "coins", 1, 1))
	w.report(time.Since(began).Seconds()*1000, "failover_ms")
}

func (w *restingWorld) measureRestore(file string) {
	empty := worldtest.NewProcesses(w.b, worldtest.ProcessOptions{NoSync: true})
	defer empty.Close()
	worldtest.Must(empty.Begin(cluster.NATS).ReadyLine(worldtest.Patiently(w.b)))
	var restored backup.Summary
	w.command("restore", &restored, "restore", file, "--nats", empty.NatsURL)
	var counted audit.Result
	w.command("restored_audit", &counted, "audit", "--nats", empty.NatsURL)
	w.wantAll("the restored world", counted.Keyed.Types[fixture.LedgerType])
}
