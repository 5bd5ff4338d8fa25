package seeded

import (
	"errors"
	"flag"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/areamesh/areamesh/internal/testkit/testload"
)

var (
	seeds     = flag.Uint64("seeds", testload.Seeds(80), "how many seeds to run")
	firstSeed = flag.Uint64("first", 1, "the first of those seeds")
	onlySeed  = flag.Uint64("seed", 0, "run this seed alone, and print its logs and writes")
)

// cases must each be reached by one seed in twenty.
var cases = []string{
	"login", "resume", "move between gateways", "leave", "drop", "pick-up", "party", "several sources", "clone closed",
	"migration for login", "migration for logout", "migration for border", "migration for message", "migration for room", "migration for transfer",
	"migration for wake", "migration for rest",
	"gift taken", "gift returned as closed", "gift returned as not_found", "mail in the vault", "a search proved a crate gone",
	"claim won", "claim lost", "site occupied",
	"balancer's split", "balancer's merge", "balancer's move", "hand-over", "retirement after a merge",
	"takeover during a checkpoint", "replaced host fenced", "stale read", "full storage", "long outage",
	"call answered", "call refused as closed", "call passed on", "request passed on", "call to a player", "call to a robot",
	"wake", "rest with a timer", "a stored chest emptied", "rest after being made again", "shard's hand-over", "shard's replaced host fenced",
}

func TestMain(m *testing.M) {
	// A run's heap is tiny, so by default collecting it would take much of the time.
	debug.SetGCPercent(1000)
	m.Run()
}

// forSeeds runs seeds on every core, and hands each run to ended, one at a time, until that returns false.
func forSeeds(first, count uint64, breakRule func(*run), ended func(*run) bool) {
	var taken atomic.Uint64
	var stopped atomic.Bool
	var lock sync.Mutex
	var workers sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for n := taken.Add(1); n <= count && !stopped.Load(); n = taken.Add(1) {
				r := simulate(first+n-1, breakRule)
				lock.Lock()
				if !stopped.Load() && !ended(r) {
					stopped.Store(true)
				}
				lock.Unlock()
			}
		})
	}
	workers.Wait()
}

func TestSeeds(t *testing.T) {
	if *onlySeed != 0 {
		r := simulate(*onlySeed, (*run).traceWrites)
		t.Logf("the world's logs:\n%s", r.Logs)
		if r.err != nil {
			t.Fatal(r.err)
		}
		return
	}
	const mostFailures = 10
	reached, failures := map[string]uint64{}, 0
	forSeeds(*firstSeed, *seeds, nil, func(r *run) bool {
		for what := range r.reached {
			reached[what]++
		}
		if r.err != nil {
			t.Errorf("%v\nrepeat with: go test ./internal/testkit/simulator/seeded -run Seeds -seed %d", r.err, r.Options.Seed)
			failures++
		}
		return failures < mostFailures
	})
	t.Log("seeds that reached each case:", reached)
	for _, what := range slices.Concat(cases, backendCases, socialCases) {
		if reached[what] < *seeds/20 && failures < mostFailures {
			t.Errorf("only %d seeds reached %q", reached[what], what)
		}
	}
}

func TestASeedRepeatsExactly(t *testing.T) {
	digests := map[uint64]bool{}
	forSeeds(1, testload.Seeds(20), nil, func(r *run) bool {
		first, second := r.digest.Sum64(), simulate(r.Options.Seed, nil).digest.Sum64()
		if first != second || digests[first] {
			t.Errorf("seed %d gave %x and %x, which must be equal and no other seed's", r.Options.Seed, first, second)
		}
		digests[first] = true
		return true
	})
}

func TestEachBrokenRuleIsCaught(t *testing.T) {
	// Each is usually caught within forty seeds.
	const within = 500
	for _, rule := range brokenRules[:testload.Seeds(uint64(len(brokenRules)))] {
		t.Run(rule.name, func(t *testing.T) {
			var caught *run
			forSeeds(1, within, rule.apply, func(r *run) bool {
				if errors.Is(r.err, rule.harm) {
					caught = r
				}
				return caught == nil
			})
			if caught == nil {
				t.Fatalf("%d seeds did not find: %v", within, rule.harm)
			}
			seed := caught.Options.Seed
			if err := simulate(seed, nil).err; err != nil {
				t.Fatalf("seed %d fails with the rule kept too: %v", seed, err)
			}
			t.Logf("seed %d: %v", seed, caught.err)
		})
	}
}
