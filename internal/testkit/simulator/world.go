// Package simulator runs a whole world in one goroutine: the real services, on a network, a store and a
// clock that one seed decides. A run takes no real time, and repeats exactly.
//
// A world has no faults until a test causes them. Package seeded, below this one, draws them from the seed.
package simulator

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"log/slog"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/base/virtual"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/process/memnode"
	"github.com/areamesh/areamesh/pkg/game"
)

const (
	// Patience is how long, in virtual time, Await and Call wait.
	Patience = 30 * time.Second
	// lookEvery is how often Until looks at its condition.
	lookEvery = 5 * time.Millisecond
)

// Epoch is the time at which every world starts.
var Epoch = time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC)

// Options describes a world. Only File is required.
type Options struct {
	Seed uint64
	Game *game.Game
	// File is the world file. ParseFile makes one from text.
	File *worldfile.World
	// Copies says how many processes of a service to start. Without an entry there are two hosts and one of the rest.
	Copies map[Service]int
	// Latency is the time from one process to another, or to storage. The default is 1 ms.
	Latency time.Duration
	// MaxBytes is the largest message or stored value, like NATS's max_payload. The default is the same 1 MiB.
	MaxBytes int
	// LogLevel is the lowest level that is captured.
	LogLevel slog.Level
	// Configure may change what the services are started with.
	Configure func(*Configs)
}

// ParseFile reads the text of a world file, and panics at a mistake.
func ParseFile(text string) *worldfile.World { return ParseFileIn(nil, text) }

// ParseFileIn is ParseFile for a world file whose scripts and levels are in a folder.
func ParseFileIn(folder fs.FS, text string) *worldfile.World {
	file, err := worldfile.ParseIn(folder, "world.yaml", []byte(text))
	if err != nil {
		panic(err)
	}
	return file
}

// World is one simulation. Time passes only in Advance, in Until, and while the test waits under Context.
type World struct {
	*virtual.Scheduler
	Options  Options
	Subjects bus.Subjects
	// Configs is what the next process of each service is started with.
	Configs   Configs
	Network   *Network
	Datagrams *Datagrams
	Storage   *Storage
	Logs      *Logs
	// Operator is the test's own process. Faults spare it.
	Operator *Process

	cluster   *memnode.Cluster
	processes []*Process
}

// New returns a world in which no service runs yet. The caller must Close it.
func New(options Options) *World {
	options.Latency = cmp.Or(options.Latency, time.Millisecond)
	options.MaxBytes = cmp.Or(options.MaxBytes, 1<<20)
	w := &World{Scheduler: virtual.New(options.Seed, Epoch), Options: options, Configs: defaultConfigs(options)}
	if options.Configure != nil {
		options.Configure(&w.Configs)
	}
	w.cluster = memnode.NewCluster(w.Scheduler, options.File.Name)
	w.Subjects = w.cluster.Subjects
	w.Network = newNetwork(w)
	w.cluster.Network.Carry = w.Network.carry
	w.cluster.Network.MaxBytes = options.MaxBytes
	w.Datagrams = newDatagrams(w)
	w.Storage = newStorage(w)
	w.Logs = &Logs{world: w}
	w.Operator = w.NewProcess("operator")
	return w
}

// Run returns a world whose services are ready and whose areas are running. If the test fails, it prints the logs.
func Run(t testing.TB, options Options) *World {
	t.Helper()
	w := New(options)
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the world's logs:\n%s", w.Logs)
		}
		w.Close()
	})
	if err := w.StartAll(); err != nil {
		t.Fatal(err)
	}
	return w
}

// StartAll starts the processes that the options ask for, and waits until they are ready and every area runs.
func (w *World) StartAll() error {
	for _, service := range services {
		copies, given := w.Options.Copies[service.name]
		if !given {
			copies = service.copies
		}
		for range copies {
			w.Start(service.name)
		}
	}
	if !w.Until(Patience, func() bool { return w.notReady() == nil }) {
		return fmt.Errorf("the world did not start: %w", w.notReady())
	}
	return nil
}

func (w *World) notReady() error {
	for _, p := range w.processes {
		switch {
		case p.Err != nil:
			return fmt.Errorf("%s: %w", p.ID, p.Err)
		case p.stop != nil && p.Running() && p.Heartbeat() == nil:
			return fmt.Errorf("%s has no heartbeat", p.ID)
		}
	}
	if len(w.Processes(Host)) == 0 || len(w.Processes(Balancer)) == 0 {
		return nil
	}
	return w.AreasAtRest()
}

// Context is the operator's. A call that waits under it lets the world run meanwhile.
func (w *World) Context() context.Context { return w.Operator.Context() }

// Until lets the world run until a condition holds, and reports whether it did within a limit.
func (w *World) Until(limit time.Duration, holds func() bool) bool {
	deadline := w.Uptime() + limit
	for !holds() {
		if w.Uptime() >= deadline {
			return false
		}
		w.Advance(min(lookEvery, deadline-w.Uptime()))
	}
	return true
}

// Await is Until, and fails the test after Patience.
func (w *World) Await(t testing.TB, what string, holds func() bool) {
	t.Helper()
	if !w.Until(Patience, holds) {
		t.Fatalf("waited %v of virtual time for %s", Patience, what)
	}
}

// Call makes a request as the operator. Either message may be nil.
func (w *World) Call(subject string, request, answer proto.Message) error {
	return bus.Call(w.Context(), w.Operator.Bus, subject, Patience, request, answer)
}

// Console is Call for one of the console's requests, which docs/subjects.md lists.
func (w *World) Console(name string, request, answer proto.Message) error {
	return w.Call(w.Subjects.Console(name), request, answer)
}

// Chance draws from the seed, and is true with a probability.
func (w *World) Chance(probability float64) bool {
	return probability > 0 && w.Random.Float64() < probability
}

// Between draws a duration from the seed.
func (w *World) Between(shortest, longest time.Duration) time.Duration {
	return shortest + time.Duration(w.Random.Int64N(int64(longest-shortest)+1))
}
