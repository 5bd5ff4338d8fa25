package clients

import (
	"testing"
	"time"
)

func TestOverloadFollowsMissedSnapshots(t *testing.T) {
	s := newStage(t)
	var guests []*guest
	tick := uint64(100)
	// play runs two windows, so that the second holds nothing else. Of every period snapshots one is missed.
	play := func(period int) {
		for i := 1; i <= int(2*strainWindow/sweepEvery); i++ {
			tick += 3
			if period == 0 || i%period != 0 {
				for _, g := range guests {
					g.hearFrom("home", 1, tick)
				}
			}
			s.pass(sweepEvery)
		}
	}
	for _, step := range []struct {
		name           string
		clients, every int
		want           bool
	}{
		{"few clients", leastStrained - 1, 2, false},
		{"all arrive", leastStrained, 0, false},
		{"a few missed", leastStrained, 13, false},
		{"many missed", leastStrained, 4, true},
		{"still a few missed", leastStrained, 13, true},
		{"recovered", leastStrained, 0, false},
	} {
		for len(guests) < step.clients {
			guests = append(guests, s.admit(uint64(len(guests)+1), "home"))
		}
		play(step.every)
		if s.Overloaded() != step.want {
			t.Fatalf("%s: overloaded is %v", step.name, !step.want)
		}
	}
	for range 2 {
		for _, g := range guests {
			for behind := range uint64(50) {
				g.queueLine("home", 1, tick+3*behind)
			}
		}
		tick += 150
		s.pass(2500 * time.Millisecond)
	}
	s.pass(strainWindow)
	if !s.Overloaded() {
		t.Error("a gateway that is seconds behind, and then stalls, is not overloaded")
	}
	play(0)
	tick += 60 * 3
	s.pass(3 * time.Second)
	play(0)
	if s.Overloaded() {
		t.Error("a failover counted as overload")
	}
}
