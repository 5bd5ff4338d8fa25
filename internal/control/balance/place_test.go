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

func TestPlacement(t *testing.T) {
	busy := &pb.Heartbeat{Id: "h1", TickLoad: 0.5, Areas: []*pb.AreaLoad{{Id: "a", Epoch: 1, Load: 0.5}}}
	for name, c := range map[string]struct {
		before, after []string
		alive         []*pb.Heartbeat
	}{
		"idle areas spread":        {[]string{"", "", ""}, []string{"h1", "h2", "h1"}, []*pb.Heartbeat{{Id: "h2"}, {Id: "h1"}}},
		"the lightest host adopts": {[]string{"h1", "dead", "dead"}, []string{"h1", "h2", "h2"}, []*pb.Heartbeat{busy, {Id: "h2"}}},
		"no host is left":          {[]string{"dead", ""}, []string{"", ""}, nil},
	} {
		var placer balance.Placer
		rooms := []*pb.RoomMap{roomOn(c.before...)}
		for _, assignment := range placer.Plan(rooms, c.alive, start) {
			if !assignment.Apply(rooms[0]) || assignment.Apply(rooms[0]) {
				t.Errorf("%s: %+v must apply exactly once", name, assignment)
			}
		}
		for i, area := range rooms[0].Areas {
			if area.Host != c.after[i] || (area.Epoch == 2) != (c.before[i] != c.after[i]) {
				t.Errorf("%s: got %v, want host %q", name, area, c.after[i])
			}
		}
		if again := placer.Plan(rooms, c.alive, start); len(again) > 0 {
			t.Errorf("%s: planned again: %v", name, again)
		}
	}
}

func TestOnlyUnbrokenDisagreementRaisesTheEpoch(t *testing.T) {
	var placer balance.Placer
	plan := func(runningEpoch uint64, after time.Duration) []balance.Assignment {
		beat := &pb.Heartbeat{Id: "h", Areas: []*pb.AreaLoad{{Id: "a", Epoch: runningEpoch}}}
		return placer.Plan([]*pb.RoomMap{roomOn("h")}, []*pb.Heartbeat{beat}, start.Add(after))
	}
	const long = balance.Disagreement
	if early := slices.Concat(plan(0, 0), plan(1, long/2), plan(0, long), plan(0, 2*long-1)); len(early) > 0 {
		t.Fatalf("too early: %v", early)
	}
	if due := plan(0, 2*long); len(due) != 1 || due[0].Host != "h" || due[0].Epoch != 1 {
		t.Fatalf("got %v", due)
	}
}
