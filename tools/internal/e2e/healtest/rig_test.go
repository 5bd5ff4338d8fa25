package healtest

import (
	"context"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/storage/natsstore"
	"github.com/areamesh/areamesh/internal/storage/store"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
	"github.com/areamesh/areamesh/tools/internal/ops/audit"
	"github.com/areamesh/areamesh/tools/internal/ops/console"
	"github.com/areamesh/areamesh/tools/internal/run/cluster"
)

// patience bounds a wait that has gone wrong. It says nothing of speed.
const patience = time.Minute

var unless = worldtest.Unless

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

// await repeats a check until it passes. If it never does, its last error fails the test.
func await(t testing.TB, try func() error) {
	t.Helper()
	for began := time.Now(); ; time.Sleep(20 * time.Millisecond) {
		if err := try(); err == nil || time.Since(began) > patience {
			check(t, err)
			return
		}
	}
}

// world is a cluster that ends with its test.
type world struct {
	*cluster.Cluster
	t       testing.TB
	console console.Client
	store   *natsstore.Store
}

func startWorld(t testing.TB, hosts int) *world {
	t.Helper()
	self, err := os.Executable()
	check(t, err)
	dir := t.TempDir()
	file := filepath.Join(dir, "world.yaml")
	check(t, os.WriteFile(file, []byte(worldFile), 0o600))
	c, err := cluster.New(cluster.Options{Areamesh: self, Dir: dir, Env: []string{"AREAMESH_WORLD_FILE=" + file}})
	check(t, err)
	t.Cleanup(func() {
		c.Close()
		for _, m := range c.Members() {
			if log, _ := os.ReadFile(m.LogFile); t.Failed() {
				t.Logf("%s:\n%s", m.Name, log[max(0, len(log)-800):])
			}
		}
	})
	check(t, c.StartWorld(patiently(t), map[cluster.Service]int{cluster.Host: hosts}))
	w := &world{Cluster: c, t: t}
	w.console, w.store, err = c.Connect(patiently(t))
	check(t, err)
	return w
}

// start returns once the new process is ready.
func (w *world) start(service cluster.Service, env ...string) *cluster.Member {
	w.t.Helper()
	m, err := w.Start(service, env...)
	check(w.t, err)
	w.beat(m)
	return m
}

func (w *world) beat(m *cluster.Member) (beat *pb.Heartbeat) {
	w.t.Helper()
	await(w.t, func() (err error) {
		beat, err = w.Heartbeat(patiently(w.t), m)
		return err
	})
	return beat
}

// placements returns the host and epoch of each area, by id.
func (w *world) placements() map[string]placement {
	w.t.Helper()
	var entries []store.Entry
	await(w.t, func() (err error) {
		entries, err = w.store.Areas.List(patiently(w.t), "")
		return err
	})
	all := map[string]placement{}
	for _, entry := range entries {
		m, err := catalog.Decode[pb.RoomMap](entry)
		check(w.t, err)
		for _, a := range m.Areas {
			all[a.Id] = placement{a.Host, a.Epoch}
		}
	}
	return all
}

type placement struct {
	host  string
	epoch uint64
}

// hosts returns the process that runs an area, and another that is running, if there is one.
func (w *world) hosts(area string) (its, other *cluster.Member) {
	w.t.Helper()
	id := w.placements()[area].host
	for _, m := range w.Members(cluster.Host) {
		if m.Running() && w.beat(m).Id == id {
			its = m
		} else if m.Running() {
			other = m
		}
	}
	if its == nil {
		w.t.Fatalf("area %s is on %q, which is not running", area, id)
	}
	return its, other
}

// audit waits for that many entities at rest, beside the overworld's scene entity.
func (w *world) audit(entities int) {
	w.t.Helper()
	await(w.t, func() error {
		found, err := audit.Run(patiently(w.t), &w.store.Store)
		if err != nil {
			return err
		}
		check(w.t, found.Err())
		return unless(found.Entities == entities+1 && found.Pending+found.Unchecked == 0, "the audit gives %+v, want %d entities", found, entities+1)
	})
}

// player stays on one connection unless its options allow retries.
type player struct {
	*client.Client
	t       testing.TB
	offline atomic.Int32
}

var (
	north = motion.Input{Forward: 1}
	east  = motion.Input{Forward: 1, Yaw: math.Pi / 2}
	west  = motion.Input{Forward: 1, Yaw: -math.Pi / 2}
)

// shuttle walks back and forth over the border.
func shuttle() func(motion.State) motion.Input {
	heading := east
	return func(self motion.State) motion.Input {
		if self.Position.X > 6 {
			heading = west
		} else if self.Position.X < -6 {
			heading = east
		}
		return heading
	}
}

func (w *world) join(options client.Options) *player {
	w.t.Helper()
	p := &player{t: w.t}
	options.URL = w.LoginURL
	options.Name = "Guest"
	options.RequestTimeout = patience
	options.Reconnect.Off = options.Reconnect.Tries == 0
	options.Reconnect.Silence = patience
	options.On.Offline = func(string, string) { p.offline.Add(1) }
	await(w.t, func() (err error) {
		p.Client, err = client.Connect(patiently(w.t), options)
		return err
	})
	w.t.Cleanup(p.Close)
	return p
}

func (p *player) at() motion.Vec { return p.Self().Confirmed.Position }

func (p *player) walkNorth(metres float64) {
	p.t.Helper()
	goal := p.at().Z + metres
	check(p.t, p.SetInput(north))
	await(p.t, func() error {
		check(p.t, p.Err())
		return unless(p.at().Z >= goal, "the player is at %v, short of z = %v", p.at(), goal)
	})
}

func (p *player) awaitOffline() {
	p.t.Helper()
	await(p.t, func() error { return unless(p.offline.Load() > 0, "the player was not told that the area is offline") })
}

// add raises a counter, and fails unless that gives the wanted sum.
func (p *player) add(counter string, n, want int) error {
	var sum int
	if err := p.Call(p.t.Context(), "add_"+counter, n, &sum); err != nil {
		return fmt.Errorf("adding to %s: %w", counter, err)
	}
	return unless(sum == want, "%s is %d, want %d", counter, sum, want)
}

// keepEarning adds coins one by one until stop, which fails if any was lost or counted twice.
func (p *player) keepEarning() (stop func() int) {
	var stopped atomic.Bool
	coins, done := 0, make(chan error, 1)
	check(p.t, p.add("coins", 0, 0))
	go func() {
		var err error
		for last := false; err == nil && !last; time.Sleep(50 * time.Millisecond) {
			last = stopped.Load()
			coins++
			err = p.add("coins", 1, coins)
		}
		done <- err
	}()
	return func() int {
		p.t.Helper()
		stopped.Store(true)
		check(p.t, <-done)
		return coins
	}
}
