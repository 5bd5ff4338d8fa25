package clients

import (
	"testing"
	"time"
)

func TestOverloadFollowsMissedSnapshots(t *testing.T) {
	s := newRig(t)
	var players []*testClient
	for number := range uint64(10) {
		players = append(players, s.admit(number+1, "home"))
	}
	tick := uint64(100)
	// play runs two windows, so that the second holds nothing else. So many of the clients get one snapshot in five.
	play := func(slow int) {
		for i := 1; i <= int(2*overloadWindow/sweepEvery); i++ {
			tick += 3
			for number, g := range players {
				if number >= slow || i%5 == 0 {
					g.hearFrom("home", 1, tick)
				}
			}
			s.pass(sweepEvery)
		}
	}
	for _, step := range []struct {
		slow int
		want bool
	}{{0, false}, {4, false}, {7, true}, {0, false}} {
		play(step.slow)
		if s.Overloaded() != step.want {
			t.Fatalf("with %d of 10 clients in a slow area, overloaded is %v", step.slow, !step.want)
		}
	}
	for _, g := range players {
		for behind := range uint64(50) {
			g.queueUpdate("home", 1, tick+3*behind)
		}
	}
	tick += 150
	s.Tick()
	s.pass(overloadWindow)
	if !s.Overloaded() {
		t.Error("a gateway that is seconds behind is not overloaded")
	}
	play(0)
	tick += 60 * 3
	s.pass(3 * time.Second)
	for _, g := range players {
		g.hearFrom("home", 1, tick)
	}
	s.pass(overloadWindow)
	if s.Overloaded() {
		t.Error("a failover counted as overload")
	}
}
