package balance_test

import (
	"slices"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/control/balance"
	"github.com/areamesh/areamesh/internal/model/pb"
)

var start = time.Unix(1000, 0)

func roomOn(hosts ...string) *pb.RoomMap {
	room := &pb.RoomMap{Room: "room"}
	for i, host := range hosts {
		room.Areas = append(room.Areas, &pb.MapArea{Id: string(rune('a' + i)), Host: host, Epoch: 1})
	}
	return room
}

// situationOf has every host run its areas, but for the one called dead.
func situationOf(room *pb.RoomMap, alive ...*pb.Heartbeat) balance.Situation {
	world := balance.Situation{
		Rooms: []*pb.RoomMap{room}, Dead: map[string]bool{"dead": true},
		LoadOf: func(*pb.MapArea) *pb.AreaLoad { return &pb.AreaLoad{Running: true} },
	}
	for _, beat := range alive {
		world.Hosts = append(world.Hosts, balance.LiveHost{Heartbeat: beat})
	}
	return world
}

func TestPlacement(t *testing.T) {
	busy := &pb.Heartbeat{Id: "h1", TickLoad: 0.5}
	for name, c := range map[string]struct {
		before, after []string
		alive         []*pb.Heartbeat
	}{
		"idle areas spread":            {[]string{"", "", ""}, []string{"h1", "h2", "h1"}, []*pb.Heartbeat{{Id: "h2"}, {Id: "h1"}}},
		"the lightest host adopts":     {[]string{"h1", "dead", "dead"}, []string{"h1", "h2", "h2"}, []*pb.Heartbeat{busy, {Id: "h2"}}},
		"no host is left":              {[]string{"dead", ""}, []string{"", ""}, nil},
		"a host is not yet known dead": {[]string{"new"}, []string{"new"}, []*pb.Heartbeat{{Id: "h1"}}},
	} {
		var placer balance.Placer
		room := roomOn(c.before...)
		for _, assignment := range placer.Plan(situationOf(room, c.alive...), start) {
			if !assignment.Apply(room) || assignment.Apply(room) {
				t.Errorf("%s: %+v must apply exactly once", name, assignment)
			}
		}
		for i, area := range room.Areas {
			if area.Host != c.after[i] || (area.Epoch == 2) != (c.before[i] != c.after[i]) {
				t.Errorf("%s: got %v, want host %q", name, area, c.after[i])
			}
		}
		if again := placer.Plan(situationOf(room, c.alive...), start); len(again) > 0 {
			t.Errorf("%s: planned again: %v", name, again)
		}
	}
}

func TestOnlyUnbrokenDisagreementRaisesTheEpoch(t *testing.T) {
	var placer balance.Placer
	running := &pb.AreaLoad{Running: true}
	plan := func(load *pb.AreaLoad, after time.Duration) []balance.Assignment {
		world := situationOf(roomOn("h"), &pb.Heartbeat{Id: "h"})
		world.LoadOf = func(*pb.MapArea) *pb.AreaLoad { return load }
		return placer.Plan(world, start.Add(after))
	}
	const long = balance.Disagreement
	if early := slices.Concat(plan(nil, 0), plan(running, long/2), plan(nil, long), plan(nil, 2*long-1)); len(early) > 0 {
		t.Fatalf("too early: %v", early)
	}
	if due := plan(nil, 2*long); len(due) != 1 || due[0].Host != "h" || due[0].Epoch != 1 {
		t.Fatalf("got %v", due)
	}
}

func TestSuspectsShareAHostRatherThanTakeTheLastHealthyOne(t *testing.T) {
	room := roomOn("", "", "")
	for _, area := range room.Areas[:2] {
		area.Suspicion = &pb.Suspicion{Suspect: true, Blames: 2, Proofs: 2, DiedUnixMs: start.UnixMilli()}
	}
	plan := new(balance.Placer).Plan(situationOf(room, &pb.Heartbeat{Id: "h1"}, &pb.Heartbeat{Id: "h2"}), start.Add(time.Minute))
	if len(plan) != 3 || plan[0].Host != "h1" || plan[1].Host != "h1" || plan[2].Host != "h2" {
		t.Errorf("the plan is %v", plan)
	}
}

func TestAPassLeavesASuspectWhereItIs(t *testing.T) {
	room := roomOn("h1", "h1")
	world := balance.Survey{
		Rooms: []*pb.RoomMap{room}, Hosts: []*pb.Heartbeat{{Id: "h1"}, {Id: "h2"}},
		LoadOf: func(*pb.MapArea) *pb.AreaLoad { return &pb.AreaLoad{Running: true} },
	}
	room.Areas[0].Suspicion = &pb.Suspicion{Suspect: true, PlacedUnixMs: start.UnixMilli()}
	for after, moved := range map[time.Duration]string{time.Minute: "b", balance.WatchFor + time.Second: "a"} {
		steps := balance.Plan(balance.Policy{Overloaded: 0.8, Underloaded: 0.3, MinSize: 24}, world, start.Add(after))
		if len(steps) != 1 || steps[0].Area != moved {
			t.Errorf("after %v the steps are %v, want a move of %s", after, steps, moved)
		}
	}
}
