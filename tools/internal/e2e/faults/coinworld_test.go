package faults

import (
	"os"
	"testing"

	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/storage/store"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/tools/internal/e2e/fixture"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
	"github.com/areamesh/areamesh/tools/internal/run/cluster"
)

// buildVariable set to "new" gives the game one more trait.
const buildVariable = "FAULTS_BUILD"

// coinWorld runs PurseGame, with the test binary as every process.
type coinWorld struct {
	*worldtest.Processes
	t testing.TB
}

func startCoinWorld(t testing.TB, hosts int) *coinWorld {
	t.Helper()
	self, err := os.Executable()
	worldtest.Check(t, err)
	options := worldtest.ProcessOptions{File: fixture.PurseFile, Command: self, Copies: map[cluster.Service]int{cluster.Host: hosts}}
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

func (p *player) add(counter string, n, want int) error {
	return fixture.Add(p.t.Context(), p.Client, counter, n, want)
}

func (p *player) keepEarning() (stop func()) {
	p.t.Helper()
	return fixture.KeepEarning(p.t.Context(), p.t, p.Client)
}
