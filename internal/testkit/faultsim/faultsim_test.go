package faultsim

import (
	"errors"
	"flag"
	"runtime/debug"
	"testing"

	"github.com/areamesh/areamesh/internal/control/migration"
	"github.com/areamesh/areamesh/internal/testkit/testload"
)

var (
	seeds    = flag.Uint64("seeds", testload.Seeds(300), "how many seeds to run, from 1")
	onlySeed = flag.Uint64("seed", 0, "run this seed alone")
)

func TestMain(m *testing.M) {
	// A run's heap is tiny, so by default collecting it would take much of the time.
	debug.SetGCPercent(1000)
	m.Run()
}

func TestSeeds(t *testing.T) {
	first, last := uint64(1), *seeds
	if *onlySeed != 0 {
		first, last = *onlySeed, *onlySeed
	}
	reached, failures := map[string]int{}, 0
	for seed := first; seed <= last; seed++ {
		w := simulate(seed, "")
		if w.err != nil {
			t.Errorf("%v\nrepeat with: go test ./internal/testkit/faultsim -run Seeds -seed %d", w.err, seed)
			failures++
			if failures == 5 {
				t.FailNow()
			}
		}
		for what := range w.reached {
			reached[what]++
		}
	}
	t.Log("seeds that reached each case:", reached)
	for _, what := range []string{
		"party", migration.CauseLogin, migration.CauseLogout, migration.CauseBorder, "drop", "pick-up", "hand-over",
		"retirement after a merge", "takeover during a checkpoint", "replaced host fenced", "stale read",
	} {
		if reached[what] < int(last-first)/20 {
			t.Errorf("only %d seeds reached %s", reached[what], what)
		}
	}
}

func TestASeedRepeatsExactly(t *testing.T) {
	digests := map[uint64]bool{}
	for seed := uint64(1); seed <= 20; seed++ {
		a, b := simulate(seed, "").digest.Sum64(), simulate(seed, "").digest.Sum64()
		if a != b || digests[a] {
			t.Errorf("seed %d gave %x and %x, which must be equal and no other seed's", seed, a, b)
		}
		digests[a] = true
	}
}

func TestEachBrokenRuleDuplicatesOrLoses(t *testing.T) {
	const within = 500
	for _, broken := range []rule{openTwice, noFence, noCAS, noTickets, deleteEarly, trustAbsentRead, answerFromMemory} {
		t.Run(string(broken), func(t *testing.T) {
			for seed := uint64(1); seed <= within; seed++ {
				if err := simulate(seed, broken).err; errors.Is(err, errCensus) {
					if err := simulate(seed, "").err; err != nil {
						t.Fatalf("seed %d fails with the rule kept too: %v", seed, err)
					}
					t.Logf("seed %d: %v", seed, err)
					return
				}
			}
			t.Errorf("no duplicate or loss in %d seeds", within)
		})
	}
}
