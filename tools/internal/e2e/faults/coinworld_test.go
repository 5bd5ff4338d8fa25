package faults

import (
	"fmt"
	"os"
	"sync/atomic"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/storage/store"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
	"github.com/areamesh/areamesh/tools/internal/run/cluster"
)

// coinWorld runs coinGame, with the test binary as every process.
type coinWorld struct {
	*worldtest.Processes
	t testing.TB
}

func startCoinWorld(t testing.TB, hosts int) *coinWorld {
	t.Helper()
	self, err := os.Executable()
	worldtest.Check(t, err)
	options := worldtest.ProcessOptions{File: coinWorldFile, Command: self, Copies: map[cluster.Service]int{cluster.Host: hosts}}
	return &coinWorld{Processes: worldtest.StartProcesses(t, options), t: t}
}

// join tries until the world lets the player in.
func (w *coinWorld) join(options client.Options) (p *player) {
	w.t.Helper()
	options.URL = w.LoginURL
	w.Await(func() (err error) {
		p, err = connect(w.t, options)
		return err
	})
	return p
}

type placement struct {
	host  string
	epoch uint64
}

// placements returns the host and epoch of each area, by id.
func (w *coinWorld) placements() map[string]placement {
	w.t.Helper()
	var entries []store.Entry
	worldtest.Await(w.t, func() (err error) {
		entries, err = w.Store.Areas.List(worldtest.Patiently(w.t), "")
		return err
	})
	all := map[string]placement{}
	for _, entry := range entries {
		m, err := catalog.Decode[pb.RoomMap](entry)
		worldtest.Check(w.t, err)
		for _, a := range m.Areas {
			all[a.Id] = placement{a.Host, a.Epoch}
		}
	}
	return all
}

// hosts returns the process that runs an area, and another that is running, if there is one.
func (w *coinWorld) hosts(area string) (its, other *cluster.Member) {
	w.t.Helper()
	id := w.placements()[area].host
	for _, m := range w.Members(cluster.Host) {
		if m.Running() && w.Beat(m).Id == id {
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

// add raises a counter, and fails unless that gives the wanted sum.
func (p *player) add(counter string, n, want int) error {
	var sum int
	if err := p.Call(p.t.Context(), "add_"+counter, n, &sum); err != nil {
		return fmt.Errorf("adding to %s: %w", counter, err)
	}
	return worldtest.Unless(sum == want, "%s is %d, want %d", counter, sum, want)
}

// keepEarning adds coins one by one until stop, which fails if any was lost or counted twice.
func (p *player) keepEarning() (stop func() int) {
	var stopped atomic.Bool
	coins, done := 0, make(chan error, 1)
	worldtest.Check(p.t, p.add("coins", 0, 0))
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
		worldtest.Check(p.t, <-done)
		return coins
	}
}
