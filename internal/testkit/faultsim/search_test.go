package faultsim

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/areamesh/areamesh/internal/control/search"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/testkit/testload"
)

// searchedWorld implements search.World. Hosts answer one after another, and some not at all.
type searchedWorld struct {
	w *simulation
	t *task
}

func (s searchedWorld) Pause(context.Context) { s.t.sleep(100) }

func (s searchedWorld) Hosts() (hosts []string) {
	for _, h := range s.w.hosts {
		hosts = append(hosts, h.id)
	}
	return hosts
}

func (s searchedWorld) Maps(context.Context) ([]*pb.RoomMap, error) {
	return []*pb.RoomMap{s.w.latest}, nil
}

func (s searchedWorld) Ask(_ context.Context, hosts []string, question *pb.Search) (reports []*pb.AreaReport) {
	wanted := map[uint64]bool{}
	for _, id := range question.Entities {
		wanted[id] = true
	}
	for _, host := range hosts {
		// This is long enough for a whole migration.
		s.t.sleep(s.w.random.Int64N(100))
		for _, r := range s.w.running {
			if r.host.id == host && r.live() && r.host.pausedUntil <= s.w.now {
				report := r.Report(wanted)
				report.Host = host
				reports = append(reports, report)
			}
		}
	}
	return reports
}

// storedCrates lists the crates that any journal has.
func (w *simulation) storedCrates() (ids []uint64) {
	for _, h := range w.holders {
		ids = slices.AppendSeq(ids, maps.Keys(h.coins))
	}
	return slices.DeleteFunc(ids, func(id uint64) bool { return id <= players })
}

// keepSearching looks for every crate that it has seen, and fails if one that was called gone is stored.
func (w *simulation) keepSearching(t *task) {
	gone := map[uint64]bool{}
	for t.sleep(1000); ; t.sleep(50) {
		for _, id := range w.storedCrates() {
			if gone[id] {
				w.fail(fmt.Errorf("crate %d was called gone", id))
			}
			gone[id] = false
		}
		finder := search.Finder{World: searchedWorld{w, t}, Vault: w.vault}
		// An error only says why nothing was proven.
		result, _ := finder.Find(t, slices.Sorted(maps.Keys(gone)))
		for _, whereabouts := range result.Entities {
			if whereabouts.Holder == nil {
				gone[whereabouts.Entity] = true
				w.reached["gone"] = true
			}
		}
	}
}

func TestASearchNeverCallsAStoredEntityGone(t *testing.T) {
	proofs := 0
	for seed := range testload.Seeds(100) {
		w := simulate(seed, "", (*simulation).keepSearching)
		if w.err != nil {
			t.Fatalf("seed %d: %v", seed, w.err)
		}
		if w.reached["gone"] {
			proofs++
		}
	}
	if proofs == 0 {
		t.Error("no search proved any crate gone")
	}
}
