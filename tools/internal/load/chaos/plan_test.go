package chaos

import (
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/areamesh/areamesh/tools/internal/run/cluster"
)

func planRounds(seed uint64, kinds []faultKind, count int) (rounds []round) {
	plan := newPlanner(seed, kinds)
	for range count {
		rounds = append(rounds, plan.next())
	}
	return rounds
}

func namesOf(rounds []round) map[string]bool {
	names := map[string]bool{}
	for _, r := range rounds {
		for _, f := range r.faults {
			names[f.name()] = true
		}
	}
	return names
}

func TestTheSeedAloneDecidesThePlan(t *testing.T) {
	planned := planRounds(7, allKinds, 50)
	if !reflect.DeepEqual(planned, planRounds(7, allKinds, 50)) {
		t.Error("one seed gave two plans")
	}
	if reflect.DeepEqual(planned, planRounds(8, allKinds, 50)) {
		t.Error("two seeds gave one plan")
	}
}

func TestTenMinutesHoldEveryKindOfFaultEvenInASlowWorld(t *testing.T) {
	// A round takes this beside its delays and lengths: for faults to take effect, and for the world to recover.
	const slack = 40 * time.Second
	for seed := range uint64(500) {
		var begun []round
		plan := newPlanner(seed, allKinds)
		for elapsed := time.Duration(0); elapsed < everyKindWithin; {
			r := plan.next()
			begun = append(begun, r)
			var longest time.Duration
			for _, f := range r.faults {
				elapsed += f.delay
				longest = max(longest, f.length)
			}
			elapsed += rest + longest + slack
		}
		for _, kind := range allKinds {
			isOfKind := func(f fault) bool { return f.kind == kind }
			if !slices.ContainsFunc(begun, func(r round) bool { return slices.ContainsFunc(r.faults, isOfKind) }) {
				t.Fatalf("seed %d has no %s", seed, kind)
			}
		}
		if names := namesOf(begun); !names["kill 2 nats"] || !names["kill 3 nats"] {
			t.Fatalf("seed %d does not kill both two and three nodes at once", seed)
		}
	}
}

func TestALongPlanBringsEveryHarmToEveryKindOfProcess(t *testing.T) {
	names := namesOf(planRounds(7, allKinds, 200))
	for _, service := range append([]cluster.Service{cluster.NATS}, cluster.Services...) {
		for _, kind := range processKinds {
			if name := (fault{kind: kind, service: service}).name(); !names[name] {
				t.Errorf("the plan lacks %s", name)
			}
		}
	}
}

func TestRoundsStayWithinWhatCanBeDoneAndPromised(t *testing.T) {
	for seed := range uint64(100) {
		for _, r := range planRounds(seed, allKinds, 50) {
			if len(r.faults) < 2 && !r.timesRecovery() {
				t.Fatalf("seed %d: %v overlaps with nothing", seed, r.faults)
			}
			for i, f := range r.faults {
				for _, earlier := range r.faults[:i] {
					if why := conflict(earlier, f); why != "" {
						t.Fatalf("seed %d: in %v, %s", seed, r.faults, why)
					}
				}
			}
		}
	}
}

// conflict says why a fault may not begin while an earlier one lasts, or returns "".
func conflict(earlier, later fault) string {
	takesProcess := func(f fault) bool { return slices.Contains([]faultKind{kill, terminate, pause}, f.kind) }
	shared := slices.ContainsFunc(earlier.victims, func(victim int) bool { return slices.Contains(later.victims, victim) })
	switch {
	case later.kind == wipe && earlier.service == cluster.NATS:
		return "a node is wiped while another may lack writes"
	case later.kind == hang, later.kind == fill && earlier.kind != hang:
		return "a fault that needs a player comes when none may get in"
	case earlier.service == later.service && takesProcess(earlier) && takesProcess(later) && (shared || later.service != cluster.NATS):
		return "two faults stop one process"
	}
	return ""
}

func TestAPlanKeepsToTheKindsThatWereAskedFor(t *testing.T) {
	for _, name := range Kinds() {
		options := Options{Duration: time.Second, Bots: 1, Faults: []string{name}}
		must(t, options.Check())
		for _, r := range planRounds(1, options.kinds(), 30) {
			if slices.ContainsFunc(r.faults, func(f fault) bool { return f.kind.option() != name }) {
				t.Fatalf("asked for %s, got %v", name, r.faults)
			}
		}
	}
	err := Options{Duration: time.Second, Bots: 1, Faults: []string{"flood"}}.Check()
	if err == nil || !strings.Contains(err.Error(), `"flood" is not one of kill`) {
		t.Errorf("an unknown kind gives %v", err)
	}
}
