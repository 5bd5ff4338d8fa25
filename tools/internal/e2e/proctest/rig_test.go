// Package proctest tests worlds whose services are separate processes, built from this checkout.
package proctest

import (
	"context"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/storage/natsstore"
	"github.com/areamesh/areamesh/internal/testkit/testload"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
	"github.com/areamesh/areamesh/tools/internal/ops/audit"
	"github.com/areamesh/areamesh/tools/internal/ops/console"
	"github.com/areamesh/areamesh/tools/internal/run/cluster"
)

// patience bounds a wait that has gone wrong. It says nothing of speed.
const patience = time.Minute

// binaries is the folder of the command and the six services, built once for all tests.
var binaries string

func TestMain(m *testing.M) {
	binaries = os.Getenv(parentVariable)
	if binaries != "" {
		actAsParent()
		return
	}
	testload.TakeTurn()
	var err error
	binaries, err = os.MkdirTemp("", "areamesh-binaries-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(binaries)
	build := exec.Command("go", "build", "-ldflags=-s -w", "-o", binaries, "../../../areamesh", "../../../../services/cmd/...")
	if output, err := build.CombinedOutput(); err != nil {
		panic(fmt.Sprintf("building the binaries: %v\n%s", err, output))
	}
	testload.Worlds(4)
	m.Run()
}

func areamesh() string { return filepath.Join(binaries, "areamesh") }

func patiently(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	return ctx
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func lines(t testing.TB, p *cluster.Process) []string {
	t.Helper()
	printed, err := p.Lines()
	check(t, err)
	return printed
}

// world is a cluster that ends with its test.
type world struct {
	*cluster.Cluster
	t       testing.TB
	console console.Client
	store   *natsstore.Store
}

// bareWorld has no spawns, so that its entities can be counted: the players, and its fixtures.
const bareWorld = `
name: greenvale
scenes:
  overworld:
    spawn_points: [[-10, 0, 0]]
    areas:
      forest: {min: [-500, -100, -500], max: [0, 400, 500], max_players: 500}
      town: {min: [0, -100, -500], max: [500, 400, 500], max_players: 500}
`

// fixtures counts the scene entity and the scoreboard.
const fixtures = 2

// newWorld starts nothing. With no folder of binaries, `areamesh serve` runs the services.
func newWorld(t testing.TB, binaries string) *world { return newWorldFrom(t, binaries, bareWorld) }

func newWorldFrom(t testing.TB, binaries, text string) *world {
	dir := t.TempDir()
	file := filepath.Join(dir, "world.yaml")
	check(t, os.WriteFile(file, []byte(text), 0o600))
	c, err := cluster.New(cluster.Options{Areamesh: areamesh(), Binaries: binaries, Dir: dir, Env: []string{"AREAMESH_WORLD_FILE=" + file}})
	check(t, err)
	t.Cleanup(func() {
		c.Close()
		for _, m := range c.Members() {
			if log, _ := os.ReadFile(m.LogFile); t.Failed() {
				t.Logf("%s:\n%s", m.Name, strings.TrimSpace(string(log[max(0, len(log)-2000):])))
			}
		}
	})
	return &world{Cluster: c, t: t}
}

// startWorld runs bareWorld on two hosts: forest where x < 0, with the spawn point, and town.
func startWorld(t testing.TB, binaries string) *world {
	w := newWorld(t, binaries)
	check(t, w.StartWorld(patiently(t), map[cluster.Service]int{cluster.Host: 2}))
	w.waitReady()
	return w
}

func (w *world) start(service cluster.Service, env ...string) *cluster.Member {
	w.t.Helper()
	m, err := w.Start(service, env...)
	check(w.t, err)
	return m
}

func (w *world) restart(old *cluster.Member) *cluster.Member {
	w.t.Helper()
	m, err := w.Restart(old)
	check(w.t, err)
	w.waitReady()
	return m
}

func (w *world) waitReady() {
	w.t.Helper()
	err := w.WaitReady(patiently(w.t))
	check(w.t, err)
	w.console, w.store, err = w.Connect(patiently(w.t))
	check(w.t, err)
}

func (w *world) area(name string) *schemas.AreaInfo {
	w.t.Helper()
	areas, err := w.console.Areas(w.t.Context())
	check(w.t, err)
	for _, area := range areas {
		if area.Name == name {
			return area
		}
	}
	w.t.Fatalf("no area %s among %v", name, areas)
	return nil
}

func (w *world) id(m *cluster.Member) string {
	w.t.Helper()
	beat, err := w.Heartbeat(patiently(w.t), m)
	check(w.t, err)
	return beat.Id
}

// hosts returns the processes that run forest and town, which must differ.
func (w *world) hosts() (forest, town *cluster.Member) {
	w.t.Helper()
	byID := map[string]*cluster.Member{}
	for _, m := range w.Members(cluster.Host) {
		byID[w.id(m)] = m
	}
	forest, town = byID[w.area("forest").Host], byID[w.area("town").Host]
	if forest == nil || town == nil || forest == town {
		w.t.Fatalf("the areas are not on two hosts: %v and %v", w.area("forest"), w.area("town"))
	}
	return forest, town
}

// auditClean waits until nothing is pending. No audit on the way may find a fault.
func (w *world) auditClean(players int) {
	w.t.Helper()
	var found audit.Result
	eventually(w.t, "no migration is pending", func() bool {
		var err error
		found, err = audit.Run(patiently(w.t), &w.store.Store)
		check(w.t, err)
		check(w.t, found.Err())
		return found.Pending == 0 && found.Unchecked == 0
	})
	if entities := players + fixtures; found.Entities != entities {
		w.t.Errorf("the audit counts %d entities, want %d", found.Entities, entities)
	}
}

// player never reconnects, so all that it does is on one connection.
type player struct {
	*client.Client
	t    testing.TB
	held atomic.Pointer[client.Error]
}

var (
	north = motion.Input{Forward: 1}
	east  = motion.Input{Forward: 1, Yaw: math.Pi / 2}
	west  = motion.Input{Forward: 1, Yaw: -math.Pi / 2}
)

func join(t testing.TB, options client.Options) *player {
	t.Helper()
	p := &player{t: t}
	options.Reconnect = client.Reconnect{Off: true, Silence: patience}
	options.On.Held = p.held.Store
	var err error
	p.Client, err = client.Connect(patiently(t), options)
	check(t, err)
	t.Cleanup(p.Close)
	return p
}

// at returns where the server last said that the player is.
func (p *player) at() motion.Vec { return p.Self().Confirmed.Position }

func (p *player) until(what string, holds func() bool) {
	p.t.Helper()
	eventually(p.t, what, func() bool {
		p.t.Helper()
		check(p.t, p.Err())
		return holds()
	})
}

func (p *player) walkNorth(metres float64) {
	p.t.Helper()
	goal := p.at().Z + metres
	check(p.t, p.SetInput(north))
	p.until("the player has walked north", func() bool { return p.at().Z >= goal })
}
