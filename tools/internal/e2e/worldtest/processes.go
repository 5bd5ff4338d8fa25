package worldtest

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/tools/internal/e2e/driver"
	"github.com/areamesh/areamesh/tools/internal/e2e/fixture"
	"github.com/areamesh/areamesh/tools/internal/run/cluster"
)

// Scoreboard counts the one entity that the stock game adds to a world without spawns.
const Scoreboard = 1

// ProcessOptions describe a world of separate processes.
type ProcessOptions struct {
	// File is the text of the world file, by default fixture.TwoAreas.
	File string
	// Command is a program whose `serve` runs the services, by default areamesh.
	Command string
	// OwnBinaries has each service run as its own binary instead.
	OwnBinaries bool
	// Copies says of which services StartProcesses starts more than one.
	Copies map[cluster.Service]int
	// Env holds NAME=VALUE pairs for every process.
	Env []string
	// Nodes, if set, makes NATS a cluster.
	Nodes []cluster.Node
	// NoSync turns syncing off in a benchmark too.
	NoSync bool
	// Backend has each session service serve the backend's routes, at its BackendURL.
	Backend bool
}

// Processes is a world in which NATS and every service is a process. It ends with its test.
type Processes struct {
	*cluster.Cluster
	// Operator can be used once the world has been ready.
	driver.Operator
}

// NewProcesses starts nothing. If the test fails, it shows the end of each log.
func NewProcesses(t testing.TB, o ProcessOptions) *Processes {
	t.Helper()
	dir := t.TempDir()
	file := WriteFile(t, filepath.Join(dir, "world.yaml"), cmp.Or(o.File, fixture.TwoAreas))
	options := cluster.Options{
		Areamesh: cmp.Or(o.Command, Binary("areamesh")),
		Dir:      dir,
		Nodes:    o.Nodes,
		Backend:  o.Backend,
		Env:      append([]string{"AREAMESH_WORLD_FILE=" + file}, o.Env...),
	}
	// Only a power cut loses what is not synced, and worlds that all sync wait for each other's writes.
	// A benchmark runs alone, and measures the default.
	_, isBenchmark := t.(*testing.B)
	options.NoSync = o.NoSync || !isBenchmark
	if o.OwnBinaries {
		options.Binaries = Binaries()
	}
	c, err := cluster.New(options)
	Check(t, err)
	t.Cleanup(func() {
		c.Close()
		if !t.Failed() {
			return
		}
		for _, m := range c.Members() {
			log, _ := os.ReadFile(m.LogFile)
			t.Logf("%s:\n%s", m.Name, strings.TrimSpace(string(log[max(0, len(log)-2000):])))
		}
	})
	return &Processes{Cluster: c, Operator: driver.NewOperator(t.Context(), t)}
}

// StartProcesses returns once every area is online.
func StartProcesses(t testing.TB, o ProcessOptions) *Processes {
	t.Helper()
	w := NewProcesses(t, o)
	Check(t, w.StartWorld(Patiently(t), o.Copies))
	w.connect()
	return w
}

// AwaitReady waits until every process answers and every area is online.
func (w *Processes) AwaitReady() {
	w.T.Helper()
	Check(w.T, w.WaitReady(Patiently(w.T)))
	w.connect()
}

func (w *Processes) connect() {
	w.T.Helper()
	client, stored, err := w.Connect(Patiently(w.T))
	Check(w.T, err)
	w.Console = client
	w.Store = &stored.Store
}

// Begin adds a process, and does not wait for it.
func (w *Processes) Begin(service cluster.Service, env ...string) *cluster.Member {
	w.T.Helper()
	m, err := w.Start(service, env...)
	Check(w.T, err)
	return m
}

// Launch adds a process, and returns once it is ready.
func (w *Processes) Launch(service cluster.Service, env ...string) *cluster.Member {
	w.T.Helper()
	m := w.Begin(service, env...)
	w.Beat(m)
	return m
}

// Relaunch puts a new run in a process's place, and returns once the whole world is ready.
func (w *Processes) Relaunch(old *cluster.Member) *cluster.Member {
	w.T.Helper()
	m, err := w.Restart(old)
	Check(w.T, err)
	w.AwaitReady()
	return m
}

// Beat asks a process for its heartbeat, until it answers.
func (w *Processes) Beat(m *cluster.Member) (beat *pb.Heartbeat) {
	w.T.Helper()
	w.Await(func() (err error) {
		beat, err = w.Heartbeat(Patiently(w.T), m)
		return err
	})
	return beat
}

// TwoHosts returns the processes that run the forest and the town of fixture.TwoAreas, which must differ.
func (w *Processes) TwoHosts() (forest, town *cluster.Member) {
	w.T.Helper()
	byID := map[string]*cluster.Member{}
	for _, m := range w.Members(cluster.Host) {
		byID[w.Beat(m).Id] = m
	}
	forest, town = byID[w.Area("forest").Host], byID[w.Area("town").Host]
	if forest == nil || town == nil || forest == town {
		w.T.Fatalf("the areas are not on two hosts: %v and %v", w.Area("forest"), w.Area("town"))
	}
	return forest, town
}

// Lines returns what a process has printed.
func Lines(t testing.TB, p *cluster.Process) []string {
	t.Helper()
	printed, err := p.Lines()
	Check(t, err)
	return printed
}
