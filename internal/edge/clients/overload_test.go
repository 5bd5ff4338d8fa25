package clients

import (
	"testing"
	"time"
)

func TestOverloadFollowsMissedSnapshots(t *testing.T) {
	s := newRig(t)
	var players []*testClient
	tick := uint64(100)
	// play runs two windows, so that the second holds nothing else. Of every period snapshots one is missed.
	play := func(period int) {
		for i := 1; i <= int(2*overloadWindow/sweepEvery); i++ {
			tick += 3
			if period == 0 || i%period != 0 {
				for _, g := range players {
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
		{"few clients", overloadClients - 1, 2, false},
		{"all arrive", overloadClients, 0, false},
		{"a few missed", overloadClients, 13, false},
		{"many missed", overloadClients, 4, true},
		{"still a few missed", overloadClients, 13, true},
		{"recovered", overloadClients, 0, false},
	} {
		for len(players) < step.clients {
			players = append(players, s.admit(uint64(len(players)+1), "home"))
		}
		play(step.every)
		if s.Overloaded() != step.want {
			t.Fatalf("%s: overloaded is %v", step.name, !step.want)
		}
	}
	for range 2 {
		for _, g := range players {
			for behind := range uint64(50) {
				g.queueUpdate("home", 1, tick+3*behind)
			}
		}
		tick += 150
		s.pass(2500 * time.Millisecond)
	}
	s.pass(overloadWindow)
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
