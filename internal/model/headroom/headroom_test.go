package headroom

import "testing"

func TestEstimatesApproachSaturationFromBelow(t *testing.T) {
	for _, capacity := range []int{300, 3000, 50_000} {
		// Each player costs more than the one before.
		busyWith := func(players int) float64 {
			share := float64(players) / float64(capacity)
			return 0.05 + (Saturated-0.05)*(share+share*share)/2
		}
		players := 0
		for range 20 {
			players += min(Estimate(players, busyWith(players)), capacity/2)
		}
		if players > capacity || players < capacity*98/100 {
			t.Errorf("a loop that takes %d players was given %d", capacity, players)
		}
	}
}

func TestOneSlowAreaDoesNotSaturateAHost(t *testing.T) {
	type area struct {
		players int
		load    float64
	}
	for name, c := range map[string]struct {
		areas   []area
		hasRoom bool
	}{
		"no areas":                   {nil, true},
		"one is slow":                {[]area{{300, 0.05}, {300, 0.9}, {300, 0.05}}, true},
		"an empty one is slow":       {[]area{{0, 0.9}, {300, 0.05}}, true},
		"all are busy":               {[]area{{300, 0.2}, {300, 0.2}, {300, 0.2}, {300, 0.2}}, false},
		"most players are in a slow": {[]area{{100, 0.05}, {900, 0.9}}, false},
	} {
		var host Host
		for _, a := range c.areas {
			host.Add(a.players, a.load)
		}
		if got := host.Estimate(); (got > 0) != c.hasRoom {
			t.Errorf("%s: there is room for %d", name, got)
		}
	}
}
